"""Finding dead, clipped and invalid audio as it is read, and making it safe to filter."""

import numpy as np

from raywd.arrays import Floats

# Larger floats are corrupt, and their squares would overflow.
_LARGEST_SAMPLE = 2.0**32
# A channel with nothing attached may still toggle by a step either way.
_DEAD_STEPS = 2
_FULL_SCALE = 0.9999
_CLIPPED_SHARE = 1e-3


class Health:
    """A tally over one segment's blocks, each of a second or so."""

    def __init__(self, *, rate_hz: int, bits: int) -> None:
        self._rate_hz, self._bits = rate_hz, bits
        self._dead_range = _DEAD_STEPS * 2.0 ** (1 - bits) if bits >= 16 else 0.0
        self._live = self._invalid = self._silent = self._clipped = 0
        self._offset: float | None = None

    def mend(self, block: Floats, own: slice) -> None:
        """Count the faults in `block[own]`. Then remove DC and invalid samples from all of it."""
        low, high = block.min(), block.max()
        if -_LARGEST_SAMPLE <= low <= high <= _LARGEST_SAMPLE:
            samples = block[own]
            self._count(samples, *((low, high) if len(samples) == len(block) else _range(samples)))
        else:
            valid = np.abs(block) <= _LARGEST_SAMPLE
            samples = block[own][valid[own]]
            self._invalid += len(block[own]) - len(samples)
            if len(samples):
                self._count(samples, *_range(samples))
            if not valid.any():
                block[:] = 0
                return
            # Zeros would be a step, and so a click, in audio with rumble or an offset.
            block[~valid] = np.interp(np.flatnonzero(~valid), np.flatnonzero(valid), block[valid])
        # Filters remove DC too, but a large offset would cost them precision.
        self._offset = block.mean() if self._offset is None else self._offset
        block -= self._offset

    def _count(self, samples: Floats, low: float, high: float) -> None:
        if high - low <= self._dead_range:
            self._silent += len(samples)
            return
        self._live += len(samples)
        if self._bits and max(high, -low) >= _FULL_SCALE:
            self._clipped += int(np.count_nonzero(np.abs(samples) >= _FULL_SCALE))

    @property
    def live_s(self) -> float:
        return self._live / self._rate_hz

    @property
    def unreadable(self) -> bool:
        return not (self._live or self._silent)

    def notes(self) -> list[str]:
        notes = []
        if self._invalid:
            notes.append(f"invalid samples: {self._invalid:,} are NaN, infinite or undecodable")
        if self._silent and not self.live_s:
            notes.append("dead channel: the signal does not vary")
        elif self._silent:
            notes.append(f"partly silent: no signal for {self._silent / self._rate_hz:.4g} s")
        if self._clipped > _CLIPPED_SHARE * self._live:
            notes.append(f"clipped: {self._clipped / self._live:.1%} of samples")
        return notes


def _range(samples: Floats) -> tuple[float, float]:
    return samples.min(), samples.max()
