"""Settings of the simulator."""

import math
from typing import Literal, Self

from pydantic import Field, model_validator

from raywd.settings.base import PathText, Settings


class SimulateSettings(Settings):
    """A simulated archive. The same values always give the same audio."""

    out: PathText = Field(description="A new or empty folder, or an s3:// prefix.")
    mix: Literal["easy", "varied", "hard"] = Field(
        "easy",
        description="easy: loud, regular clicks. varied: a new recorder, place and length for "
        "each file, for training. hard: faint whales at six unlike sites, for benchmarks.",
    )
    deployments: int = Field(2, ge=1, description="Number of deployments.")
    files: int = Field(20, ge=1, description="Files in each deployment.")
    duration: float = Field(
        30.0, ge=1, le=3600, description="Seconds in each file; in the varied mix, the most."
    )
    period: int | None = Field(
        None,
        ge=1,
        le=86_400,
        description="Seconds from one file's start to the next. By default, whole half hours.",
    )
    present: float = Field(0.5, ge=0, le=1, description="Share of files with sperm whales.")
    seed: int = Field(0, ge=0, description="Seed of everything that is drawn.")
    workers: int | None = Field(
        None, ge=1, description="Files made at once. By default, one for each core."
    )

    @property
    def period_s(self) -> int:
        return self.period or 1800 * math.ceil(self.duration / 1800)

    @model_validator(mode="after")
    def _files_do_not_overlap(self) -> Self:
        if self.period_s < self.duration:
            raise ValueError(
                f"period ({self.period} s) is less than duration ({self.duration:g} s)"
            )
        return self
