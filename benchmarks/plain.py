"""The straightforward versions: baselines for the benchmarks, and oracles for the tests.

They are vectorised and in float32, and share no code with raywd.
"""

import numpy as np
import scipy.fft
import soundfile
from scipy import ndimage, signal

RATE = 48_000
RMS_BANDS = {
    "rms3": [(1000, 6000), (6000, 12000), (12000, 20000)],
    "rms5": [(1000, 2000), (2000, 4000), (4000, 8000), (8000, 16000), (16000, 20000)],
}
ENERGY_BANDS = {"spectral4": [], "spectral7": [(1000, 4000), (4000, 8000), (8000, 16000)]}
FEATURE_SETS = ["rms1", *RMS_BANDS, *ENERGY_BANDS]


def read(path, start=0, frames=-1):
    audio, rate = soundfile.read(path, frames, start, dtype="float32", always_2d=True)
    audio = audio[:, 0] - audio[:, 0].mean()
    return audio if rate == RATE else signal.resample_poly(audio, RATE, rate)


def band_pass(audio, band):
    sections = signal.butter(6, band, "band", fs=RATE, output="sos")
    return signal.sosfilt(sections.astype(audio.dtype), audio)


def features(audio, name, window):
    audio = band_pass(audio, (1000, 20000))
    if name in RMS_BANDS:
        return np.stack([rms(band_pass(audio, band), window) for band in RMS_BANDS[name]])
    if name == "rms1":
        return rms(audio, window)[None]
    return np.stack([rms(audio, window), *spectral(audio, window, ENERGY_BANDS[name])])


def frames_of(audio, window):
    return audio[: len(audio) // window * window].reshape(-1, window)


def rms(audio, window):
    frames = frames_of(audio, window)
    return np.sqrt(np.einsum("ij,ij->i", frames, frames) / window)


def spectral(audio, window, energy_bands):
    power = np.abs(scipy.fft.rfft(frames_of(audio, window))) ** 2
    smooth = ndimage.uniform_filter1d(power, 5)
    hz = scipy.fft.rfftfreq(window, 1 / RATE).astype(audio.dtype)

    def within(low, high):
        return slice(np.searchsorted(hz, low), np.searchsorted(hz, high, "right"))

    energies = [smooth[:, within(*band)].sum(axis=1) for band in energy_bands]
    smooth, hz = smooth[:, within(1000, 20000)], hz[within(1000, 20000)]
    peak = smooth.argmax(axis=1)
    above = smooth > smooth.max(axis=1, keepdims=True) * 10**-0.8
    highest = _edge(above, peak)
    lowest = len(hz) - 1 - _edge(above[:, ::-1], len(hz) - 1 - peak)
    return [hz[peak], smooth @ hz / smooth.sum(axis=1), hz[highest] - hz[lowest], *energies]


def _edge(above, peak):
    """The first bin, from the peak on, that is followed by four bins below the threshold."""
    below = np.pad(~above, ((0, 0), (0, 4)), constant_values=True)
    ends = below[:, 1:-3] & below[:, 2:-2] & below[:, 3:-1] & below[:, 4:]
    return (ends & (np.arange(above.shape[1]) >= peak[:, None])).argmax(axis=1)
