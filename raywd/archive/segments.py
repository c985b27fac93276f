"""Cutting a recording into segments.

Every wanted sample lies in exactly one segment, and no segment crosses a gap in the recording.
"""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from raywd.archive.recording import TIMESTAMP, Recording, Stretch

# A remainder shorter than this joins the segment before it.
SLIVER_S = 5
# Stretches closer than this are one continuous recording.
CONTINUOUS_S = 0.5

SEGMENT_COLUMNS = {
    "deployment": pa.string(),
    "file": pa.string(),
    "offset_s": pa.float64(),
    "duration_s": pa.float64(),
    "start_utc": TIMESTAMP,
}


class Segment(NamedTuple):
    """`context` is the unbroken run of frames around the segment, from which margins may come."""

    recording: Recording
    stretch: Stretch
    context: range

    def to_row(self) -> dict[str, Any]:
        return {
            "deployment": self.recording.deployment,
            "file": self.recording.file,
            "offset_s": self.stretch.offset_s,
            "duration_s": self.stretch.duration_s,
            "start_utc": self.stretch.start_us,
        }


def count_segments(recording: Recording, segment_s: float) -> int:
    return sum(len(_starts(run, segment_s)) for run in _runs(recording))


def cut(recording: Recording, segment_s: float, wanted: range | None = None) -> list[Segment]:
    """The segments in order, or those whose numbers are in `wanted`."""
    segments, passed = [], 0
    for run in _runs(recording):
        starts, context = _starts(run, segment_s), _frames(run)
        chosen = starts
        if wanted is not None:
            chosen = starts[max(0, wanted.start - passed) : max(0, wanted.stop - passed)]
        for start in chosen:
            stop = context.stop if start == starts[-1] else start + starts.step
            # Time comes from the nearest clock reading, so small gaps never add up to drift.
            anchor = run[bisect_right(run, start, key=lambda stretch: stretch.first) - 1]
            stretch = anchor.part(start - anchor.first, stop - start)
            segments.append(Segment(recording, stretch, context))
        passed += len(starts)
    return segments


def _runs(recording: Recording) -> Iterator[list[Stretch]]:
    run: list[Stretch] = []
    for stretch in recording.stretches:
        if run and not _continues(run[-1], stretch):
            yield run
            run = []
        run.append(stretch)
    if run:
        yield run


def _continues(earlier: Stretch, later: Stretch) -> bool:
    expected = earlier.part(earlier.frames, later.frames)
    if (expected.first, expected.rate_hz) != (later.first, later.rate_hz):
        return False
    if expected.start_us is None or later.start_us is None:
        return False
    return abs(later.start_us - expected.start_us) < CONTINUOUS_S * 1e6


def _frames(run: list[Stretch]) -> range:
    return range(run[0].first, run[-1].first + run[-1].frames)


def _starts(run: list[Stretch], segment_s: float) -> range:
    frames, rate_hz = _frames(run), run[0].rate_hz
    length = round(segment_s * rate_hz)
    shortest = min(length, SLIVER_S * rate_hz)
    return range(frames.start, max(frames.start, frames.stop - shortest) + 1, length)
