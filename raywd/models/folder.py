"""A model: one self-contained folder of safetensors weights and a JSON card. No pickles.

The card is written last, so a folder that has one is whole. Reading a model needs no torch.
"""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from raywd.errors import UsageError
from raywd.fingerprint import fingerprint
from raywd.settings.archive import FeatureName, Window
from raywd.settings.base import Settings
from raywd.settings.training import NetworkSettings
from raywd.storage import Location, MissingError

FORMAT = 1
CARD = "model.json"
WEIGHTS = "weights.safetensors"


class Card(Settings):
    """`features` and `window` fix the preprocessing too. The scaler is among the weights."""

    format: int = FORMAT
    features: FeatureName
    window: Window
    segment_s: float
    network: NetworkSettings
    threshold: float
    weights_sha256: str
    validation: dict[str, Any]
    training: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Model:
    card: Card
    weights: bytes

    @cached_property
    def fingerprint(self) -> str:
        """Covers all that decides a score, and not where the folder lies."""
        return fingerprint(
            self.card.model_dump(include={"features", "window", "network", "weights_sha256"})
        )

    def save(self, folder: Location) -> None:
        (folder / WEIGHTS).write(self.weights)
        (folder / CARD).write(self.card.model_dump_json(indent=2).encode() + b"\n")

    @classmethod
    def load(cls, folder: Location) -> "Model":
        card = read_card(folder)
        weights = (folder / WEIGHTS).read()
        if hashlib.sha256(weights).hexdigest() != card.weights_sha256:
            raise UsageError(f"{folder / WEIGHTS} is damaged, or belongs to another model")
        return cls(card, weights)


def read_card(folder: Location) -> Card:
    try:
        values = json.loads((folder / CARD).read())
        if values["format"] > FORMAT:
            raise UsageError(f"{folder} has model format {values['format']}: upgrade raywd")
        return Card.model_validate(values)
    except MissingError:
        raise UsageError(f"{folder} is not a model folder: it has no {CARD}") from None
    except (ValueError, LookupError, TypeError) as error:
        raise UsageError(f"{folder / CARD} is damaged: {' '.join(str(error).split())}") from None
