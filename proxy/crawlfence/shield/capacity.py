"""Finds how many requests an origin can work on at once. One `Capacity` serves all its workers.

| State     | What it does                       | Next state                                   |
|-----------|------------------------------------|----------------------------------------------|
| open      | A high limit, doubled as needed    | measuring, if many requests are late or fail |
| measuring | Drains the origin, and times a few | full if they are quick again, or else open   |
| full      | Adds slowly, and cuts sharply      | open, when no one has waited for a while;    |
|           |                                    | measuring, if the usual times are in doubt   |

Requests are refused only while it is full, and the backlog is neither clearing nor bearable.
"""

import math
from collections.abc import Hashable, Iterator

from crawlfence.core.shapes import Shapes
from crawlfence.shield.backlog import Backlog
from crawlfence.shield.caution import Caution
from crawlfence.shield.evidence import LATELY, QUIET, Evidence, main_kind
from crawlfence.shield.likeness import Profile
from crawlfence.shield.measurement import Finding, Measurement
from crawlfence.shield.messages import Cause, Orders, Outcome, Report, State

OPEN_LIMIT = 32
PROBE_LIMIT = 2
CEILING = 10_000
CALM_AFTER = 5.0
"""Seconds with no one waiting, after which the origin is open again."""
GRACE = 20.0
"""Seconds without refusals, unless far more requests come than usual.

The origin may recover, or work off a burst.
"""
RUSH_LASTS = 60.0
"""Seconds for which the origin may stay behind, while the waits are bearable."""

_BUSY = 6
"""Fewer requests than this at once are no flood, however late they are."""
_SUSPICIOUS, _TOO_LATE = 3.0, 2.0
"""The lateness that begins a measurement, and that cuts the limit."""
_HAS_ROOM, _IS_CROWDED = 1.3, 1.8
"""The slowdowns below which a full origin gets more, and from which it gets less."""
_LENIENCY = 1.6
"""Until there is an overload, both are so many times higher while other pages are timely."""
_PATIENCE = 3.0
"""Seconds for which lateness may last while no one waits. A crowd's comes and goes."""
_POLLS_DOUBLE_IN = 1.0
"""Seconds. Were they a flood, a visitor should come before much has piled up."""
_CUT, _STEP = 0.7, 1.15
_LONGEST_STEP = 1.0
"""Seconds that the limit waits for the running requests in an overload, before it grows again."""
_SLOW_LIMIT, _SLOW_SECONDS = 2 * OPEN_LIMIT, 12.0
"""How many requests, and for how long, an origin gets that is slow with its usual requests."""
_TOO_SLOW = 5.0
"""Seconds for one of them, after which it is measured at once."""


