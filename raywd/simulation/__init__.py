"""Synthetic soundscapes with known truth. A recording depends on its seed and nothing else."""

from raywd.simulation.recorder import Recorder
from raywd.simulation.scene import Recording, Site, record
from raywd.simulation.sites import BENCHMARK_SITES, easy_site, varied_site
from raywd.simulation.sperm_whales import Whales

__all__ = [
    "BENCHMARK_SITES",
    "Recorder",
    "Recording",
    "Site",
    "Whales",
    "easy_site",
    "record",
    "varied_site",
]
