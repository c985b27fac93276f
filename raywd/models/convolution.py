"""Causal convolution whose last output lines up with its last input.

With kernels as long as a TCN's, a CPU does best to convolve short blocks in the frequency domain,
where every step is a plain matrix product. The result is the same to float32 precision.
"""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

_MIN_HOP = 36
_MIN_KERNEL = 10
# Below this many steps in a batch, transforming the kernel costs more than it saves.
_MIN_STEPS = 2048


def causal_conv(
    inputs: Tensor, weight: Tensor, bias: Tensor, *, stride: int = 1, dilation: int = 1
) -> Tensor:
    """Convolve (batch, channels, steps) into (batch, outputs, ceil(steps / stride))."""
    batch, _, steps = inputs.shape
    kernel = weight.shape[-1]
    if inputs.is_cpu and dilation == 1 and kernel >= _MIN_KERNEL and batch * steps >= _MIN_STEPS:
        return _overlap_save(inputs, weight, stride) + bias[:, None]
    # In a deep network, most taps would reach back to before the start and see only padding.
    taps = min(kernel, (steps - 1) // dilation + 1)
    padded = functional.pad(inputs, ((taps - 1) * dilation - (steps - 1) % stride, 0))
    return functional.conv1d(padded, weight[..., -taps:], bias, stride=stride, dilation=dilation)


def _overlap_save(inputs: Tensor, weight: Tensor, stride: int) -> Tensor:
    batch, channels, steps = inputs.shape
    outputs, _, kernel = weight.shape
    forward, inverse, kernel_transform, hop = _transforms(kernel, stride)
    size = len(forward)
    history = size - hop

    # One extra hop of zeros leads each row, so all rows can be cut into blocks as one signal.
    padded = functional.pad(inputs.transpose(0, 1), (hop + -steps % hop, 0))
    hops = functional.pad(padded.reshape(-1, hop), (0, 0, 1, 0))
    spectra = torch.addmm(
        forward[:, history:] @ hops[1:].T, forward[:, :history], hops[:-1, -history:].T
    )
    response = torch.einsum("fabk,ock->faobc", kernel_transform, weight)
    mixed = torch.bmm(
        response.reshape(size // 2, 2 * outputs, 2 * channels),
        spectra.view(size // 2, 2 * channels, -1),
    )
    signal = (mixed.view(size, -1).T @ inverse).view(outputs, batch, -1)
    return signal[..., (-steps) // stride :].transpose(0, 1)


@cache
@torch.inference_mode(False)
def _transforms(kernel: int, stride: int) -> tuple[Tensor, Tensor, Tensor, int]:
    """Real matrices for a block's DFT, its inverse at the wanted outputs, and a kernel's DFT."""
    history = kernel + kernel % 2
    hop = max(_MIN_HOP, history)
    size = history + hop
    # Frequencies half a bin up come in exact conjugate pairs, so half of them say everything.
    radians = 2 * torch.pi * (torch.arange(size // 2, dtype=torch.float64)[:, None] + 0.5) / size
    phase = radians * torch.arange(size)
    forward = torch.stack([phase.cos(), -phase.sin()], dim=1).reshape(size, size)
    inverse = forward[:, history + stride - 1 :: stride] * 2 / size
    delay = radians * torch.arange(kernel - 1, -1, -1)
    real, imaginary = delay.cos(), -delay.sin()
    product = torch.stack(
        [torch.stack([real, -imaginary], 1), torch.stack([imaginary, real], 1)], 1
    )
    return forward.float(), inverse.float().contiguous(), product.float(), hop
