"""Evidence that each sound continues a train of like sounds at a steady interval.

An event is a column that is stronger than its neighbours. Two events are linked by the log of a
likelihood ratio: how alike they are, and how well their interval repeats the one before, against
how often such events come anyway. So a train stands out among others, among echoes and among
snapping shrimp, while chance alignments in dense clutter count for little.
"""

import numpy as np
from numpy.typing import NDArray

from raywd.arrays import Floats
from raywd.dsp.compiling import kernel

ROWS = 3
# An event is the strongest column within this time on each side.
ISOLATION_S = 0.035
# Intervals from here up are a sperm whale's usual clicks. Shorter ones are codas or dolphins.
SLOW_S = 0.3
LONGEST_S = 2.2
# Events whose mean squared difference is this much are an eighth as alike as equal ones.
LIKENESS = 0.06
# An interval is expected to repeat to within one step plus this share of itself.
JITTER = 0.03
# The share of a train's evidence that each event hands on to the next.
MEMORY = 0.8


def rhythm(features: Floats, *, step_s: float) -> Floats:
    """Three rows that are zero except at events.

    They are the evidence for a slow train that ends at the event, that for a fast one, and the
    log of the mean time between events like it, in steps.
    """
    strength = features.sum(axis=0)
    reach = max(1, round(ISOLATION_S / step_s))
    padded = np.pad(strength, reach)
    others = [padded[shift:][: len(strength)] for shift in range(2 * reach + 1) if shift != reach]
    steps = np.flatnonzero(strength > np.max(others, axis=0))
    rows = np.zeros((ROWS, len(strength)), np.float32)
    events = np.ascontiguousarray(features[:, steps].T)
    longest = round(LONGEST_S / step_s)
    # NumPy's functions stay out of the kernel, where they would take seconds to compile.
    links = np.arange(len(steps)) - np.searchsorted(steps, steps - longest)
    tables, peers = np.zeros((2, len(steps), longest), np.float32), np.ones(len(steps), np.float32)
    _follow(events, steps, links, round(SLOW_S / step_s), tables, peers, rows)
    return rows


@kernel(fastmath=True)
def _follow(
    events: Floats,
    steps: NDArray[np.int64],
    links: NDArray[np.int64],
    slow: int,
    tables: Floats,
    peers: Floats,
    rows: Floats,
) -> None:
    # Column n of these tables is the link from an event to the one n + 1 before it.
    likeness, evidence, longest = tables[0], tables[1], tables.shape[2]
    for event in range(len(steps)):
        for link in range(links[event]):
            earlier = event - link - 1
            squares = np.float32(0)
            for channel in range(events.shape[1]):
                squares += (events[event, channel] - events[earlier, channel]) ** 2
            alike = 1 / (1 + squares / (events.shape[1] * LIKENESS)) ** 3
            likeness[event, link] = alike
            peers[event] += alike
            peers[earlier] += alike

    for event, step in enumerate(steps):
        spacing = (min(step, longest) + min(rows.shape[1] - step, longest)) / peers[event]
        rows[2, step] = np.log(spacing)
        for link in range(links[event]):
            earlier = event - link - 1
            interval = step - steps[earlier]
            spread = 1 + JITTER * interval
            best = -1e9
            for before in range(links[earlier]):
                error = abs(steps[earlier] - steps[earlier - before - 1] - interval)
                best = max(best, MEMORY * evidence[earlier, before] - error / spread)
            best += np.log(likeness[event, link] * spacing / (2 * spread))
            evidence[event, link] = max(best, 0)
            row = int(interval < slow)
            rows[row, step] = max(rows[row, step], best)
