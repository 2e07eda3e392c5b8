"""Whether one request is late for its shape."""

import math

from crawlfence.core.shapes import Shapes
from crawlfence.shield.messages import Outcome, Sample

RARE_SHAPES = "*"
"""The one shape as which many new and rare shapes are timed."""
QUICK = 0.1
"""Seconds that are timely for a shape that has no usual time yet."""
_TOLERANCE = 2.0
SLACK = 0.05
"""A request is late once it has taken its usual time by this factor, and these seconds more."""
_FAILURE = 1.5
"""What an error adds to the lateness. A very late request adds 1."""


def score(sample: Sample, shapes: Shapes) -> float | None:
    """From -1 for a very quick request to 1 for a very late one. None if it shows nothing."""
    usual = shapes.usual(sample.kind)
    if sample.outcome is Outcome.FAILED:
        return None if usual and usual.fails else _FAILURE
    if usual is None:
        return -1.0 if sample.outcome is Outcome.PAGE and sample.seconds <= QUICK else None
    ratio = sample.seconds / (usual.seconds * _TOLERANCE + SLACK)
    if ratio <= 1 and sample.outcome is not Outcome.PAGE:
        return None
    return math.log2(min(max(ratio, 0.5), 2))
