import pytest
import torch

from benchmarks.plain_tcn import DenseTcn
from raywd.models import convolution
from raywd.models.tcn import Tcn, pad_batch
from raywd.settings.training import NetworkSettings

STEP_S = 512 / 48_000


def network(n_inputs=5, step_s=STEP_S, **settings):
    torch.manual_seed(0)
    return Tcn(n_inputs, step_s, NetworkSettings(**settings)).eval()


def dense_twin(tcn, **shape):
    dense = DenseTcn(5, **shape).eval()
    dense.load_state_dict(tcn.state_dict())
    return dense


@pytest.mark.parametrize("n_inputs", [1, 3, 5, 7, 64])
@pytest.mark.parametrize("readout", ["last", "pooled"])
def test_parameter_count_matches_table_6(n_inputs, readout):
    parameters = network(n_inputs, readout=readout).named_parameters()
    counted = sum(each.numel() for name, each in parameters if not name.endswith("original0"))
    assert counted == 525 * n_inputs + 187_977  # Weight-norm gains aside.


@pytest.mark.parametrize("steps", [1, 2, 93, 703, 2812, 10_001])
@pytest.mark.parametrize(
    "shape", [{}, {"levels": 4, "kernel": 15, "channels": 8}, {"levels": 3, "kernel": 45}]
)
def test_strided_equals_dense_in_output_and_gradients(steps, shape):
    tcn = network(readout="last", **shape)
    # In float32, rounding flips one of its ReLUs on some CPUs, which moves a gradient.
    dense = dense_twin(tcn, **shape).double()
    features = torch.randn(2, 5, steps)
    actual = tcn(features, torch.tensor([steps, steps]))
    expected = dense(features.double()).diff()[:, 0].float()
    torch.testing.assert_close(actual, expected, atol=1e-5, rtol=1e-5)
    actual.sum().backward()
    expected.sum().backward()
    for left, right in zip(tcn.parameters(), dense.parameters(), strict=True):
        torch.testing.assert_close(left.grad, right.grad.float(), atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("window, stride", [(512, 256), (2048, 64)])
def test_scores_over_time_are_the_dense_networks_at_every_few_seconds(window, stride):
    tcn = network(step_s=window / 48_000)
    features = torch.randn(1, 5, 3_000)
    log_odds, lengths = tcn.over_time(features, torch.tensor([3_000]))
    expected = dense_twin(tcn).over_time(features).diff()[..., 0].flip(1)[:, ::stride].flip(1)
    torch.testing.assert_close(log_odds, expected, atol=1e-5, rtol=1e-5)
    assert lengths.item() == log_odds.shape[1]
    assert tcn.output_step_s == pytest.approx(2.73, abs=0.01)


@pytest.mark.parametrize("settings", [{"readout": "last"}, {}, {"levels": 12}])
def test_a_segment_scores_the_same_alone_and_in_a_batch(settings):
    tcn = network(**settings)
    sequences = [3 * torch.randn(5, steps).numpy() for steps in (1, 94, 1_500, 2_811, 2_812)]
    batch, lengths = pad_batch(sequences)
    batch[0, :, :-1] = 1e3  # Whatever stands in the padding.
    alone = torch.cat([tcn(*pad_batch([sequence])) for sequence in sequences])
    torch.testing.assert_close(tcn(batch, lengths), alone, atol=1e-5, rtol=1e-5)
    assert alone.std() > 1e-3


@pytest.mark.parametrize("readout, sees_the_start", [("last", False), ("pooled", True)])
def test_only_the_pooled_readout_sees_all_of_four_minutes(readout, sees_the_start):
    features = torch.randn(1, 5, 22_500, requires_grad=True)
    network(readout=readout)(features, torch.tensor([22_500])).backward()
    influence = features.grad.abs()
    assert bool(influence[..., :10_000].max() > 1e-6 * influence.max()) == sees_the_start


@pytest.mark.parametrize("has_avx512", [False, True])
@pytest.mark.parametrize("steps", [1, 1_024, 2_047, 10_001])
@pytest.mark.parametrize("shape", [{}, {"levels": 4, "kernel": 15, "channels": 8}])
def test_scoring_equals_dense_on_either_kind_of_cpu(monkeypatch, has_avx512, steps, shape):
    monkeypatch.setattr(convolution, "_HAS_AVX512", has_avx512)
    tcn, features = network(readout="last", **shape), torch.randn(2, 5, steps)
    dense = dense_twin(tcn, **shape)
    tcn.freeze()
    with torch.inference_mode():
        cut = steps // 3
        actual = tcn(features, torch.tensor([steps, steps - cut]))
        expected = torch.cat([dense(features[:1]), dense(features[1:, :, cut:])]).diff()[:, 0]
    torch.testing.assert_close(actual, expected, atol=1e-5, rtol=1e-5)


def test_freezing_changes_no_score():
    tcn, batch = network(), pad_batch([torch.randn(5, 5_000).numpy()])
    expected = tcn(*batch)
    tcn.freeze()
    torch.testing.assert_close([tcn(*batch), tcn(*batch)], [expected, expected])
