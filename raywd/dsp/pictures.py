"""What the VAEs look at: waveforms, spectral profiles and spectrograms, each scaled to 0..1."""

from functools import cache

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from raywd.arrays import Floats

FFT_SIZE = 512
# About 1 to 20 kHz at 48 kHz.
BINS = slice(10, 210)
PROFILE_SMOOTHING = 8
IMAGE_SIZE = 128
# Keeps the logarithm finite, 100 dB under each picture's loudest point.
_FLOOR = 1e-10


def waveforms(windows: Floats) -> Floats:
    """Shape (windows, 1, samples)."""
    return _scaled(windows[:, None].copy())


def profiles(windows: Floats) -> Floats:
    """Shape (windows, 1, 200), in dB: the power in 512 samples, as a mean over 8 bins."""
    return _scaled(_decibels(_power(windows) @ _smoothing())[:, None])


def spectrograms(windows: Floats) -> Floats:
    """Shape (windows, 1, 128 frequencies, 128 frames), in dB, from 32,768 samples each."""
    # Half a frame of padding makes 128 frames that overlap by half.
    padded = np.pad(windows, ((0, 0), (FFT_SIZE // 4, FFT_SIZE // 4)), "reflect")
    frames = sliding_window_view(padded, FFT_SIZE, axis=1)[:, :: FFT_SIZE // 2]
    images = np.empty((len(windows), 1, IMAGE_SIZE, IMAGE_SIZE), np.float32)
    for image, own_frames in zip(images, frames, strict=True):
        np.matmul(_resizing(), _power(own_frames).T, out=image[0])
    return _scaled(_decibels(images))


def _power(frames: Floats) -> Floats:
    spectra = scipy.fft.rfft(frames * _hann())
    return spectra.real**2 + spectra.imag**2


def _decibels(power: Floats) -> Floats:
    power += _FLOOR * power.max(axis=_within(power), keepdims=True) + np.finfo(np.float32).tiny
    return np.log(power, out=power)  # Scaling takes away the factor that would make it dB.


def _scaled(values: Floats) -> Floats:
    values -= values.min(axis=_within(values), keepdims=True)
    values /= np.maximum(values.max(axis=_within(values), keepdims=True), np.finfo(np.float32).tiny)
    return values


def _within(values: Floats) -> tuple[int, ...]:
    return tuple(range(1, values.ndim))


@cache
def _hann() -> Floats:
    return np.hanning(FFT_SIZE + 1)[:-1].astype(np.float32)


@cache
def _smoothing() -> Floats:
    """Shape (all bins, kept bins)."""
    distance = np.arange(FFT_SIZE // 2 + 1)[:, None] - np.arange(BINS.start, BINS.stop)
    near = (distance >= -PROFILE_SMOOTHING // 2) & (distance < PROFILE_SMOOTHING // 2)
    return (near / PROFILE_SMOOTHING).astype(np.float32)


@cache
def _resizing() -> Floats:
    """Shape (pixels, all bins): how much of each bin lies in each pixel."""
    edges = np.linspace(BINS.start, BINS.stop, IMAGE_SIZE + 1)[:, None]
    return np.diff(np.clip(edges - np.arange(FFT_SIZE // 2 + 1), 0, 1), axis=0).astype(np.float32)
