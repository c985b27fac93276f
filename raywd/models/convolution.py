"""Causal convolution whose last output lines up with its last input.

With kernels as long as a TCN's, a CPU does best to convolve short blocks in the frequency domain,
where every step is a plain matrix product. The exception is scoring with AVX-512, which PyTorch's
matrix products do not use on every make of CPU. The results are the same to float32 precision.
"""

import math
from collections.abc import Callable
from functools import cache, cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from raywd.arrays import Floats

# Longer blocks waste less on overlap, but their transforms cost more for each step.
_HOP_PER_TAP = 1.6
_MIN_KERNEL = 10
# Below this many steps in a batch, the transforms cost more than they save.
_MIN_STEPS = 256
_HAS_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"


class CausalConv:
    """Maps (batch, channels, steps) to (batch, outputs, ceil(steps / stride)).

    It keeps its kernel's transform, so it must not outlive the weights that it was given.
    """

    def __init__(self, weight: Tensor, bias: Tensor, *, stride: int, dilation: int) -> None:
        self._weight, self._bias, self._stride, self._dilation = weight, bias, stride, dilation

    def __call__(self, inputs: Tensor) -> Tensor:
        batch, _, steps = inputs.shape
        kernel, stride, dilation = self._weight.shape[-1], self._stride, self._dilation
        if (
            inputs.is_cpu
            and dilation == 1
            and kernel >= _MIN_KERNEL
            and batch * steps >= _MIN_STEPS
        ):
            return self._overlap_save(inputs)
        # In a deep network, most taps would reach back to before the start and see only padding.
        taps = min(kernel, (steps - 1) // dilation + 1)
        padded = functional.pad(inputs, ((taps - 1) * dilation - (steps - 1) % stride, 0))
        return functional.conv1d(padded, self._weight[..., -taps:], self._bias, stride, 0, dilation)

    @cached_property
    def _response(self) -> Tensor:
        """For each frequency, the complex product with the kernel, as a real matrix."""
        outputs, _, kernel = self._weight.shape
        phases = functional.pad(self._weight, (-kernel % self._stride, 0)).unflatten(
            -1, (-1, self._stride)
        )
        response = torch.einsum("fabk,ockp->faobcp", self._matrices.product, phases)
        return response.reshape(len(response), 2 * outputs, -1)

    @cached_property
    def _matrices(self) -> "_Matrices":
        return _matrices(-(-self._weight.shape[-1] // self._stride))

    def _overlap_save(self, inputs: Tensor) -> Tensor:
        """A strided convolution is an unstrided one, of each phase of the input as a channel."""
        batch, _, steps = inputs.shape
        size, hop = self._matrices.inverse.shape
        stride, n_outputs = self._stride, -(-steps // self._stride)
        length = (size - hop + n_outputs + -n_outputs % hop) * stride
        padded = functional.pad(inputs, (length - steps, 0))
        phases = padded.unflatten(-1, (-1, stride)).permute(1, 3, 0, 2)
        spectra = self._matrices.forward @ phases.unfold(-1, size, hop).reshape(-1, size).T
        mixed = torch.bmm(self._response, spectra.view(size // 2, self._response.shape[-1], -1))
        signal = (mixed.view(size, -1).T @ self._matrices.inverse).view(len(self._bias), batch, -1)
        return signal[..., -n_outputs:].transpose(0, 1) + self._bias[:, None]


class FrozenConv(CausalConv):
    """For scoring, which needs no gradient and has a core for each segment."""

    def __call__(self, inputs: Tensor) -> Tensor:
        if _HAS_AVX512 and inputs.is_cpu and self._dilation == 1:
            return torch.from_numpy(self._direct(inputs.numpy()))
        return super().__call__(inputs)

    @cached_property
    def _direct(self) -> Callable[[Floats], Floats]:
        from raywd.models.direct_convolution import DirectConv  # Spares training numba's import.

        return DirectConv(self._weight.numpy(), self._bias.numpy(), self._stride)


class _Matrices(NamedTuple):
    """Real forms of a block's DFT, its inverse at the valid outputs, and a kernel's DFT."""

    forward: Tensor
    inverse: Tensor
    product: Tensor


@cache
@torch.inference_mode(False)
def _matrices(kernel: int) -> _Matrices:
    history = kernel + kernel % 2
    size = history + 2 * math.ceil(_HOP_PER_TAP * kernel / 2)
    # Frequencies half a bin up come in exact conjugate pairs, so half of them say everything.
    radians = 2 * torch.pi * (torch.arange(size // 2, dtype=torch.float64)[:, None] + 0.5) / size
    phase = radians * torch.arange(size)
    forward = torch.stack([phase.cos(), -phase.sin()], dim=1).reshape(size, size)
    inverse = forward[:, history:] * 2 / size
    delay = radians * torch.arange(kernel - 1, -1, -1)
    real, imaginary = delay.cos(), -delay.sin()
    product = torch.stack(
        [torch.stack([real, -imaginary], 1), torch.stack([imaginary, real], 1)], 1
    )
    return _Matrices(forward.float(), inverse.float().contiguous(), product.float())
