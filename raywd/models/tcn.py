"""The temporal convolutional network of the paper's Table 6, in strided form.

The dense network's last output needs block l only at every 2^l-th step. So each block here is an
undilated convolution followed by a stride-2 one, both aligned to the end, and the same weights
give the same output for a seventh of the work.

Batches are padded on the left, and padding is masked after every convolution: a segment's score
does not depend on what shares its batch.
"""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from raywd.arrays import Floats
from raywd.models.convolution import CausalConv, FrozenConv
from raywd.settings.training import NetworkSettings

# The pooled read-out stops striding at about one output in this many seconds.
POOLING_STEP_S = 3.0


class Tcn(nn.Module):
    """Maps standardised features to the log-odds that the target is present."""

    def __init__(self, n_inputs: int, step_s: float, settings: NetworkSettings) -> None:
        super().__init__()
        self.readout = settings.readout
        n_strided = settings.levels
        if self.readout == "pooled":
            n_strided = min(n_strided, max(0, round(math.log2(POOLING_STEP_S / step_s))))
        self.stride = 2**n_strided
        self.output_step_s = step_s * self.stride
        self.blocks = nn.ModuleList(
            _Block(
                settings.channels if level else n_inputs,
                settings,
                stride=2 if level < n_strided else 1,
                dilation=2 ** max(0, level - n_strided),
            )
            for level in range(settings.levels)
        )
        self.classifier = nn.Linear(settings.channels, 2)

    def freeze(self) -> None:
        """Fix the weights, so that scoring prepares them once. There is no training after this."""
        self.eval().requires_grad_(False)
        for block in cast(Sequence[_Block], self.blocks):
            block.frozen = block.convolutions(FrozenConv)

    def forward(self, features: Tensor, lengths: Tensor) -> Tensor:
        """Log-odds of shape (batch,) from left-padded features of (batch, channels, steps)."""
        return self.pool(*self.over_time(features, lengths))

    def over_time(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Log-odds every `output_step_s`, ending at the last step, and how many are not padding."""
        # Asking a GPU whether anything is padded would stall it for longer than masking takes.
        padded = not lengths.is_cpu or bool((lengths < features.shape[-1]).any())
        real = _is_real(features, lengths)[:, None] if padded else None
        hidden = _mask(features, real)
        for block in self.blocks:
            hidden, real = block(hidden, real)
        logits = self.classifier(hidden.transpose(1, 2)).float()
        return logits[..., 1] - logits[..., 0], (lengths + self.stride - 1) // self.stride

    def pool(self, log_odds: Tensor, lengths: Tensor) -> Tensor:
        """One figure for each segment from its log-odds over time."""
        if self.readout == "last":
            return log_odds[:, -1]
        # A soft maximum: a short bout decides a long segment, yet every step has a gradient.
        weights = log_odds.masked_fill(~_is_real(log_odds, lengths), -torch.inf).softmax(dim=-1)
        return (weights * log_odds).sum(dim=-1)


def pad_batch(sequences: Sequence[Floats]) -> tuple[Tensor, Tensor]:
    """Stack (channels, steps) arrays into a left-padded batch, and give their lengths."""
    lengths = [sequence.shape[-1] for sequence in sequences]
    batch = np.zeros((len(sequences), len(sequences[0]), max(lengths)), np.float32)
    for row, sequence in zip(batch, sequences, strict=True):
        row[:, -sequence.shape[-1] :] = sequence
    return torch.from_numpy(batch), torch.tensor(lengths)


class _Block(nn.Module):
    def __init__(
        self, n_inputs: int, settings: NetworkSettings, *, stride: int, dilation: int
    ) -> None:
        super().__init__()
        self.stride, self.dilation = stride, dilation
        width = settings.channels
        self.first = weight_norm(nn.Conv1d(n_inputs, width, settings.kernel))
        self.second = weight_norm(nn.Conv1d(width, width, settings.kernel))
        self.skip = nn.Conv1d(n_inputs, width, 1) if n_inputs != width else nn.Identity()
        self.dropout = nn.Dropout(settings.dropout)
        self.frozen: tuple[CausalConv, CausalConv] | None = None

    def convolutions(self, kind: type[CausalConv]) -> tuple[CausalConv, CausalConv]:
        assert self.first.bias is not None and self.second.bias is not None
        return (
            kind(self.first.weight, self.first.bias, stride=1, dilation=self.dilation),
            kind(self.second.weight, self.second.bias, stride=self.stride, dilation=self.dilation),
        )

    def forward(self, inputs: Tensor, real: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """`real` marks the steps that are not padding, of the inputs and then of the outputs."""
        first, second = self.frozen or self.convolutions(CausalConv)
        hidden = _mask(self.dropout(first(inputs).relu_()), real)
        hidden = self.dropout(second(hidden).relu_())
        kept = slice((inputs.shape[-1] - 1) % self.stride, None, self.stride)
        real = None if real is None else real[..., kept]
        return _mask((hidden + self.skip(inputs[..., kept])).relu_(), real), real


def _is_real(values: Tensor, lengths: Tensor) -> Tensor:
    steps_to_end = torch.arange(values.shape[-1], 0, -1, device=values.device)
    return steps_to_end <= lengths[:, None]


def _mask(values: Tensor, real: Tensor | None) -> Tensor:
    return values if real is None else values * real
