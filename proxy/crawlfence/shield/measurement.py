"""One measurement: let the origin drain, time a few requests, and compare them with those before.

A slow database looks the same as a flood. But only a flood's requests get quick when they are few.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean, median_low
from typing import NamedTuple

from crawlfence.core.shapes import Kind, Usual
from crawlfence.shield.evidence import HIGH_LOAD, Evidence, main_kind, seconds_by_kind
from crawlfence.shield.messages import Outcome, Report, Sample
from crawlfence.shield.timing import score

_PROBES = 16
"""Answers that give a usual time. If they take long, fewer do."""
_FEWEST_PROBES = 3
_PROBE_SECONDS = 1.5
_WITNESSES = 3
_FIRST_SECONDS = 0.5
_GIVE_UP_AFTER = 180.0
_OUR_LOAD_IF_SURE, _OUR_LOAD, _BEYOND_CHANCE = 1.2, 1.6, 3.0
"""The slowdowns from which the load is to blame."""
_OFTEN = 0.25


class Finding(NamedTuple):
    """What a measurement has found."""

    slowdown: float = 1.0
    """How many times slower the origin was under load."""
    failed_under_load: bool = False
    is_sure: bool = False
    """The usual times can be trusted, or the slowdown was too large to be chance."""
    times_rose: bool = False
    """Even the probes were late, so the usual times were wrong."""
    useful_share: float = 1.0
    """How much of the load was work. The rest waited for other requests, or for news."""

    @property
    def is_our_load(self) -> bool:
        enough = _OUR_LOAD_IF_SURE if self.is_sure else _OUR_LOAD
        return self.slowdown >= enough or self.failed_under_load


class Measurement:
    """Call `add` with each report's answers, until it gives a finding."""

    def __init__(self, evidence: Evidence, doubts_all: bool, now: float) -> None:
        """With `doubts_all`, every kind that is probed gets a new usual time."""
        self._doubts_all = doubts_all
        self.began = now
        self.load = len(evidence.running)
        self._evidence = evidence
        self._kind = main_kind(evidence.running)
        self._maybe_polls = [each for each in evidence.running if each.may_be_idle]
        self._loaded = evidence.answers_since(0)
        self._overtaking = self._parked = 0
        self._drained_at: float | None = None
        self._probes: list[Sample] = []

    def add(self, report: Report, now: float) -> Finding | None:
        answers = report.answers
        self._parked += report.parked
        if self._parked > self.load / 2 or now - self.began > _GIVE_UP_AFTER:
            return Finding()
        self._loaded += [each for each in answers if each.began < self.began]
        if self._drained_at is not None:
            self._probes += [each for each in answers if each.began >= self._drained_at]
            return self._conclude(self._drained_at, now)
        left = sum(each.began < self.began for each in self._evidence.running)
        self._overtaking += sum(
            each.began >= self.began and each.kind == self._kind
            for each in answers
            if self._lateness(each) < 0
        )
        # Some may never end. Once many later ones have, they hold up no one.
        if left <= self.load // 16 or self._overtaking >= _PROBES + left:
            self._drained_at = now
        elif left >= self.load * 3 / 4 and self._others_are_timely(now):
            return Finding()
        return None

    def _others_are_timely(self, now: float) -> bool:
        """Whether new pages are quick beside the slow requests, which are then not a load."""
        evidence = self._evidence
        new = self._without_cached(evidence.answers_since(self.began), now)
        timely = [each for each in new if self._lateness(each) < 0]
        if len(timely) < _WITNESSES or len(timely) < len(new) * 3 / 4:
            return False
        if self.load >= HIGH_LOAD:
            # A cache answers some. Only an origin that has room answers all.
            until = self.began + _FIRST_SECONDS
            return now >= until and not any(
                self.began <= each.began < until for each in evidence.running
            )
        # Other shapes may come from a cache, or have workers of their own.
        goes_on = any(
            each.kind == self._kind and each.began >= self.began for each in evidence.running
        )
        return not goes_on or any(each.kind == self._kind for each in timely)

    def _conclude(self, drained_at: float, now: float) -> Finding | None:
        """The finding, once the kinds that filled the origin have had enough probes."""
        pending = [each for each in self._evidence.running if each.began >= drained_at]
        is_early = now - drained_at < _PROBE_SECONDS
        main = self._kinds_to_judge_by([*self._probes, *pending], is_early, now)
        enough = _PROBES if is_early else _FEWEST_PROBES * min(len(main), _PROBES // 4)
        if not main or len(_of(main, self._probes)) < enough:
            return None
        # Those that were overtaken are the slow ones, and must count. Later ones say nothing yet.
        latest = {each.kind: each.began for each in sorted(self._probes)}
        overtaken = [each for each in pending if each.began < latest.get(each.kind, 0)]
        probes = [*self._probes, *overtaken]
        others = [each for each in self._loaded if each.kind not in main]
        self._loaded = [*_of(main, self._loaded), *self._without_cached(others, now)]
        finding = self._compare(main, probes)
        self._renew_usual_times(main, probes, finding)
        return finding

    def _useful_share(self, main: set[Kind], slowdown: float) -> float:
        polls = sum(each.kind not in main for each in self._maybe_polls)
        return (1 - polls / (self.load + 1)) / slowdown

    def _slowdown_of_all(self, probes: list[Sample]) -> float | None:
        """Of all kinds together. Each is compared with its own probes, or else its usual time."""
        latest = sorted(self._loaded)[-_PROBES:]
        quiet = {kind: _mean_seconds(samples) for kind, samples in _by_kind(probes).items()}
        expected = [quiet.get(each.kind) or self._usual_seconds(each) for each in latest]
        return _ratio(latest, expected)

    def _kinds_to_judge_by(self, probes: list[Sample], is_early: bool, now: float) -> set[Kind]:
        """Those that filled the origin. If they have become rare, those that fill it now."""
        main = _main_kinds(self._loaded)
        goes_on = _of(main, probes) and (is_early or _share_of(main, probes) >= _OFTEN)
        return main if goes_on else _main_kinds(self._without_cached(probes, now))

    def _without_cached(self, samples: Iterable[Sample], now: float) -> list[Sample]:
        """A fleet could ask for such pages to make the origin look well."""
        may_be_cached = self._evidence.room.may_be_cached
        return [
            each for each in samples if self._lateness(each) > 0 or not may_be_cached(each, now)
        ]

    def _compare(self, main: set[Kind], probes: list[Sample]) -> Finding:
        shapes, of_main = self._evidence.shapes, _of(main, probes)
        # The latest to begin met the most load. A newly learned shape had another name then.
        was_the_load = _share_of(main, self._loaded) >= _OFTEN
        loaded = sorted(_of(main, self._loaded) if was_the_load else self._loaded)[-_PROBES:]
        slowdown = max(_ratio(loaded, [_mean_seconds(of_main)]) or 1.0, 1.0)
        of_all = max(self._slowdown_of_all(probes) or slowdown, 1.0)
        if not was_the_load:
            slowdown = max(slowdown, of_all)
        rise = self._rise([each for each in of_main if not shapes.is_new(each.kind)])
        is_as_usual = rise is not None and rise < _OUR_LOAD_IF_SURE
        failed = _fails(sorted(self._loaded)[-_PROBES:]) and not _fails(self._probes)
        return Finding(
            slowdown,
            failed_under_load=failed,
            is_sure=(is_as_usual and not failed) or slowdown >= _BEYOND_CHANCE,
            times_rose=self._are_late(of_main),
            # Behind costly pages, a cheap one is slowed down far more than the whole.
            useful_share=self._useful_share(main, min(slowdown, of_all)),
        )

    def _renew_usual_times(self, main: set[Kind], probes: list[Sample], finding: Finding) -> None:
        shapes, times_rose = self._evidence.shapes, finding.times_rose
        by_kind = _by_kind(probes)
        if times_rose and finding.slowdown < _OUR_LOAD_IF_SURE:
            # Kinds that were not probed have probably slowed down like the others.
            rises = list(filter(None, map(self._rise, by_kind.values())))
            if len(rises) > 1 or (rises and any(kind.is_known for kind in main)):
                shapes.scale(median_low(rises))
        renews_all = self._doubts_all or times_rose or not finding.is_our_load
        for kind, samples in by_kind.items():
            # On a small origin even the probes hold each other up, which must not become usual.
            if kind in main or shapes.is_new(kind) or renews_all:
                self._take_as_usual(kind, samples, may_fail=not finding.is_our_load)

    def _rise(self, samples: Sequence[Sample]) -> float | None:
        """How many times their usual time they take."""
        return _ratio(samples, map(self._usual_seconds, samples))

    def _usual_seconds(self, sample: Sample) -> float | None:
        usual = self._evidence.shapes.usual(sample.kind)
        return usual.seconds if usual else None

    def _are_late(self, samples: Iterable[Sample]) -> bool:
        return sum(map(self._lateness, samples)) > 0

    def _lateness(self, sample: Sample) -> float:
        return score(sample, self._evidence.shapes) or 0.0

    def _take_as_usual(self, kind: Kind, samples: Sequence[Sample], may_fail: bool) -> None:
        shapes = self._evidence.shapes
        usual, seconds = shapes.usual(kind), _mean_seconds(samples)
        answers = len(samples)
        if usual is not None and 0.5 < (self._rise(samples) or 1) < 2:
            # They agree, and both together are more exact than a few probes.
            total = usual.seconds * usual.answers + (seconds or usual.seconds) * answers
            answers += usual.answers
            seconds = total / answers
        fails = may_fail and _fails(samples)
        if seconds is not None or fails:
            shapes.replace(kind, Usual(seconds or 0.0, min(answers, _PROBES), fails))


def _main_kinds(samples: Iterable[Sample]) -> set[Kind]:
    """The fewest kinds that take half of the time. A fleet may spread over many."""
    seconds = seconds_by_kind(samples)
    kinds, missing = set(), sum(seconds.values()) / 2
    for kind in sorted(seconds, key=seconds.__getitem__, reverse=True):
        kinds.add(kind)
        if (missing := missing - seconds[kind]) <= 0:
            break
    return kinds


def _of(kinds: set[Kind], samples: Iterable[Sample]) -> list[Sample]:
    return [each for each in samples if each.kind in kinds]


def _share_of(kinds: set[Kind], samples: Iterable[Sample]) -> float:
    """The part of all the time that those kinds take."""
    seconds = seconds_by_kind(samples)
    return sum(seconds.get(kind, 0) for kind in kinds) / (sum(seconds.values()) or 1)


def _by_kind(samples: Iterable[Sample]) -> dict[Kind, list[Sample]]:
    by_kind = defaultdict[Kind, list[Sample]](list)
    for each in samples:
        by_kind[each.kind].append(each)
    return by_kind


def _mean_seconds(samples: Iterable[Sample]) -> float | None:
    """The mean time of those that succeed. Pending ones add theirs, or quick ones would rule."""
    worked_on = [each for each in samples if each.outcome is not Outcome.FAILED]
    answered = sum(each.outcome is not Outcome.PENDING for each in worked_on)
    return sum(each.seconds for each in worked_on) / answered if answered else None


def _ratio(samples: Iterable[Sample], expected: Iterable[float | None]) -> float | None:
    """Their mean time, over the mean of the expected times that are known."""
    seconds, known = _mean_seconds(samples), list(filter(None, expected))
    return seconds / fmean(known) if seconds and known else None


def _fails(samples: Sequence[Sample]) -> bool:
    failed = sum(each.outcome is Outcome.FAILED for each in samples)
    return failed > 0 and failed >= _OFTEN * len(samples)
