"""Headers that contradict a browser's name. They lower a request's lane, and never refuse it."""

from collections import Counter

from crawlfence.core.browsers import (
    Contradiction,
    claims_to_be_browser,
    contradictions,
    hides_its_headers,
)
from crawlfence.core.request import Request

_MIN_SAMPLES = 20
_MAX_SAMPLES = 1000
_NEARLY_ALL = 0.95


class Signals:
    """One site's signals. One that nearly all calm traffic trips is off: a CDN causes that."""

    def __init__(self) -> None:
        self._tested: Counter[Contradiction] = Counter()
        self._tripped: Counter[Contradiction] = Counter()

    def learn_from(self, request: Request) -> None:
        """Call it only while the origin is not full, or a flood would turn its own signal off."""
        if not claims_to_be_browser(request):
            return
        for name, is_tripped in contradictions(request).items():
            self._tested[name] += 1
            self._tripped[name] += is_tripped
            if self._tested[name] >= _MAX_SAMPLES:
                self._tested[name] //= 2
                self._tripped[name] //= 2

    def is_contradictory(self, request: Request) -> bool:
        for name, is_tripped in contradictions(request).items():
            if is_tripped and self._is_on(name):
                return claims_to_be_browser(request) and not hides_its_headers(request)
        return False

    def _is_on(self, name: Contradiction) -> bool:
        tested = self._tested[name]
        return tested < _MIN_SAMPLES or self._tripped[name] < _NEARLY_ALL * tested
