"""What the latest requests say about an origin: whether they are late for their shape."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Hashable, Iterable, Sequence

from crawlfence.core.shapes import Kind, Shapes
from crawlfence.shield.backlog import Demand, UsualLoad
from crawlfence.shield.messages import Outcome, Report, Sample
from crawlfence.shield.room import Room
from crawlfence.shield.timing import QUICK, RARE_SHAPES, SLACK, score

QUIET = 3
"""With no more requests than this at once, none waits long behind the others."""
_MODEST = 12
"""With no more than this, times are good enough for a shape that has no usual time yet."""
HIGH_LOAD = 64
"""From this many at once, a timely page says little of the rest. It may come from a cache."""
_MOST_ON_TRUST = 256
"""Beyond this load, only its own times can show that the origin has room."""
_JITTER = 0.005
_STANDARD_ERRORS = 1.5
"""How far a slowdown must be beyond chance. Taken too soon, it would starve a healthy origin."""
LATELY = 2.0
"""Seconds for which an error or a timely page still says something."""
_LATEST = 8
_RARE, _MANY_SHAPES = 1 / 6, 6


class Evidence:
    """The requests of all workers that are running, or were answered lately."""

    def __init__(self, shapes: Shapes) -> None:
        self.shapes = shapes
        self._latest_kinds: deque[Kind] = deque(maxlen=4 * _LATEST)
        self.reports: dict[Hashable, Report] = {}
        """Each worker's latest."""
        self.running: list[Sample] = []
        self.waiting = 0
        self.demand = Demand()
        self._usual_load = UsualLoad()
        self.room = Room(shapes)
        self.holds_up_pages = False
        """It is found out only while some request may be idle."""
        self.answers = {is_known: deque[Sample](maxlen=64) for is_known in (True, False)}
        """Known visitors' are kept apart, or a flood would push them out."""
        self.modest_at = 0.0
        """When the origin last had a modest load, or one that held up no one."""
        self.known_failed_at = 0.0
        """When a known visitor last got an error for a shape that usually works."""
        self.failed_at = self.parked_at = 0.0
        self._above_quiet_at = self._above_modest_at = self._heard_at = 0.0
        self._reported_at: dict[Hashable, float] = {}

    @property
    def load(self) -> int:
        return len(self.running)

    @property
    def uploading(self) -> int:
        return sum(each.uploading for each in self.reports.values())

    @property
    def longest_wait(self) -> float:
        return max(each.longest_wait for each in self.reports.values())

    @property
    def has_full_queue(self) -> bool:
        return any(each.has_full_queue for each in self.reports.values())

    def has_room(self, now: float) -> bool:
        """Whether the latest pages beside the main kind were timely."""
        return self.room.was_timely and self.room.had_room_at > now - LATELY

    def has_room_for_more(self, since: float) -> bool:
        """Whether a timely page that began since then shows that the load may double."""
        if self.load < HIGH_LOAD:
            return self.room.had_room_at >= since
        # Even a page that took work may have workers of its own.
        return self.room.had_worker_at >= since and self.load < _MOST_ON_TRUST

    def may_be_polls(self, now: float) -> bool:
        """Whether most of the load may be long polls, and nothing speaks against that."""
        is_well = now - self.failed_at > LATELY and not self.holds_up_pages
        idle = sum(each.may_be_idle for each in self.running)
        if not is_well or idle < self.load * 2 / 3:
            return False
        return self.load < _MOST_ON_TRUST or self._end_out_of_order(now)

    def share_of(self, worker: Hashable, workers: int) -> float:
        """A worker's part of the requests."""
        demands = {key: len(each.running) + each.waiting for key, each in self.reports.items()}
        return (demands.get(worker, 0) + 1) / (sum(demands.values()) + workers)

    def add(
        self, worker: Hashable, report: Report, is_open: bool, is_at_floor: bool, now: float
    ) -> None:
        own_answers = report.answers
        report = self._with_rare_shapes_joined(report)
        self._reported_at[worker], self.reports[worker] = now, report
        # A worker that rests or has died sends no report to say so.
        for silent in [key for key, at in self._reported_at.items() if now - at > 1]:
            del self._reported_at[silent], self.reports[silent]
        self.running = [sample for each in self.reports.values() for sample in each.running]
        self.waiting = sum(each.waiting for each in self.reports.values())
        is_brief = not self.waiting and all(each.seconds <= SLACK for each in self.running)
        # Schedulers that have nothing to do send no reports.
        if self.load <= _MODEST or is_brief or now - self._heard_at > 1:
            self.modest_at = now
        if self.load > _MODEST:
            self._above_modest_at = now
        if self.load > QUIET:
            self._above_quiet_at = now
        if report.parked:
            self.parked_at = now
        self._heard_at = now
        self.demand.add(report.arrived, is_open, now)
        if is_open and now - self.failed_at > LATELY:
            self._usual_load.learn(self.load)
        for method, target, client in report.asked:
            self.shapes.templates.learn(method, target, client)
        main = main_kind([*self.running, *report.answers]) if self.load > QUIET else None
        for answer, own in zip(report.answers, own_answers, strict=True):
            is_main = answer.kind == main
            # Polls that fill the origin are its main load. The rest are an API's pages.
            if answer.may_be_idle and main is not None and not _is_like(answer.kind, main):
                answer = answer._replace(may_be_idle=False)
            self._add_answer(answer, is_main)
            # At the lowest limit, nothing quicker can be had.
            is_best_case = is_at_floor and (is_main or not answer.kind.is_known)
            is_best_case &= answer.began >= self._above_modest_at
            if answer.outcome is not Outcome.FAILED:
                is_quiet = is_best_case or self._met_no_queue(answer, is_open)
                for kind in {answer.kind, own.kind}:
                    self.shapes.learn(kind, answer.seconds, is_quiet)
        self.holds_up_pages = any(each.may_be_idle for each in self.running) and (
            self.room.holds_up_pages([*self.answers_since(0), *self.running], now)
        )

    def answers_since(self, moment: float) -> list[Sample]:
        """Those that began then or later."""
        return [
            each for answers in self.answers.values() for each in answers if each.began >= moment
        ]

    def lateness(self, since: float, counts_main: bool = True) -> float:
        """How many of the latest requests are clearly late, less those that are clearly timely.

        It is the worst of three views, so that quick answers of another kind hide nothing.
        """
        samples = self.answers_since(since) + [each for each in self.running if each.began >= since]
        scores = ((each, score(each, self.shapes)) for each in sorted(samples))
        scored = [(each, late) for each, late in scores if late is not None]
        main = main_kind(self.running)
        views = (
            [late for each, late in scored if each.kind.is_known],
            [late for each, late in scored if each.kind != main],
            [late for each, late in scored if each.kind == main and counts_main],
        )
        return max(sum(view[-_LATEST:]) for view in views)

    def slowdown(self, not_before: float, since: float) -> float | None:
        """The least slowdown that explains the latest answers. None until many are `since`."""
        answers = self.answers_since(not_before)
        answers = [each for each in answers if each.outcome is not Outcome.FAILED]
        answers.sort(key=lambda each: each.began + each.seconds)
        latest = answers[-4 * _LATEST :]
        timed = [(each, usual) for each in latest if (usual := self.shapes.usual(each.kind))]
        spread = _spread([each.seconds / (usual.seconds + _JITTER) for each, usual in timed])
        taken = expected = fresh = 0.0
        for each, usual in timed:
            taken += each.seconds
            error = spread * math.sqrt(1 / usual.answers + 1 / len(timed))
            weight = usual.seconds * (1 + _STANDARD_ERRORS * error) + _JITTER
            expected += weight
            fresh += weight * (each.began >= since)
        has_enough = sum(each.began >= since for each in latest) >= _LATEST
        has_enough &= self._speak_for_the_load([each for each, _ in timed])
        return taken / expected if has_enough and fresh > expected / 2 else None

    def _end_out_of_order(self, now: float) -> bool:
        """Whether young requests end before old ones, as polls do when there is news."""
        half_the_oldest = max(each.seconds for each in self.running) / 2
        main = main_kind(self.running)
        answers = (each for each in self.answers_since(0) if each.kind == main)
        young = (each for each in answers if QUICK < each.seconds < half_the_oldest)
        return sum(each.began + each.seconds > now - LATELY for each in young) >= _LATEST // 2

    def _speak_for_the_load(self, answers: Sequence[Sample]) -> bool:
        """False if most running requests have outlasted them all. They may come from a cache."""
        longest = max((each.seconds for each in answers), default=0.0)
        outlasting = sum(each.seconds > longest for each in self.running)
        return self.load <= _MODEST or outlasting <= self.load / 2

    def _with_rare_shapes_joined(self, report: Report) -> Report:
        """A fleet may spread over many new shapes, too thinly to time any. They count as one."""
        self._latest_kinds.extend(each.kind for each in report.answers)
        running_kinds = [each.kind for each in report.running]
        common = _common(self._latest_kinds) | _common(running_kinds)
        rare = {
            kind: Kind(RARE_SHAPES, kind.is_known)
            for kind in {*self._latest_kinds, *running_kinds} - common
            if self.shapes.is_new(kind)
        }
        if len(rare) < _MANY_SHAPES:
            return report
        answers, running = (
            [each._replace(kind=rare.get(each.kind, each.kind)) for each in samples]
            for samples in (report.answers, report.running)
        )
        return report._replace(answers=answers, running=running)

    def _add_answer(self, answer: Sample, is_main: bool) -> None:
        # Errors at a load that the origin usually bears have another cause, such as a restart.
        if answer.outcome is Outcome.FAILED and self._usual_load.includes(self.load):
            return
        is_telling = score(answer, self.shapes) is not None
        if is_telling or answer.outcome is not Outcome.ASSET:
            self.answers[answer.kind.is_known].append(answer)
        if answer.outcome is Outcome.FAILED and is_telling:
            self.failed_at = self._heard_at
            if answer.kind.is_known and not self.shapes.is_new(answer.kind):
                self.known_failed_at = self._heard_at
        self.room.add(answer, is_main, self._heard_at)

    def _met_no_queue(self, answer: Sample, is_open: bool) -> bool:
        """Whether its time may count as usual."""
        if answer.began >= self._above_quiet_at:
            return True
        # A busy site has no quiet moment. For a new shape, a modest load or a timely page must do.
        is_overtaken = self.room.had_worker_at >= answer.began + answer.seconds / 2
        had_room = answer.began >= self._above_modest_at or is_overtaken
        # With no usual time at all, a fleet's requests would never stop the limit from growing.
        needs_times = self.shapes.is_learning if is_open else self.shapes.is_new
        return had_room and needs_times(answer.kind)


def _is_like(kind: Kind, other: Kind) -> bool:
    return kind == other or kind.shape == other.shape != RARE_SHAPES


def _spread(values: Sequence[float]) -> float:
    """Their standard deviation, as a part of their mean."""
    total, squares = sum(values), sum(each * each for each in values)
    return math.sqrt(max(len(values) * squares / total**2 - 1, 0)) if total else 0.0


def _common(kinds: Collection[Kind]) -> set[Kind]:
    enough = max(len(kinds) * _RARE, QUIET)
    return {kind for kind, count in Counter(kinds).items() if count >= enough}


def main_kind(samples: Iterable[Sample]) -> Kind | None:
    """The kind that takes most of the origin's time."""
    seconds = seconds_by_kind(samples)
    return max(seconds, key=seconds.__getitem__, default=None)


def seconds_by_kind(samples: Iterable[Sample]) -> dict[Kind, float]:
    seconds = defaultdict[Kind, float](float)
    for each in samples:
        seconds[each.kind] += each.seconds
    return seconds
