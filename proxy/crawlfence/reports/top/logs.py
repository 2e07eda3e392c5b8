"""`top` for access logs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from crawlfence.core.actions import Action
from crawlfence.core.timeline import MAX_SAMPLES, SampledRequest, Timeline
from crawlfence.reports.logs.blocks import BLOCK_BYTES
from crawlfence.reports.logs.entry import Entry
from crawlfence.reports.top.summary import Top, top_of
from crawlfence.reports.traffic.counts import Counts
from crawlfence.reports.traffic.evaluator import Evaluator
from crawlfence.reports.traffic.notes import notes_on_files
from crawlfence.reports.traffic.run import Run
from crawlfence.settings.loading import Config

_MIN_PER_BLOCK = 400


class SampledLines(Counts):
    """A sample of the lines, as a timeline for each site."""

    def __init__(self, per_block: int) -> None:
        self.timelines = defaultdict[str, Timeline](Timeline)
        self.without_site = 0
        self._per_block = per_block

    async def select(self, file: str, entries: list[Entry], evaluator: Evaluator) -> list[Entry]:
        """Takes the sample. The order of lines does not matter, so none is passed on."""
        requests = [each for each in entries if not (each.referral or _was_refused(each))]
        samples = list(_samples_of(requests))
        entry_of = dict(zip(map(id, samples), requests, strict=True))
        timeline = Timeline()
        timeline.add(samples, self._per_block)
        for sample in timeline.samples:
            if site := await evaluator.describe(entry_of[id(sample)], sample):
                self.timelines[site.name].samples.append(sample)
            else:
                self.without_site += 1
        return []


def top_of_logs(run: Run, config: Config) -> Top:
    blocks = (run.files.size or 0) // BLOCK_BYTES + 1
    per_block = max(MAX_SAMPLES // blocks, _MIN_PER_BLOCK)
    counts = run.count([config], partial(SampledLines, per_block))
    timelines = {site: timeline.samples for site, timeline in counts.timelines.items()}
    top = top_of(config.policy, timelines, now=None)
    top.notes += notes_on_files(run)
    if counts.without_site:
        top.notes.append("Lines were left out because no site has their host. See --host.")
    return top


def _was_refused(entry: Entry) -> bool:
    """By one of our rules. Such a request is no load."""
    return entry.verdict is not None and entry.verdict.action in (Action.DENY, Action.THROTTLE)


def _samples_of(entries: Sequence[Entry]) -> Iterator[SampledRequest]:
    """Most logs have whole seconds. Their lines are spread over the second, in their order."""
    in_second = Counter([entry.time for entry in entries])
    seen = dict.fromkeys(in_second, 0)
    for entry in entries:
        time, seconds = entry.time, entry.origin_seconds
        if time.is_integer():
            time += seen[time] / in_second[time]
            seen[entry.time] += 1
        yield SampledRequest(time, seconds and seconds / entry.count, entry.count)
