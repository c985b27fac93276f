"""Whale detection in hydrophone archives. Each command of the CLI is a function here."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from raywd.errors import RaywdError, UsageError

if TYPE_CHECKING:
    from raywd.commands.demo import demo
    from raywd.commands.detect import detect
    from raywd.commands.evaluate import evaluate
    from raywd.commands.extract import extract
    from raywd.commands.run import run
    from raywd.commands.scan import scan
    from raywd.commands.simulate import simulate
    from raywd.commands.status import status
    from raywd.commands.study import study
    from raywd.commands.train import train
    from raywd.commands.train_vae import train_vae
    from raywd.commands.tune import tune

__version__ = "0.1.0"
__all__ = [
    "RaywdError",
    "UsageError",
    "demo",
    "detect",
    "evaluate",
    "extract",
    "run",
    "scan",
    "simulate",
    "status",
    "study",
    "train",
    "train_vae",
    "tune",
]


def __getattr__(name: str) -> Any:
    """Import a command when it is first used, since torch and Ray take seconds to load."""
    if name not in __all__:
        raise AttributeError(f"module 'raywd' has no attribute '{name}'")
    return getattr(import_module(f"raywd.commands.{name}"), name)


def __dir__() -> list[str]:
    return __all__
