"""Which files a simulated archive has, and what goes into each. Planning makes no audio."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
from numpy.random import Generator

from raywd.settings.simulation import SimulateSettings
from raywd.simulation.draws import bout, log_uniform
from raywd.simulation.scene import Site
from raywd.simulation.sites import BENCHMARK_SITES, easy_site, varied_site
from raywd.simulation.sperm_whales import Behaviour, Whales

# As SoundTrap, AMAR, icListen, PAMGuard, MARS and RTSys recorders name their files.
_NAMES = (
    "{serial}4160.{time:%y%m%d%H%M%S}.wav",
    "AMAR{serial}.1.{time:%Y%m%dT%H%M%S}Z.wav",
    "SBW{serial}_{time:%Y%m%d_%H%M%S}.wav",
    "PAM_{time:%Y%m%d_%H%M%S}_000.wav",
    "MARS_{time:%Y%m%d_%H%M%S}.wav",
    "channelA_{time:%Y-%m-%d_%H-%M-%S}.wav",
)
_FIRST_DAY = datetime(2024, 3, 1, tzinfo=UTC)
_BEHAVIOURS: dict[Behaviour, float] = {
    "usual": 0.42,
    "foraging": 0.3,
    "codas": 0.19,
    "rapid": 0.06,
    "slow": 0.03,
}
# Shares of the varied mix, with their shortest and longest lengths in seconds. Short files teach
# the most for their cost, and long ones keep false alarms down over a whole segment.
_LENGTHS = {(1, 3): 0.05, (3, 12): 0.77, (12, 40): 0.155, (40, 300): 0.025}


@dataclass(frozen=True, kw_only=True)
class PlannedFile:
    """`file` is relative to the archive."""

    file: str
    deployment: str
    start_utc: datetime
    duration_s: float
    site: Site
    whales: Whales | None
    seed: tuple[int, ...]


def plan_archive(settings: SimulateSettings) -> Iterator[PlannedFile]:
    for number in range(settings.deployments):
        rng = np.random.default_rng([settings.seed, number])
        deployment, site = f"site{number + 1:02}", easy_site(rng)
        if settings.mix == "hard":
            name, site = list(BENCHMARK_SITES.items())[number % len(BENCHMARK_SITES)]
            deployment += f"_{name}"
        serial = rng.integers(1_000, 10_000)
        first_utc = _FIRST_DAY + timedelta(days=int(rng.integers(200)))
        positive = rng.permutation(settings.files) < round(settings.present * settings.files)
        for index in range(settings.files):
            start_utc = first_utc + timedelta(seconds=index * settings.period_s)
            name = _NAMES[number % len(_NAMES)].format(serial=serial, time=start_utc)
            duration_s = settings.duration
            if settings.mix == "varied":
                site, duration_s = varied_site(rng), min(_length_s(rng), duration_s)
            yield PlannedFile(
                file=f"{deployment}/{name}",
                deployment=deployment,
                start_utc=start_utc,
                duration_s=duration_s,
                site=site,
                whales=_whales(rng, settings.mix, duration_s) if positive[index] else None,
                seed=(settings.seed, number, index + 1),
            )


def _length_s(rng: Generator) -> float:
    shortest_s, longest_s = rng.choice(list(_LENGTHS), p=list(_LENGTHS.values()))
    return round(float(log_uniform(rng, shortest_s, longest_s)), 2)


def _whales(rng: Generator, mix: str, duration_s: float) -> Whales:
    if mix == "easy":
        return Whales(snr_db=rng.uniform(18, 30), animals=int(rng.integers(1, 3)))
    behaviour = list(_BEHAVIOURS)[rng.choice(len(_BEHAVIOURS), p=list(_BEHAVIOURS.values()))]
    if behaviour == "slow" and duration_s < 12:
        behaviour = "usual"
    # Social sounds are quieter at the source, so they are mostly recorded from nearby.
    faintest_db, spread_db = (6, 34) if mix == "varied" else (2, 22)
    faintest_db += 0 if behaviour in ("usual", "foraging") else 6
    return Whales(
        snr_db=faintest_db + spread_db * rng.random() ** 1.3,
        span_s=bout(rng, duration_s, shortest_s=20 if behaviour == "slow" else 6),
        behaviour=behaviour,
        animals=int(rng.choice([1, 2, 3, 5, 8], p=[0.42, 0.24, 0.16, 0.12, 0.06])),
    )
