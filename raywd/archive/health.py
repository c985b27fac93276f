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
        self._frames = self._invalid = self._silent = self._clipped = 0

    def inspect(self, block: Floats, own: slice) -> None:
        """Count the faults in `block[own]`, and bridge invalid samples anywhere in `block`."""
        low, high = block.min(), block.max()
        samples = block[own]
        self._frames += len(samples)
        if not -_LARGEST_SAMPLE <= low <= high <= _LARGEST_SAMPLE:
            valid = np.abs(block) <= _LARGEST_SAMPLE
            samples = samples[valid[own]]
            self._invalid += int(np.count_nonzero(~valid[own]))
            # Zeros would be a step, and so a click, in audio with an offset.
            good = np.flatnonzero(valid)
            block[~valid] = np.interp(np.flatnonzero(~valid), good, block[good]) if len(good) else 0
        if len(samples) == 0:
            return
        if len(samples) < len(block):
            low, high = samples.min(), samples.max()
        if high - low <= self._dead_range:
            self._silent += len(samples)
        elif self._bits and max(high, -low) >= _FULL_SCALE:
            self._clipped += int(np.count_nonzero(np.abs(samples) >= _FULL_SCALE))

    @property
    def live_s(self) -> float:
        return (self._frames - self._invalid - self._silent) / self._rate_hz

    @property
    def unreadable(self) -> bool:
        return self._invalid == self._frames

    def notes(self) -> list[str]:
        notes = []
        if self._invalid:
            notes.append(f"invalid samples: {self._invalid:,} are NaN, infinite or undecodable")
        if self._silent and not self.live_s:
            notes.append("dead channel: the signal does not vary")
        elif self._silent:
            notes.append(f"partly silent: no signal for {self._silent / self._rate_hz:.4g} s")
        if self._clipped > _CLIPPED_SHARE * self._frames:
            notes.append(f"clipped: {self._clipped / self._frames:.1%} of samples")
        return notes
