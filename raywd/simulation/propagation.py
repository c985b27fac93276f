"""From a source to the hydrophone: absorption, echoes and reverberation.

Whales and confusers take the same paths, so that no trait of a path gives the label away.
"""

import numpy as np

from raywd.arrays import Floats
from raywd.simulation.draws import Values, drift, log_uniform
from raywd.simulation.sea import Sea
from raywd.simulation.shapes import convolve, decay, ripple_db


def absorption_db_per_km(hz: Values) -> Values:
    """Thorp's formula for sea water."""
    khz2 = (hz / 1000) ** 2
    return 0.11 * khz2 / (1 + khz2) + 44 * khz2 / (4100 + khz2) + 2.75e-4 * khz2 + 0.003


def arrive(
    sea: Sea,
    waveforms: Floats,
    spectrum_db: Values,
    times_s: Values,
    snr_db: Values | float,
    *,
    range_km: float,
) -> None:
    """Add flat-spectrum `waveforms`, sent with `spectrum_db` from `range_km` away."""
    rng = sea.rng
    received_db = spectrum_db - range_km * absorption_db_per_km(sea.hz)
    received_db += ripple_db(rng, sea.hz, rng.uniform(0, 3))
    coloured = sea.colour(waveforms, received_db)
    sea.add(convolve(coloured, _near_paths(sea, len(waveforms), range_km)), times_s, snr_db)
    # The far surface and the sea bed return a smeared copy, whose delay drifts as the source moves.
    for _ in range(rng.choice(3, p=(0.5, 0.35, 0.15))):
        delay_s = log_uniform(rng, 0.02, 1.5) * (1 + 0.01 * drift(rng, times_s, every_s=10))
        smear = decay(rng, 1, sea.samples(log_uniform(rng, 0.0005, 0.03)))
        loss_db = rng.uniform(3, 28) + rng.normal(0, 2, len(times_s))
        sea.add(convolve(coloured[:2], smear), times_s + delay_s, snr_db - loss_db)


def _near_paths(sea: Sea, rows: int, range_km: float) -> Floats:
    """The direct path, mirror images in a nearby boundary, and a diffuse tail."""
    rng = sea.rng
    tail = decay(rng, rows, sea.samples(log_uniform(rng, 0.001, 0.04)))
    tail_db = min(sea.reverberation_db + 5 * np.log10(range_km) + rng.normal(0, 5), 12)
    delays = [sea.samples(log_uniform(rng, 0.0003, 0.03)) for _ in range(rng.integers(3))]
    paths = np.zeros((rows, max([tail.shape[1], *delays]) + 1), np.float32)
    paths[:, : tail.shape[1]] = tail * 10 ** (tail_db / 20)
    paths[:, 0] = 1
    for delay in delays:
        paths[:, delay] -= log_uniform(rng, 0.08, 0.9) * rng.uniform(0.6, 1.1, rows)
    return paths
