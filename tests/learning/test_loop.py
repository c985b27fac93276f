import pytest
import torch

import raywd
from raywd.learning.loop import fit
from raywd.settings.training import LoopSettings
from raywd.storage import locate
from tests.support.probes import Regression


def run(folder, objective=None, on_epoch=lambda figures: None, **settings):
    settings = LoopSettings(**{"epochs": 6, "learning_rate": 0.02, "batch_size": 4} | settings)
    objective = objective or Regression(dropout=0.2)
    return fit(objective, settings, locate(folder), device=torch.device("cpu"), on_epoch=on_epoch)


def test_it_learns_and_the_seed_decides_everything(tmp_path):
    before = torch.get_rng_state()
    first, again, other = run(tmp_path / "a"), run(tmp_path / "b"), run(tmp_path / "c", seed=1)
    assert first.history[-1]["loss"] < first.history[0]["loss"] / 4
    torch.testing.assert_close(first.weights, again.weights, atol=0, rtol=0)
    assert first.history != other.history
    assert torch.equal(torch.get_rng_state(), before), "the caller's generator is untouched"


def test_resumed_equals_uninterrupted(tmp_path):
    seen = []

    def interrupt(figures):
        seen.append(figures["epoch"])
        if figures["epoch"] in (2, 3):
            raise KeyboardInterrupt

    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            run(tmp_path / "a", on_epoch=interrupt)
    resumed, whole = run(tmp_path / "a", on_epoch=interrupt), run(tmp_path / "b")
    assert seen == [1, 2, 3, 4, 5, 6] and resumed.history == whole.history
    torch.testing.assert_close(
        [resumed.weights, resumed.best], [whole.weights, whole.best], atol=0, rtol=0
    )


def test_it_stops_early_and_keeps_the_best_epoch(tmp_path):
    worsening = Regression(tmp_path, validation_sign=-1)
    state = run(tmp_path / "a", worsening, epochs=50, patience=3)
    assert (len(state.history), state.best_epoch) == (4, 1)
    network = worsening.network()
    network.load_state_dict(state.best)
    loss = worsening.losses(network, worsening.load(worsening.validation_items(), None)).mean()
    assert loss.item() == pytest.approx(state.history[0]["validation_loss"])


def test_divergence_is_an_error(tmp_path):
    with pytest.raises(raywd.RaywdError, match="diverged"):
        run(tmp_path, learning_rate=1e30)
