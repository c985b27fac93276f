"""A recorder: its rate, response, band limits, self-noise, gain and clipping."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from raywd.arrays import Floats
from raywd.simulation.draws import Values
from raywd.simulation.shapes import band_db, filter_long, impulse_response, ripple_db

# The converter's own noise, under the ambient noise at 1 kHz. It is all that a stop band holds.
_CONVERTER_DB = -70.0
_QUIETEST_DBFS = -72.0


@dataclass(frozen=True, kw_only=True)
class Recorder:
    """`self_noise_db` is relative to the ambient noise at 1 kHz, and `noise_dbfs` sets the gain.

    The gain is turned down where peaks would pass full scale by more than `overdrive_db`.
    """

    rate_hz: int = 48_000
    low_hz: float = 20.0
    high_hz: float = 200_000.0
    roll_off_db: float = 24.0
    tilt_db: float = 0.0
    ripple_db: float = 0.0
    self_noise_db: float = -30.0
    noise_dbfs: float = -50.0
    overdrive_db: float = 0.0
    lossy: bool = False

    def response_db(self, rng: Generator, hz: Values) -> Values:
        limits_db = band_db(hz, self.low_hz, self.high_hz, rise=18, fall=self.roll_off_db)
        anti_alias_db = band_db(hz, 1, 0.47 * self.rate_hz, rise=60, fall=300)
        tilt_db = self.tilt_db * np.log2(np.maximum(hz, 300) / 1_000)
        return limits_db + anti_alias_db + tilt_db + ripple_db(rng, hz, self.ripple_db)

    def background_db(self, ambient_db: Values, response_db: Values) -> Values:
        """All steady noise, as the level in the water that would give it."""
        parts_db = ambient_db, self.self_noise_db, _CONVERTER_DB - response_db
        return 10 * np.log10(sum(10 ** (part_db / 10) for part_db in parts_db))

    def capture(self, whitened: Floats, colour_db: Values) -> Floats:
        """Samples within ±1, from audio whose background is white and of unit power."""
        response = impulse_response(colour_db)
        audio = filter_long(whitened, response / np.linalg.norm(response))
        peak_db = 20 * np.log10(max(audio.max(), -audio.min()))
        gain_db = max(min(self.noise_dbfs, self.overdrive_db - peak_db), _QUIETEST_DBFS)
        audio *= np.float32(10 ** (gain_db / 20))
        return audio.clip(-1, 1, out=audio)
