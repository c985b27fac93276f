"""A TCN with its scaler: from a segment's features, as stored, to a score."""

from functools import lru_cache
from typing import NamedTuple

import safetensors.torch
import torch
from torch import Tensor, nn

from raywd.arrays import Floats
from raywd.models.tcn import Tcn, pad_batch
from raywd.settings.training import NetworkSettings


class Score(NamedTuple):
    """Scores are from 0 to 1. `over_time` has one every `step_s`, the last at the segment's end."""

    value: float
    over_time: Floats
    step_s: float


class Detector(nn.Module):
    centre: Tensor
    scale: Tensor

    def __init__(self, n_channels: int, step_s: float, network: NetworkSettings) -> None:
        super().__init__()
        self.tcn = Tcn(n_channels, step_s, network)
        self.register_buffer("centre", torch.zeros(n_channels))
        self.register_buffer("scale", torch.ones(n_channels))

    def forward(self, features: Tensor, lengths: Tensor) -> Tensor:
        """Log-odds for a left-padded batch."""
        return self.tcn(self._standardised(features), lengths)

    @torch.inference_mode()
    def score(self, features: Floats) -> Score:
        batch, lengths = (each.to(self.centre.device) for each in pad_batch([features]))
        log_odds, lengths = self.tcn.over_time(self._standardised(batch), lengths)
        # In float32, every confident score would round to the same 1.
        value = self.tcn.pool(log_odds, lengths).double().sigmoid().item()
        return Score(value, log_odds[0].sigmoid().cpu().numpy(), self.tcn.output_step_s)

    def _standardised(self, features: Tensor) -> Tensor:
        return (features - self.centre[:, None]) / self.scale[:, None]


@lru_cache(1)
def ready_to_score(weights: bytes, step_s: float, network: NetworkSettings) -> Detector:
    """A worker builds it once for all its tasks."""
    tensors = safetensors.torch.load(weights)
    detector = Detector(len(tensors["centre"]), step_s, network).eval()
    detector.load_state_dict(tensors)
    detector.tcn.freeze()
    return detector
