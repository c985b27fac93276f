"""Held-out clips beside a VAE's reconstructions of them."""

import numpy as np
from matplotlib.figure import Figure

from raywd.arrays import Floats
from raywd.results.pictures import png

_SHOWN = 8


def draw_reconstructions(inputs: Floats, outputs: Floats, kind: str) -> bytes:
    """Clips are chosen evenly from the plainest to the one least like the others."""
    oddness = np.square(inputs - inputs.mean(axis=0)).reshape(len(inputs), -1).mean(axis=1)
    chosen = np.argsort(oddness)[np.unique(np.linspace(0, len(inputs) - 1, _SHOWN).astype(int))]
    figure = Figure((1.7 * _SHOWN, 4), layout="constrained")
    panels = figure.subplots(2, len(chosen), squeeze=False)
    for row, values, title in zip(
        panels, (inputs, outputs), ("input", "reconstruction"), strict=True
    ):
        row[0].set_ylabel(title)
        for panel, picture in zip(row, values[chosen, 0], strict=True):
            if picture.ndim == 2:
                panel.imshow(picture, origin="lower", vmin=0, vmax=1, aspect="auto")
            else:
                panel.plot(picture, linewidth=0.6)
                panel.set_ylim(-0.02, 1.02)
            panel.set(xticks=[], yticks=[])
    axes = {"spectrogram": "0.68 s across, 1 to 20 kHz up", "profile": "1 to 20 kHz across"}
    figure.suptitle(f"Held-out {kind}s ({axes.get(kind, 'time across')}), each scaled to 0..1")
    return png(figure)
