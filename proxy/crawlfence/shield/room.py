"""Whether the origin has a free worker, as the pages beside its main load show.

A page from a cache is quick even in a flood. So on a site that has pages which need a worker, only
those show room. A late page always counts.
"""

import math
from collections.abc import Iterable

from crawlfence.core.shapes import Shapes
from crawlfence.shield.messages import Outcome, Sample
from crawlfence.shield.timing import QUICK, RARE_SHAPES, score

_NEEDS_WORKER = 0.01
"""Seconds from which a page's time is not a cache's."""
_REMEMBER_FOR = 120.0
"""Seconds after a page that needed a worker, in which the site is taken to have such pages."""
_SHORT = 0.25
"""A shape that usually takes fewer seconds is no long poll."""
_SLOW = 1.0
"""Seconds that are late for a page that has no usual time yet."""
_LATEST_PAGES, _LATEST_SECONDS = 8, 5.0


class Room:
    """Give it every answer."""

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self.had_room_at = 0.0
        """When the latest page began that showed room."""
        self.had_worker_at = 0.0
        """The same, for a page that cannot have come from a cache."""
        self.was_timely = True
        """Of the latest page that counted."""
        self._worked_at = -math.inf

    def add(self, answer: Sample, is_main: bool, now: float) -> None:
        needed_worker = self._needed_worker(answer)
        if needed_worker and not self._may_be_poll(answer):
            self._worked_at = now
        if is_main or answer.outcome is not Outcome.PAGE:
            return
        is_timely = self._is_timely(answer)
        if is_timely and self.may_be_cached(answer, now):
            return
        # Times vary, so one quick page among slow ones proves nothing.
        if is_timely and self.was_timely:
            self.had_room_at = max(self.had_room_at, answer.began)
            if needed_worker:
                self.had_worker_at = self.had_room_at
        self.was_timely = is_timely

    def holds_up_pages(self, samples: Iterable[Sample], now: float) -> bool:
        """Whether half of the latest pages are late. Long polls never make them so."""
        pages = sorted(
            each
            for each in samples
            if each.began + each.seconds > now - _LATEST_SECONDS and not self._may_be_poll(each)
        )
        telling = [each for each in pages if _took_time(each) or self._is_late(each)]
        late = [self._is_late(each) for each in telling[-_LATEST_PAGES:]]
        return any(late) and sum(late) >= len(late) / 2

    def may_be_cached(self, answer: Sample, now: float) -> bool:
        """Whether it needed no worker, on a site where other pages do."""
        return now - self._worked_at < _REMEMBER_FOR and not self._needed_worker(answer)

    def _needed_worker(self, answer: Sample) -> bool:
        expected = self._shapes.usual(answer.kind) or answer
        return _NEEDS_WORKER <= expected.seconds <= 2 * answer.seconds

    def _is_timely(self, answer: Sample) -> bool:
        # A time that is still being learned may have been learned under this very load.
        if answer.seconds > QUICK and self._shapes.is_new(answer.kind):
            return False
        lateness = score(answer, self._shapes)
        return lateness is not None and lateness <= 0

    def _is_late(self, sample: Sample) -> bool:
        if self._shapes.is_new(sample.kind) or sample.kind.shape == RARE_SHAPES:
            return sample.seconds > _SLOW
        return (score(sample, self._shapes) or 0) > 0

    def _may_be_poll(self, sample: Sample) -> bool:
        """An API's requests look like polls. Their usual time tells them apart."""
        if sample.outcome is Outcome.PENDING or self._shapes.is_new(sample.kind):
            return sample.may_be_idle
        usual = self._shapes.usual(sample.kind)
        return sample.may_be_idle and usual is not None and usual.seconds >= _SHORT


def _took_time(sample: Sample) -> bool:
    return sample.outcome is Outcome.PAGE and sample.seconds >= _NEEDS_WORKER
