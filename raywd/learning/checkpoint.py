"""The state of training at the end of an epoch, in one file that appears atomically."""

import json
from dataclasses import dataclass, field
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from raywd.settings.training import LoopSettings
from raywd.storage import Location, MissingError
from raywd.store.layout import write_json

HISTORY = "history.json"
_STATE = "checkpoint.safetensors"

Tensors = dict[str, Tensor]


@dataclass
class Checkpoint:
    """`history` has one entry for each epoch so far, and `best` the weights of the best one."""

    weights: Tensors = field(default_factory=dict)
    best: Tensors = field(default_factory=dict)
    optimiser: dict[int, Tensors] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)

    @property
    def best_epoch(self) -> int:
        """Counted from 1."""
        return min(self.history, key=lambda epoch: epoch["validation_loss"])["epoch"]

    def is_finished(self, settings: LoopSettings) -> bool:
        done = len(self.history)
        stalled = done > 0 and done - self.best_epoch >= settings.patience
        return stalled or done >= settings.epochs

    @staticmethod
    def delete(folder: Location) -> None:
        """The history stays."""
        (folder / _STATE).delete()

    def save(self, folder: Location) -> None:
        groups = {"weights": self.weights, "best": self.best} | {
            str(parameter): state for parameter, state in self.optimiser.items()
        }
        tensors = {
            f"{group}/{name}": value for group in groups for name, value in groups[group].items()
        }
        history = bytearray(json.dumps(self.history).encode())
        tensors["history"] = torch.frombuffer(history, dtype=torch.uint8)
        (folder / _STATE).write(safetensors.torch.save(tensors))
        write_json(folder / HISTORY, self.history)  # For whoever watches.

    @classmethod
    def load(cls, folder: Location) -> "Checkpoint":
        """The saved state, or an empty one."""
        try:
            tensors = safetensors.torch.load((folder / _STATE).read())
        except MissingError:
            return cls()
        state = cls(history=json.loads(tensors.pop("history").numpy().tobytes()))
        for key, value in tensors.items():
            group, _, name = key.partition("/")
            if group.isdigit():
                state.optimiser.setdefault(int(group), {})[name] = value
            else:
                getattr(state, group)[name] = value
        return state
