"""The level that a band returns to between sounds. It scales exactly with the input."""

import numpy as np

from raywd.arrays import Floats


def running_background(energy: Floats, *, block: int) -> Floats:
    """The lower quartile of each row, in blocks of about `block` steps joined by straight lines.

    A quartile stays in the gaps of a click train that fills most of the time.
    """
    steps = energy.shape[1]
    block = min(block, steps)
    starts = np.linspace(0, steps - block, -(-steps // block)).astype(int)
    quartiles = np.sort(energy[:, starts[:, None] + np.arange(block)])[..., block // 4]
    centres = starts + (block - 1) / 2
    return np.array([np.interp(np.arange(steps), centres, row) for row in quartiles], np.float32)
