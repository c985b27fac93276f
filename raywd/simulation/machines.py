"""Sounds that people make. Many are as regular as a click train, or more so."""

import numpy as np

from raywd.simulation.draws import bout, drift, log_uniform, poisson, train
from raywd.simulation.propagation import arrive
from raywd.simulation.sea import Sea
from raywd.simulation.shapes import band_db, decay, ripple_db, taper, voiced


def ship(sea: Sea) -> None:
    """Broadband noise that throbs with the propeller, whose blades may also crackle."""
    rng = sea.rng
    blade_s = log_uniform(rng, 0.03, 0.45)
    blades = rng.integers(3, 6)
    turns = 2 * np.pi * (sea.clock_s / blade_s + 0.1 * drift(rng, sea.clock_s, every_s=1))
    throb_db = rng.uniform(0, 4) * np.sin(turns) + rng.uniform(0, 3) * np.sin(turns / blades)
    throb_db += rng.uniform(0, 3) * drift(rng, sea.clock_s, every_s=log_uniform(rng, 0.01, 0.2))
    passage_db = rng.uniform(0, 22) + 3 * drift(rng, sea.clock_s, every_s=log_uniform(rng, 1, 30))
    high_hz = log_uniform(rng, 500, 15_000)
    spectrum_db = band_db(sea.hz, 100, high_hz, rise=6, fall=rng.uniform(4, 12))
    sea.add_noise(spectrum_db + ripple_db(rng, sea.hz, 3), passage_db + throb_db)
    if rng.random() < 0.6:
        # Cavities collapse in a ragged cluster as each blade passes, or one blade each turn.
        beat_s = blade_s * (blades if rng.random() < 0.3 else 1)
        beats_s = train(rng, (0, sea.duration_s), interval_s=beat_s, jitter=0.01)
        times_s = np.repeat(beats_s, rng.poisson(log_uniform(rng, 1.5, 12), len(beats_s)))
        times_s += rng.normal(0, beat_s * rng.uniform(0.04, 0.25), len(times_s))
        snr_db = passage_db.mean() + rng.uniform(-12, 2) + rng.exponential(4, len(times_s))
        pops = decay(rng, 6, sea.samples(log_uniform(rng, 5e-5, 0.003)))
        pop_db = band_db(sea.hz, log_uniform(rng, 500, 8_000), 15_000, rise=6, fall=6)
        sea.add(sea.colour(pops, pop_db + ripple_db(rng, sea.hz, 3)), times_s, snr_db)


def echosounder(sea: Sea) -> None:
    """Short pings on a strict clock, from a sounder, a pinger or an acoustic release."""
    rng = sea.rng
    centre_hz = min(log_uniform(rng, 3_000, 30_000), 0.47 * sea.rate_hz)
    length = sea.samples(log_uniform(rng, 0.002, 0.06))
    sweep = rng.uniform(-0.15, 0.15) if rng.random() < 0.25 else 0
    pitch = np.minimum(centre_hz / sea.rate_hz * (1 + sweep * np.linspace(-1, 1, length)), 0.49)
    ping = voiced(pitch, harmonics=1, ramp=log_uniform(rng, 0.003, 0.3))
    skirt = log_uniform(rng, 7, 40)
    spectrum_db = band_db(sea.hz, 0.8 * centre_hz, 1.25 * centre_hz, rise=skirt, fall=skirt)
    times_s = train(
        rng, bout(rng, sea.duration_s, shortest_s=8), interval_s=log_uniform(rng, 0.2, 4)
    )
    snr_db = rng.uniform(5, 48) + rng.uniform(0, 2) * drift(rng, times_s, every_s=3)
    arrive(sea, ping, spectrum_db, times_s, snr_db, range_km=log_uniform(rng, 0.1, 4))


def sonar(sea: Sea) -> None:
    """Long tones and sweeps."""
    rng = sea.rng
    length = sea.samples(log_uniform(rng, 0.08, 1.5))
    start_hz = log_uniform(rng, 1_000, 0.3 * min(sea.rate_hz, 40_000))
    pitch = np.linspace(1, rng.uniform(0.75, 1.35), length) * start_hz / sea.rate_hz
    ping = voiced(pitch, harmonics=int(rng.integers(1, 4)), ramp=log_uniform(rng, 0.002, 0.1))
    times_s = train(rng, (0, sea.duration_s), interval_s=log_uniform(rng, 1.5, 25))
    spectrum_db = band_db(sea.hz, start_hz / 2, start_hz, rise=12, fall=18)
    arrive(sea, ping, spectrum_db, times_s, rng.uniform(10, 50), range_km=log_uniform(rng, 1, 10))


def airguns(sea: Sea) -> None:
    """Airguns, piling and seal bombs: a sudden, low blast that rumbles on."""
    rng = sea.rng
    blast = decay(rng, 2, sea.samples(log_uniform(rng, 0.015, 0.2)))
    blast[:, 0] += rng.uniform(0, 0.5)
    interval_s, jitter = log_uniform(rng, 1, 15), rng.choice([0.01, 0.4])
    times_s = train(rng, (0, sea.duration_s), interval_s=interval_s, jitter=jitter)
    spectrum_db = band_db(sea.hz, 30, log_uniform(rng, 100, 2_500), rise=6, fall=rng.uniform(6, 16))
    snr_db = rng.uniform(15, 55) + rng.normal(0, 1.5, len(times_s))
    arrive(sea, blast, spectrum_db, times_s, snr_db, range_km=log_uniform(rng, 0.5, 20))


def divers(sea: Sea) -> None:
    """Bursts of hiss, as from a regulator, a breaking wave or something rubbing."""
    rng = sea.rng
    for _ in range(rng.integers(1, 3)):
        length = sea.samples(log_uniform(rng, 0.05, 1.5))
        hiss = rng.standard_normal((2, length), np.float32)
        hiss *= taper(length, log_uniform(rng, 0.02, 0.5))
        low_hz = log_uniform(rng, 200, 8_000)
        spectrum_db = band_db(sea.hz, low_hz, low_hz * log_uniform(rng, 1.5, 20), rise=12, fall=9)
        times_s = poisson(rng, (0, sea.duration_s), per_s=log_uniform(rng, 0.1, 1), at_least=1)
        snr_db = rng.uniform(5, 35) + rng.normal(0, 4, len(times_s))
        sea.add(sea.colour(hiss, spectrum_db + ripple_db(rng, sea.hz, 4)), times_s, snr_db)
