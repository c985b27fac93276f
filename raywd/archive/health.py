"""Finding dead, clipped and invalid audio as it is read, and making it safe to filter."""

import numpy as np
from numpy.typing import NDArray

from raywd.arrays import Floats

# Larger floats are corrupt, and their squares would overflow.
_LARGEST_SAMPLE = 2.0**32
# A channel with nothing attached may still toggle by a step either way, and pop as it starts.
_DEAD_STEPS = 2
_POP_S = 2.0
# This long a run of exact zeros is a dropout.
_DROPOUT_S = 0.005
_OFFSET_FROM_S = 0.1
_FULL_SCALE = 0.9999
_CLIPPED_SHARE = 1e-3


class Health:
    """A tally over one segment's blocks, each of a second or so."""

    def __init__(self, *, rate_hz: int, bits: int) -> None:
        self._rate_hz, self._bits = rate_hz, bits
        self._live = self._invalid = self._silent = self._dropped = self._clipped = 0
        self._offset: float | None = None

    def mend(self, block: Floats, own: slice) -> None:
        """Count the faults in `block[own]`. Then remove DC and invalid samples from all of it."""
        samples, (low, high) = block[own], _range(block)
        if not -_LARGEST_SAMPLE <= low <= high <= _LARGEST_SAMPLE:
            valid = np.abs(block) <= _LARGEST_SAMPLE
            samples = samples[valid[own]]
            self._invalid += len(block[own]) - len(samples)
            # Zeros would be a step, and so a click, in audio with rumble.
            good = np.flatnonzero(valid)
            block[~valid] = np.interp(np.flatnonzero(~valid), good, block[good]) if len(good) else 0
        dropouts = _zero_runs(block, round(_DROPOUT_S * self._rate_hz))
        if len(samples):
            extremes = (low, high) if len(samples) == len(block) else _range(samples)
            self._count(samples, *extremes, 0 if dropouts is None else int(dropouts[own].sum()))

        # Filters remove DC too, but a large offset would cost them precision.
        signal = block if dropouts is None else block[~dropouts]
        if self._offset is None and len(signal) >= _OFFSET_FROM_S * self._rate_hz:
            self._offset = signal.mean()
        block -= self._offset or 0
        if dropouts is not None:
            block[dropouts] = 0

    @property
    def is_dead(self) -> bool:
        return self._live <= _POP_S * self._rate_hz and self._silent > 2 * self._live

    @property
    def live_s(self) -> float:
        """Seconds in blocks that hold any signal."""
        return 0.0 if self.is_dead else self._live / self._rate_hz

    @property
    def effort_s(self) -> float:
        return (self._live - self._dropped) / self._rate_hz

    @property
    def unreadable(self) -> bool:
        return not (self._live or self._silent)

    def notes(self) -> list[str]:
        notes = []
        if self._invalid:
            notes.append(f"invalid samples: {self._invalid:,} are NaN, infinite or undecodable")
        if self.is_dead:
            notes.append("dead channel: the signal does not vary")
        elif silent := self._silent + self._dropped:
            notes.append(f"partly silent: no signal for {silent / self._rate_hz:.4g} s")
        if self._clipped > _CLIPPED_SHARE * self._live:
            notes.append(f"clipped: {self._clipped / self._live:.1%} of samples")
        return notes

    def _count(self, samples: Floats, low: float, high: float, dropped: int) -> None:
        # A 16-bit recording may have been saved in a finer format.
        steps = (2.0 ** (1 - bits) for bits in (16, max(16, self._bits)))
        if low == high or any(
            high - low <= _DEAD_STEPS * step and not (samples % step).any() for step in steps
        ):
            self._silent += len(samples)
            return
        self._live += len(samples)
        self._dropped += min(dropped, len(samples))
        if self._bits and max(high, -low) >= _FULL_SCALE:
            self._clipped += int(np.count_nonzero(np.abs(samples) >= _FULL_SCALE))


def _range(samples: Floats) -> tuple[float, float]:
    return samples.min(), samples.max()


def _zero_runs(block: Floats, shortest: int) -> NDArray[np.bool_] | None:
    """Where there are at least `shortest` zeros in a row, or None if nowhere."""
    probes = block[:: shortest // 4] == 0
    if not (probes[2:] & probes[1:-1] & probes[:-2]).any():
        return None
    zero = block == 0
    starts = np.flatnonzero(np.r_[True, zero[1:] != zero[:-1]])
    lengths = np.diff(np.r_[starts, len(block)])
    long = zero[starts] & (lengths >= shortest)
    return np.repeat(long, lengths) if long.any() else None
