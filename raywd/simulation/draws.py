"""Random numbers, event times and slow drifts that the sources share."""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Values = NDArray[np.float64]
Span = tuple[float, float]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def drift(rng: Generator, times_s: Values, *, every_s: float) -> Values:
    """A curve of about unit spread that takes a new course every `every_s`."""
    steps = times_s / every_s
    steps = steps - steps.min(initial=0) + rng.random()
    knots = rng.standard_normal(int(steps.max(initial=0)) + 2)
    return np.interp(steps, np.arange(len(knots)), knots)


def poisson(rng: Generator, span_s: Span, *, per_s: float, at_least: int = 0) -> Values:
    """Times of events that are independent of each other."""
    count = max(at_least, rng.poisson(per_s * (span_s[1] - span_s[0])))
    return np.sort(rng.uniform(*span_s, count))


def train(
    rng: Generator, span_s: Span, *, interval_s: float, jitter: float = 0, wander: float = 0
) -> Values:
    """Times of a rhythm, with at least one event.

    `jitter` is the relative spread from one interval to the next, and `wander` that over a dozen.
    """
    start_s, end_s = span_s
    count = math.ceil((end_s - start_s) / interval_s * math.exp(2 * wander)) + 2
    spread = wander * drift(rng, np.arange(count, dtype=float), every_s=12)
    intervals = interval_s * np.exp(spread + jitter * rng.standard_normal(count))
    intervals[0] = rng.random() * min(interval_s, end_s - start_s)
    times_s = start_s + np.cumsum(intervals)
    return times_s[times_s <= end_s]


def bout(rng: Generator, duration_s: float, *, shortest_s: float) -> Span:
    """When a source is active: often throughout, otherwise for some part of the recording."""
    if duration_s <= shortest_s or rng.random() < 0.6:
        return 0.0, duration_s
    length_s = log_uniform(rng, shortest_s, duration_s)
    start_s = rng.uniform(0, duration_s - length_s)
    return start_s, start_s + length_s
