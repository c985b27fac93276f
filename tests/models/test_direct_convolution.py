import numpy as np
import pytest
from scipy.signal import lfilter

from raywd.models.direct_convolution import DirectConv


def random_floats(rng, *shape):
    return rng.normal(size=shape).astype(np.float32)


def filtered(inputs, weight, bias, stride):
    """A causal convolution is a sum of FIR filters, kept at every `stride` from the last step."""
    outputs = [
        sum(lfilter(taps[::-1], 1.0, row) for taps, row in zip(own, inputs, strict=True))
        for own in weight.astype(np.float64)
    ]
    return (np.array(outputs) + bias[:, None])[:, (inputs.shape[-1] - 1) % stride :: stride]


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("taps", [2, 3, 20, 256])
def test_equals_a_bank_of_filters_on_either_side_of_every_block_edge(stride, taps):
    rng = np.random.default_rng(taps)
    for steps in [1, 2, 19, 63, 64, 65, 128, 129, 255, 256, 257, 511, 512, 513, 1_301]:
        channels, outputs = rng.integers(1, 12, 2)
        weight, bias = random_floats(rng, outputs, channels, taps), random_floats(rng, outputs)
        inputs = random_floats(rng, 2, steps, channels).swapaxes(1, 2)
        expected = [filtered(each, weight, bias, stride) for each in inputs]
        np.testing.assert_allclose(DirectConv(weight, bias, stride)(inputs), expected, atol=1e-3)


@pytest.mark.parametrize("stride", [1, 2])
def test_a_step_that_is_not_a_number_spoils_only_the_outputs_that_see_it(stride):
    inputs = np.ones((1, 1, 700), np.float32)
    inputs[..., 200] = np.nan
    outputs = DirectConv(np.ones((1, 1, 20), np.float32), np.zeros(1, np.float32), stride)(inputs)
    ends = np.arange(700)[stride - 1 :: stride]
    np.testing.assert_array_equal(np.isnan(outputs[0, 0]), (ends >= 200) & (ends < 220))


def test_the_wrong_number_of_channels_is_refused():
    convolve = DirectConv(np.ones((1, 3, 2), np.float32), np.zeros(1, np.float32), 1)
    with pytest.raises(ValueError, match="2 channels, for a convolution of 3"):
        convolve(np.ones((1, 2, 10), np.float32))
