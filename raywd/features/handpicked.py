"""The paper's hand-picked feature sets (Tables 2 and 3)."""

from dataclasses import dataclass

from raywd.arrays import Floats
from raywd.dsp.filters import Band, band_pass, band_rms
from raywd.features.base import PASS_BAND, RATE_HZ, FeatureSet

RMS_BANDS: dict[str, tuple[Band, ...]] = {
    "rms1": (),
    "rms3": ((1e3, 6e3), (6e3, 12e3), (12e3, 20e3)),
    "rms5": ((1e3, 2e3), (2e3, 4e3), (4e3, 8e3), (8e3, 16e3), (16e3, 20e3)),
}
ENERGY_BANDS: dict[str, tuple[Band, ...]] = {
    "spectral4": (),
    "spectral7": ((1e3, 4e3), (4e3, 8e3), (8e3, 16e3)),
}


@dataclass(frozen=True)
class Rms(FeatureSet):
    """The RMS of each band, lowest first. `rms1` is that of the preprocessed signal itself."""

    @property
    def n_channels(self) -> int:
        return len(RMS_BANDS[self.name]) or 1

    def compute(self, audio: Floats, *, recorded_rate_hz: int) -> Floats:
        bands = RMS_BANDS[self.name]
        return band_rms(audio, band=PASS_BAND, sub_bands=bands, window=self.window, rate_hz=RATE_HZ)


@dataclass(frozen=True)
class Spectral(FeatureSet):
    """RMS, peak frequency, mean frequency and width, then any band energies."""

    @property
    def n_channels(self) -> int:
        return 4 + len(ENERGY_BANDS[self.name])

    def compute(self, audio: Floats, *, recorded_rate_hz: int) -> Floats:
        from raywd.dsp.spectra import spectral_measures  # Spares other sets SciPy's import.

        return spectral_measures(
            band_pass(audio, band=PASS_BAND, rate_hz=RATE_HZ),
            band=PASS_BAND,
            energy_bands=ENERGY_BANDS[self.name],
            window=self.window,
            rate_hz=RATE_HZ,
        )
