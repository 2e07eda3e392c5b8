"""How many requests come and run, and whether their queue is clearing, as after a burst."""

import math
from collections import deque
from typing import NamedTuple

_SHORT, _LONG = 3.0, 10.0
"""The seconds over which a queue is judged. A slow flood shows only over the longer time."""
_RECENT_SECONDS, _USUAL_SECONDS = 2.0, 120.0
_EXCESS, _SURGE = 1.25, 2.0
_KEPT_PER_REPORT, _ENOUGH_REPORTS = 0.999, 200
"""Until there are enough reports, the usual load is taken to be lower."""
_LONG_WAIT = 3.0
_BY_CHANCE, _TOO_LONG = 32, 15.0
"""A busy origin that keeps up may have so many waiting, for so many seconds."""
_PATIENCE = 25.0
"""Seconds of waiting that a visitor may still bear."""


class Demand:
    """How many requests come now, beside how many usually do."""

    def __init__(self) -> None:
        self._recent = self._usual = self._usual_seconds = 0.0
        self._added_at: float | None = None

    def add(self, requests: int, may_learn: bool, now: float) -> None:
        seconds, self._added_at = now - (self._added_at or now), now
        self._recent = self._recent * math.exp(-seconds / _RECENT_SECONDS) + requests
        if may_learn:
            kept = math.exp(-seconds / _USUAL_SECONDS)
            self._usual = self._usual * kept + requests
            self._usual_seconds = self._usual_seconds * kept + _USUAL_SECONDS * (1 - kept)

    @property
    def has_surged(self) -> bool:
        expected = self._usual / max(self._usual_seconds, 1) * _RECENT_SECONDS
        return self._recent > _SURGE * expected + 2 * math.sqrt(expected)

    @property
    def is_usual(self) -> bool:
        return self._has_history and not self.has_surged

    @property
    def is_far_above_usual(self) -> bool:
        return self._has_history and self.has_surged

    @property
    def _has_history(self) -> bool:
        return self._usual_seconds >= 3 * _RECENT_SECONDS


class UsualLoad:
    """How many requests the origin usually works on at once."""

    def __init__(self) -> None:
        self._total = self._reports = 0.0

    def learn(self, load: int) -> None:
        self._total = self._total * _KEPT_PER_REPORT + load
        self._reports = self._reports * _KEPT_PER_REPORT + 1

    def includes(self, load: int) -> bool:
        """Whether the origin often has so many, by chance alone."""
        mean = self._total / max(self._reports, _ENOUGH_REPORTS)
        return load <= mean + 2 * math.sqrt(mean)


class _Totals(NamedTuple):
    at: float
    waiting: int
    joined: int
    admitted: int


class Backlog:
    """The recent history of all workers' queues."""

    def __init__(self) -> None:
        self.waited_at = -math.inf
        """When someone last waited."""
        self._history = deque([_Totals(math.inf, 0, 0, 0)])
        self._best_pace = 0.0
        """The most requests per second that were let out of the present queue."""
        self._unserved = 0
        """How many have joined the present queue, and still wait or have left it."""

    def add(self, waiting: int, joined: int, admitted: int, now: float) -> None:
        history, last = self._history, self._history[-1]
        if not 0 <= now - last.at < _SHORT:
            history.clear()
        history.append(_Totals(now, waiting, last.joined + joined, last.admitted + admitted))
        while len(history) > 1 and history[1].at <= now - _LONG:
            history.popleft()
        if not waiting:
            self._best_pace, self._unserved = 0.0, 0
            return
        self.waited_at = now
        self._unserved += joined - admitted
        if start := self._ago(_SHORT):
            self._best_pace = max(self._best_pace, _pace(start, history[-1]))

    def restart(self) -> None:
        """Forgets the past, in which another limit held."""
        self._history = deque([self._history[-1]])

    def has_not_shrunk(self, seconds: float) -> bool:
        then = self._ago(seconds)
        return then is not None and 0 < then.waiting <= self._history[-1].waiting

    def is_hopeless(self, longest_wait: float) -> bool:
        """Whether it keeps growing, or has long been so long that requests wait for seconds."""
        now, middle, start = self._history[-1], self._ago(_SHORT / 2), self._ago(_SHORT)
        if start is None or middle is None:
            return False
        # The origin works such a queue off in a few seconds.
        is_short = now.waiting < max(_BY_CHANCE, now.admitted - start.admitted)
        if is_short and longest_wait < _TOO_LONG:
            return False
        # A burst comes in one half only.
        if _grew(start, middle) and _grew(middle, now):
            return True
        is_stuck = self.has_not_shrunk(_LONG) and self.has_not_shrunk(_SHORT)
        return is_stuck and longest_wait >= _LONG_WAIT

    def is_unbearable(self, longest_wait: float) -> bool:
        """Whether someone has waited too long, or one who comes now would."""
        # The present pace may be low only because our limit has just been cut.
        bearable = max(self._best_pace * _PATIENCE, _BY_CHANCE)
        # A queue is not bearable just because many give up.
        return self._unserved > bearable or longest_wait >= _PATIENCE

    def _ago(self, seconds: float) -> _Totals | None:
        moment = self._history[-1].at - seconds
        return next((each for each in reversed(self._history) if each.at <= moment), None)


def _pace(before: _Totals, after: _Totals) -> float:
    return (after.admitted - before.admitted) / (after.at - before.at)


def _grew(before: _Totals, after: _Totals) -> bool:
    """Whether so many more have joined than were admitted that it is hardly chance."""
    joined, admitted = after.joined - before.joined, after.admitted - before.admitted
    return joined - _EXCESS * admitted > math.sqrt(joined)
