"""Learning to name clicks to species, with the DOCC10 paper's augmentation and optimisers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from raywd.arrays import Floats, Indices
from raywd.learning.click_noise import training_noise
from raywd.learning.loop import Objective
from raywd.models.click_networks import DESIGNS, Design
from raywd.models.click_windows import cut_windows, normalised
from raywd.models.transfer import to_device
from raywd.settings.species import RecipeSettings

# An item that stands for no click, but for an example of the noise class.
NOISE = -1
_ADAM: dict[str, dict[str, Any]] = {
    "compact": {"decoupled_weight_decay": True},
    "baseline": {},
    "updimv2": {"betas": (0.8, 0.999), "eps": 1e-4},
}


class Batch(NamedTuple):
    """`targets` are each class's share of each input."""

    inputs: Tensor
    targets: Tensor


@dataclass
class NamingObjective(Objective[int, Batch]):
    """Items are clicks' numbers, which `read` takes. `labels` has each click's class number."""

    read: Callable[[Indices], Floats]
    labels: Indices
    n_classes: int
    recipe: RecipeSettings
    training: Indices
    validation: Indices

    @property
    def design(self) -> Design:
        return DESIGNS[self.recipe.network]

    @property
    def largest_gradient(self) -> float | None:
        """The paper clips nothing, and clipping would make its L2 term count for more."""
        return super().largest_gradient if self.recipe.network == "compact" else None

    def network(self) -> nn.Module:
        return self.design.network(self.n_classes)

    def optimiser(self, network: nn.Module) -> torch.optim.Optimizer:
        weights = [each for each in network.parameters() if each.ndim > 1]
        others = [each for each in network.parameters() if each.ndim <= 1]
        groups: list[dict[str, Any]] = [
            {"params": weights, "weight_decay": self.recipe.weight_decay},
            {"params": others},
        ]
        return torch.optim.Adam(groups, fused=True, **_ADAM[self.recipe.network])

    def batches(self, size: int, rng: np.random.Generator) -> list[list[int]]:
        n_noises = self.design.noise_class * len(self.training) // self.n_classes
        items = rng.permutation(np.append(self.training, np.full(n_noises, NOISE))).tolist()
        return [items[first : first + size] for first in range(0, len(items), size)]

    def validation_items(self) -> list[int]:
        return self.validation.tolist()

    def load(self, items: Sequence[int], rng: np.random.Generator | None) -> Batch:
        numbers, design = np.array(items), self.design
        is_click, varying = numbers != NOISE, rng if self.recipe.augment else None
        windows = np.zeros((len(numbers), design.window), np.float32)
        if is_click.any():
            windows[is_click] = cut_windows(
                self.read(numbers[is_click]), size=design.window, shift=design.shift, rng=varying
            )
        if rng and (varying or not is_click.all()):
            noise = training_noise(*windows.shape, rng)
            peaks = np.abs(windows).max(axis=1, keepdims=True)
            windows += noise * np.where(is_click[:, None], peaks if varying else 0, 1)
        classes = np.where(is_click, self.labels[numbers], self.n_classes)
        targets = np.eye(self.n_classes + design.noise_class, dtype=np.float32)[classes]
        inputs = normalised(windows)
        if rng and self.recipe.mixup:
            inputs, targets = mixed_up(inputs, targets, self.recipe.mixup, rng)
        return Batch(torch.from_numpy(inputs), torch.from_numpy(targets))

    def losses(self, network: nn.Module, batch: Batch) -> Tensor:
        logits, targets = network(batch.inputs).float(), batch.targets
        weights = self._training_weights if network.training else self._validation_weights
        weights = to_device(weights, targets.device)
        # Outside training the noise logit is dropped, as it is when clicks are classified.
        kept = slice(len(weights))
        return functional.cross_entropy(
            logits[:, kept], targets[:, kept], weights, reduction="none"
        )

    @cached_property
    def _training_weights(self) -> Tensor:
        weights = self._class_weights(self.training)
        return functional.pad(weights, (0, self.design.noise_class), value=1)

    @cached_property
    def _validation_weights(self) -> Tensor:
        return self._class_weights(self.validation)

    def _class_weights(self, items: Indices) -> Tensor:
        """Every class counts the same, however many clicks it has."""
        counts = np.bincount(self.labels[items], minlength=self.n_classes)
        return torch.tensor(len(items) / np.count_nonzero(counts) / np.maximum(counts, 1)).float()


def mixed_up(
    inputs: Floats, targets: Floats, alpha: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Each input blended with the one before it, and its target likewise."""
    own = rng.beta(alpha, alpha, (len(inputs), 1)).astype(np.float32)
    own = np.maximum(own, 1 - own)  # So that no click of the batch goes unheard.
    return (
        own * inputs + (1 - own) * np.roll(inputs, 1, axis=0),
        own * targets + (1 - own) * np.roll(targets, 1, axis=0),
    )
