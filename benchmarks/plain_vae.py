"""The straightforward VAE pipeline: the benchmarks' baseline and the tests' oracle."""

import copy
import math

import numpy as np
import torch
from scipy import ndimage, signal
from torch import nn


def impulses(w, alpha_n1=1e-5, alpha_n2=1e-6, alpha_s=0.01, threshold=6):
    """Algorithm 1, line by line."""
    w = [float(sample) for sample in w]
    level, noise, detection, found = abs(w[0]), float(np.median(np.abs(w))), False, []
    for i in range(256, len(w)):
        alpha_n = alpha_n1 if detection else alpha_n2
        noise = alpha_n * abs(w[i]) + (1 - alpha_n) * noise
        level = alpha_s * abs(w[i]) + (1 - alpha_s) * level
        above = 20 * math.log10(level) - 20 * math.log10(noise) > threshold
        if above and not detection:
            found.append([i, len(w) - 1])
        elif detection and not above:
            found[-1][1] = i - 1
        detection = above
    return found


def picture(window, kind):
    """One window of preprocessed audio, as a VAE sees it."""
    if kind == "spectrogram":
        padded = np.pad(window, 128, "reflect")
        power = signal.spectrogram(padded, window="hann", nperseg=512, noverlap=256, detrend=False)[
            2
        ]
        # 200 bins into 128 rows, by area: 16 slivers of each bin, and 25 slivers to a row.
        window = 10 * np.log10(power[10:210].repeat(16, axis=0).reshape(128, 25, -1).mean(axis=1))
    elif kind == "profile":
        power = (
            np.abs(np.fft.rfft(window * signal.get_window("hann", 512).astype(window.dtype))) ** 2
        )
        window = 10 * np.log10(ndimage.uniform_filter1d(power, 8)[10:210])
    return (window - window.min()) / (window.max() - window.min())


def eager_encoder(vae):
    """The VAE's encoder with stock convolutions, and its batch norms still in place."""
    encoder = copy.deepcopy(vae.encoder).eval()
    for layer in encoder.modules():
        if isinstance(layer, nn.Conv1d):
            layer.__class__ = nn.Conv1d
    return encoder


@torch.inference_mode()
def embeddings(audio, encoder, kind, samples):
    """float32, one whole window at a time."""
    windows = audio[: len(audio) // samples * samples].reshape(-1, samples)
    inputs = (torch.from_numpy(picture(window, kind)).float()[None, None] for window in windows)
    return torch.cat([encoder(each) for each in inputs]).numpy().T