class Capacity:
    """One origin's state and limit. Give it every scheduler's reports."""

    def __init__(
        self,
        shapes: Shapes,
        profile: Profile,
        fixed: int | None,
        workers: int,
        observes: bool = False,
    ) -> None:
        """It measures nothing if the capacity is `fixed`, or if it only `observes`."""
        self._observes = observes
        self.shapes = shapes
        self.profile = profile
        self.is_overloaded = False
        self._behind_since: float | None = None
        """When the queue was found not to be clearing."""
        self._fixed = fixed
        self._workers = workers
        self._evidence = Evidence(shapes)
        self._backlog = Backlog()
        self._measurement: Measurement | None = None
        self._holds_known = self._was_raised = False
        self._caution = Caution()
        self._grown_to = self._opened_at = 0.0
        self._refuses_from = self._acquitted_at = -math.inf
        self._suspected_since = self._suspected_at = self._unsuspected_at = -math.inf
        self._enter(State.OPEN, Cause.START, fixed or OPEN_LIMIT, now=0.0)

    def resume_full(self, limit: float, now: float) -> None:
        """Goes on with the limit of a process that was stopped in a flood."""
        if not self._fixed:
            self._enter(State.FULL, Cause.RESTART, limit, now)
            self._is_proven = True

    def hear(self, worker: Hashable, report: Report, now: float) -> Orders:
        evidence, templates = self._evidence, self.shapes.templates
        is_at_floor = self.state is State.FULL and self.limit <= max(self._workers, PROBE_LIMIT)
        is_at_floor &= not self._observes
        evidence.add(worker, report, self.state is State.OPEN, is_at_floor, now)
        self._backlog.add(evidence.waiting, report.joined, report.admitted, now)
        is_calm = now - max(self._backlog.waited_at, self._entered_at) > CALM_AFTER
        if is_calm and self.state is not State.OPEN:
            self._enter(State.OPEN, Cause.CALM, self._fixed or OPEN_LIMIT, now)
        elif self._fixed:
            self._while_fixed(now)
        elif self.state is State.OPEN:
            self._while_open(report, is_calm, now)
        elif self._measurement is not None:
            self._while_measuring(self._measurement, report, now)
        else:
            self._while_full(now)
        for traits in report.calm_visitors:
            self.profile.learn(traits)
        is_current = report.templates_version in (None, templates.version)
        return self.orders_for(worker)._replace(
            templates=None if is_current else templates,
            profile=self.profile if report.wants_profile else None,
        )

    def orders_for(self, worker: Hashable) -> Orders:
        if self._fixed:
            limit, headroom = max(self._fixed // self._workers, 1), 0
        else:
            limit = max(round(self.limit * self._evidence.share_of(worker, self._workers)), 1)
            headroom = math.ceil(self._headroom / self._workers)
        spares_known = self._measurement is not None and not self._holds_known
        return Orders(
            limit=limit,
            headroom=headroom,
            known_room=math.ceil(_SLOW_LIMIT / self._workers) if spares_known else headroom,
            state=self.state,
            cause=self.cause,
            since=self._entered_at,
            is_overloaded=self.is_overloaded,
            may_rest=self.state is State.OPEN and self.limit == (self._fixed or OPEN_LIMIT),
            had_room_at=self._evidence.room.had_room_at,
            had_worker_at=self._evidence.room.had_worker_at,
            is_stated=bool(self._fixed),
            holds_up_pages=self._evidence.holds_up_pages and not self._fixed,
        )

    def _while_fixed(self, now: float) -> None:
        """The operator has said that more would be too much, so a second's backlog is enough."""
        if self.state is State.OPEN and self._backlog.has_not_shrunk(1.0):
            self._enter(State.FULL, Cause.BACKLOG, self.limit, now)
            self.is_overloaded = True

    def _while_open(self, report: Report, is_calm: bool, now: float) -> None:
        evidence = self._evidence
        slowdown = self._slowdown()
        has_room = evidence.has_room_for_more(self._changed_at)
        has_room |= evidence.parked_at > self._changed_at
        # Long polls and costly requests look the same at first. A late page will tell.
        may_be_polls = evidence.may_be_polls(now)
        has_room |= may_be_polls and now - self._opened_at > _POLLS_DOUBLE_IN
        cause = None if may_be_polls else self._suspicion(slowdown, now)
        if cause is None:
            self._unsuspected_at = now
        else:
            if now - self._suspected_at > 2 * CALM_AFTER:
                self._suspected_since = now
            self._suspected_at = now
        if cause is Cause.LATE and not evidence.waiting and now - self._unsuspected_at < _PATIENCE:
            return
        if cause is Cause.LATE and self._may_pass_by_itself(now):
            # An origin that is slow but keeps answering has workers to spare. A full one has not.
            answered = sum(each.outcome is Outcome.PAGE for each in report.answers)
            self._set_limit(max(min(self.limit, evidence.load) + answered, _SLOW_LIMIT), now)
            self._refuses_from = now + GRACE
        elif cause is not None:
            self._measure(cause, now)
        elif not evidence.waiting:
            # A limit that was proved on cheap requests must not wait for a flood of costly ones.
            limit = min(self.limit, 2 * evidence.load) if is_calm else self.limit
            self._set_limit(max(limit, OPEN_LIMIT), now)
        elif has_room or (slowdown or math.inf) < _HAS_ROOM:
            # What a measurement has held back must not overflow the origin's own queue.
            is_letting_out = self.cause is Cause.NOT_LOAD and not may_be_polls
            self._open_further(1.5 if is_letting_out or self.limit < OPEN_LIMIT else 2, now)
        elif slowdown is not None:
            self._open_further(_STEP, now)

    def _open_further(self, factor: float, now: float) -> None:
        self._set_limit(self._earned(self.limit * factor), now)
        self._opened_at = now

    def _earned(self, limit: float) -> float:
        """Unfinished uploads show no room, since the work on them is yet to come."""
        evidence = self._evidence
        if not evidence.uploading:
            return limit
        return min(limit, _SLOW_LIMIT + 2 * (evidence.load - evidence.uploading))

    def _may_pass_by_itself(self, now: float) -> bool:
        """Whether to put off a measurement. With only the usual requests, little can pile up."""
        evidence, main = self._evidence, main_kind(self._evidence.running)
        is_usual = main is not None and not self.shapes.is_new(main) and evidence.demand.is_usual
        # On a busy site, the usual pages that wait behind a fleet outnumber it.
        of_new_kinds = sum(self.shapes.is_new(each.kind) for each in evidence.running)
        is_usual &= of_new_kinds <= evidence.load / 3
        is_recent = now - self._suspected_since < _SLOW_SECONDS
        is_recent &= now - self._acquitted_at > GRACE
        times = [each.seconds for each in evidence.running if each.kind == main]
        is_bearable = max(times, default=0) < _TOO_SLOW and evidence.waiting < 2 * _SLOW_LIMIT
        return is_usual and is_recent and is_bearable

    def _suspicion(self, slowdown: float | None, now: float) -> Cause | None:
        evidence = self._evidence
        has_failures = evidence.failed_at > max(self._entered_at, now - LATELY)
        if not (evidence.running and (evidence.load >= _BUSY or has_failures)):
            return None
        # A crowd's pages may be costlier than usual. While they hold up no one, let them be.
        had_room_at = evidence.room.had_room_at
        is_harmless = had_room_at > now - LATELY and not (evidence.waiting or has_failures)
        if evidence.lateness(self._entered_at, counts_main=not is_harmless) >= _SUSPICIOUS:
            return Cause.ERRORS if has_failures else Cause.LATE
        if slowdown is not None and slowdown >= _IS_CROWDED:
            return Cause.LATE
        # With no usual time, nothing can be late. Only a timely page shows that all is well.
        main = main_kind(evidence.running)
        reassured_at = max(had_room_at, evidence.modest_at, evidence.parked_at, self._entered_at)
        is_unknown = main is not None and self.shapes.is_new(main) and now - reassured_at > 1.5
        return Cause.UNKNOWN if is_unknown else None

    def _measure(self, cause: Cause, now: float, holds_known: bool = False) -> None:
        if self._observes:
            # No one may be held back, so the suspicion must stand for a finding.
            if cause is not Cause.UNKNOWN:
                self._enter(State.FULL, cause, self._evidence.load / 2, now)
            return
        self._enter(State.MEASURING, cause, PROBE_LIMIT, now)
        self._measurement = Measurement(self._evidence, cause is Cause.DOUBT, now)
        self._holds_known = holds_known or self._known_are_the_load()

    def _while_measuring(self, measurement: Measurement, report: Report, now: float) -> None:
        if not self._holds_known and self._known_are_the_load():
            self._measure(self.cause, now, holds_known=True)
        elif finding := measurement.add(report, now):
            self._act_on(finding, measurement.load, now)

    def _known_are_the_load(self) -> bool:
        """Whether the origin cannot drain unless known visitors wait too."""
        evidence = self._evidence
        known = [each for each in evidence.running if each.kind.is_known]
        kind = main_kind(known)
        if kind is None or len(known) < max(_BUSY, evidence.load * 2 / 3):
            return False
        # On a site that is only slow, they are also all that is left once strangers wait.
        is_unusual = self.shapes.is_new(kind) or evidence.demand.has_surged
        is_unusual |= self.cause is Cause.ERRORS
        return is_unusual or len(known) >= _SLOW_LIMIT

    def _act_on(self, finding: Finding, load: int, now: float) -> None:
        # A doubt that finds nothing new is settled. It must not put off the refusals once more.
        is_confirmed = self.cause is Cause.DOUBT and (finding.is_our_load or not finding.times_rose)
        if not (is_confirmed or self._evidence.demand.is_far_above_usual):
            self._refuses_from = now + GRACE
        if finding.failed_under_load:
            self._enter(State.FULL, Cause.ERRORS, load * min(finding.useful_share, _CUT), now)
        elif finding.is_our_load or self.cause is Cause.DOUBT:
            self._enter(State.FULL, Cause.LOAD, load * finding.useful_share, now)
        else:
            if self.cause is Cause.LATE:
                self._acquitted_at = now
            self._enter(State.OPEN, Cause.NOT_LOAD, self._earned(max(1.5 * load, _BUSY)), now)
        self._is_proven = finding.is_sure or is_confirmed
        self._is_confirmed = is_confirmed

    def _while_full(self, now: float) -> None:
        evidence = self._evidence
        if evidence.load > sum(each.limit + each.headroom for each in self._all_orders()) + 1:
            # The last cut has not taken effect yet.
            self._changed_at = now
        self._adjust(now)
        # If halving the limit has not helped, it may be the usual times that are wrong.
        cuts_are_in_vain = self._workers < self.limit < self._grown_to / 3
        must_refuse = self._has_met_limit and self._backlog.is_hopeless(evidence.longest_wait)
        # A small origin's limit swings widely, so a second measurement that agrees must settle it.
        is_settled = self._is_behind or self._is_confirmed
        is_proven = self._is_proven and (is_settled or self.limit > self._grown_to / 2)
        is_in_doubt = cuts_are_in_vain or (must_refuse and not is_proven)
        if is_in_doubt and not self._observes:
            self._measure(Cause.DOUBT, now, self._holds_known)
        elif must_refuse and now >= self._refuses_from:
            self._fall_behind(now)

    def _fall_behind(self, now: float) -> None:
        """A rush of visitors may end before their wait is too long. Then no one is refused."""
        evidence = self._evidence
        self._behind_since = self._behind_since or now
        self.is_overloaded |= (
            self._backlog.is_unbearable(evidence.longest_wait)
            or evidence.has_full_queue
            or now - self._behind_since >= RUSH_LASTS
        )

    def _adjust(self, now: float) -> None:
        evidence, slowdown = self._evidence, self._slowdown()
        has_failures = evidence.failed_at > self._changed_at
        has_room = evidence.has_room(now) and not (has_failures or self._is_behind)
        if has_room and slowdown is not None:
            slowdown /= _LENIENCY
        may_be_late = evidence.load > QUIET or has_failures
        is_late = may_be_late and evidence.lateness(self._changed_at, not has_room) >= _TOO_LATE
        # Once load has been seen to cause errors, one for a known visitor is enough.
        if is_late or (self._is_fragile and evidence.known_failed_at > self._changed_at):
            if has_failures and self._was_raised:
                self._caution.stay_below(self.limit * _CUT, now)
                self._is_proven = True
            self._cut(now)
        elif slowdown is not None and slowdown >= _IS_CROWDED:
            self._cut(now)
        elif slowdown is not None and slowdown < _HAS_ROOM:
            self._grow(now)
        elif slowdown is not None:
            self._has_met_limit = True

    def _all_orders(self) -> Iterator[Orders]:
        return map(self.orders_for, self._evidence.reports)

    def _slowdown(self) -> float | None:
        """At the present limit. None if that holds no one back."""
        evidence = self._evidence
        return evidence.slowdown(self._entered_at, self._changed_at) if evidence.waiting else None

    def _cut(self, now: float) -> None:
        self._has_met_limit, self._was_raised = True, False
        self._set_limit(min(self._evidence.load, self.limit) * _CUT, now)

    def _grow(self, now: float) -> None:
        # Quick pages answer for a new limit long before the costly ones have filled it.
        oldest = max((each.seconds for each in self._evidence.running), default=0.0)
        if self._is_behind and now - self._changed_at < min(oldest, _LONGEST_STEP):
            return
        limit = self.limit * (_STEP if self._has_met_limit else 1.5) + 0.5
        self._set_limit(min(limit, self._caution.highest_limit(now)), now)
        self._grown_to, self._was_raised = self.limit, True

    def _enter(self, state: State, cause: Cause, limit: float, now: float) -> None:
        self.state, self.cause, self._entered_at = state, cause, now
        self._set_limit(limit, now)
        self._backlog.restart()
        self._measurement = None
        self._grown_to = self.limit
        self._has_met_limit = self._is_proven = self._is_confirmed = self._was_raised = False
        if state is State.OPEN:
            self._caution = Caution()
            self.is_overloaded = self._holds_known = False
            self._behind_since = None

    def _set_limit(self, limit: float, now: float) -> None:
        self.limit, self._changed_at = min(max(limit, 1), CEILING), now

    @property
    def _is_behind(self) -> bool:
        return self._behind_since is not None

    @property
    def _is_fragile(self) -> bool:
        return self.cause is Cause.ERRORS or self._caution.has_seen_errors

    @property
    def _headroom(self) -> int:
        # Each worker sends at least one request, which may already be all that the origin takes.
        if self._is_fragile and self.state is State.FULL and self.limit < self._workers:
            return 0
        return max(round(self.limit / 4), 2)
