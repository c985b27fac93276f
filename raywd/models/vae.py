"""The paper's variational autoencoders, and a compact encoder for spectrograms."""

import torch
from scipy.fft import next_fast_len
from torch import Tensor, nn

from raywd.dsp.pictures import BINS, IMAGE_SIZE
from raywd.settings.vae import VaeSettings

_KERNEL = 101
_WIDTHS_1D = (32, 32, 64)
_WIDTHS_RESNET = (64, 128, 256, 512)
# Wider log-variances would overflow in half precision, and say nothing more.
_LOG_VARIANCE_LIMIT = 15.0


class Vae(nn.Module):
    def __init__(self, shape: VaeSettings) -> None:
        super().__init__()
        if shape.input == "spectrogram":
            build = _resnet18 if shape.encoder == "resnet18" else _compact
            body, self.decoder = build(2 * shape.latent), _decoder_2d(shape.latent)
        else:
            length = shape.window if shape.input == "waveform" else BINS.stop - BINS.start
            body, self.decoder = (
                _encoder_1d(length, 2 * shape.latent),
                _decoder_1d(length, shape.latent),
            )
        self.encoder = body

    def embed(self, inputs: Tensor) -> Tensor:
        """Shape (batch, 2 * latent): the means, then the log-variances."""
        mean, log_variance = self.encoder(inputs).float().chunk(2, dim=1)
        return torch.cat([mean, log_variance.clamp(-_LOG_VARIANCE_LIMIT, _LOG_VARIANCE_LIMIT)], 1)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The reconstruction, and each input's KL divergence. Only training draws a sample."""
        mean, log_variance = self.embed(inputs).chunk(2, dim=1)
        code = mean + torch.randn_like(mean) * (log_variance / 2).exp() if self.training else mean
        divergence = (mean**2 + log_variance.exp() - log_variance - 1).sum(dim=1) / 2
        return self.decoder(code).float(), divergence


class _LongConv(nn.Conv1d):
    """A same-length convolution. At 101 taps, a CPU does it several times faster by FFT."""

    def __init__(self, n_inputs: int, n_outputs: int) -> None:
        super().__init__(n_inputs, n_outputs, _KERNEL, padding=_KERNEL // 2)

    def forward(self, inputs: Tensor) -> Tensor:
        if not inputs.is_cpu:
            return super().forward(inputs)
        assert self.bias is not None
        length, half = inputs.shape[-1], _KERNEL // 2
        size = next_fast_len(max(length + half, _KERNEL), real=True)
        spectra = torch.fft.rfft(inputs, size).permute(2, 0, 1).contiguous()
        response = torch.fft.rfft(self.weight.flip(-1), size).permute(2, 1, 0).contiguous()
        outputs = torch.fft.irfft(torch.bmm(spectra, response).permute(1, 2, 0), size)
        return outputs[..., half : half + length] + self.bias[:, None]


class _Residual(nn.Module):
    def __init__(self, n_inputs: int, width: int) -> None:
        super().__init__()
        stride = 1 if n_inputs == width else 2
        self.body = nn.Sequential(
            *_conv(n_inputs, width, 3, stride), nn.ReLU(True), *_conv(width, width, 3, 1)
        )
        self.skip = nn.Sequential(*(_conv(n_inputs, width, 1, stride) if stride > 1 else ()))

    def forward(self, inputs: Tensor) -> Tensor:
        return (self.body(inputs) + self.skip(inputs)).relu_()


def _conv(n_inputs: int, width: int, kernel: int, stride: int) -> list[nn.Module]:
    layer = nn.Conv2d(n_inputs, width, kernel, stride, kernel // 2, bias=False)
    return [layer, nn.BatchNorm2d(width)]


def _resnet18(n_outputs: int) -> nn.Sequential:
    """As the paper's authors built it: a 5 x 5 stem, and no max-pool."""
    layers, n_inputs = [*_conv(1, _WIDTHS_RESNET[0], 5, 2), nn.ReLU(True)], _WIDTHS_RESNET[0]
    for width in _WIDTHS_RESNET:
        layers += [_Residual(n_inputs, width), _Residual(width, width)]
        n_inputs = width
    return nn.Sequential(
        *layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(n_inputs, n_outputs)
    )


def _compact(n_outputs: int) -> nn.Sequential:
    """A click is wide in frequency and brief, so the first layer pools bands and keeps time."""
    layers: list[nn.Module] = [
        nn.Conv2d(1, 16, (8, 3), (8, 1), (0, 1), bias=False),
        nn.BatchNorm2d(16),
        nn.ReLU(True),
    ]
    for n_inputs, width in ((16, 32), (32, 64), (64, 64)):
        layers += [*_conv(n_inputs, width, 3, 2), nn.ReLU(True)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(64 * 2 * 16, n_outputs))


def _decoder_2d(latent: int) -> nn.Sequential:
    """Both encoders share this light decoder, which embedding never runs."""
    layers: list[nn.Module] = [
        nn.Linear(latent, 64 * 4 * 16),
        nn.ReLU(),
        nn.Unflatten(1, (64, 4, 16)),
    ]
    for n_inputs, width in ((64, 32), (32, 16)):
        layers += [nn.ConvTranspose2d(n_inputs, width, 4, 2, 1), nn.BatchNorm2d(width), nn.ReLU()]
    rows = IMAGE_SIZE // 16
    return nn.Sequential(
        *layers, nn.ConvTranspose2d(16, 1, (rows, 4), (rows, 2), (0, 1)), nn.Sigmoid()
    )


def _encoder_1d(length: int, n_outputs: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for n_inputs, width in zip((1, *_WIDTHS_1D), _WIDTHS_1D, strict=False):
        layers += [
            _LongConv(n_inputs, width),
            nn.BatchNorm1d(width),
            nn.ReLU(True),
            nn.MaxPool1d(2),
        ]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(_WIDTHS_1D[-1] * length // 8, n_outputs))


def _decoder_1d(length: int, latent: int) -> nn.Sequential:
    widths = _WIDTHS_1D[::-1]
    layers = [nn.Linear(latent, widths[0] * length // 8), nn.Unflatten(1, (widths[0], length // 8))]
    for n_inputs, width in zip(widths, (*widths[1:], 1), strict=True):
        layers += [
            nn.BatchNorm1d(n_inputs),
            nn.ReLU(),
            nn.Upsample(scale_factor=2),
            _LongConv(n_inputs, width),
        ]
    return nn.Sequential(*layers, nn.Sigmoid())
