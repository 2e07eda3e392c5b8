"""Watches whether the origin still answers ordinary requests at its normal speed.

A prompt answer shows that it has a free worker, however many other requests are unanswered.
"""

import math
from collections import deque
from collections.abc import Iterable
from statistics import median_low

from crawlfence.core.browsers import is_asset
from crawlfence.shield.responses import is_static
from crawlfence.shield.turn import Turn

_ANSWERS_TO_LEARN = 5
_STEP = 1.15


class Responsiveness:
    """The origin's normal speed, and its latest answers."""

    def __init__(self) -> None:
        self.prompt_began_at = -math.inf
        """When the latest request began that was answered promptly."""
        self.answered_at = -math.inf
        self.last_seconds = 0.0
        self._normal = 0.03
        """The median time while no one waits."""
        self._learned_from = 0
        self._latest = deque[Turn](maxlen=16)

    @property
    def late_after(self) -> float:
        """Seconds after which an ordinary request has surely had to wait."""
        return 3 * self._normal + 0.15 if self._learned_from >= _ANSWERS_TO_LEARN else math.inf

    @property
    def has_normal_speed(self) -> bool:
        """Whether most of its latest answers were as quick as when no one waits."""
        return self._are_normal(self._latest)

    def is_slower_for_others(self, kind: str | None) -> bool:
        """Whether it has lately been slower than normal for requests that are not of this kind."""
        others = [turn for turn in self._latest if turn.kind != kind]
        return kind is not None and self.late_after < math.inf and not self._are_normal(others)

    def note_answers(self, turns: Iterable[Turn], is_calm: bool) -> None:
        for turn in turns:
            head = turn.response_head
            is_prompt = turn.seconds <= 2 * self._normal + 0.02
            # A file needs no worker, and nor does the error for a missing one.
            needed_no_worker = is_static(head) or (is_prompt and is_asset(turn.request))
            if not head or turn.was_parked or needed_no_worker:
                continue
            self._latest.append(turn)
            self.answered_at, self.last_seconds = turn.since + turn.seconds, turn.seconds
            if is_prompt:
                self.prompt_began_at = max(self.prompt_began_at, turn.since)
            if is_calm:
                self._learn(turn.seconds)

    def _are_normal(self, turns: Iterable[Turn]) -> bool:
        latest = [turn.seconds for turn in turns][-3:]
        return not latest or median_low(latest) <= 1.5 * self._normal + 0.01

    def _learn(self, seconds: float) -> None:
        self._learned_from += 1
        # Equal steps up and down lead to the median. The first ones are long, to get there soon.
        step = max(_STEP, 4 / self._learned_from)
        self._normal = min(max(seconds, self._normal / step), self._normal * step)
