import json
import signal
from pathlib import Path

import pandas as pd
import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import metadata

import raywd
from raywd.settings.search import DEFAULT_GRID, TuneSettings, grid_trials
from raywd.workflows.documents import read_settings_file
from tests.support.processes import raywd_json, started, still_running
from tests.support.servers import wait_until

SETTINGS = TuneSettings(archive="a", out="b", labels="c", features="rms5")


def test_the_shipped_grid_is_table_7_and_the_default_is_part_of_it():
    table_7 = grid_trials(
        read_settings_file(Path(__file__).parents[2] / "jobs" / "table7.yaml"), SETTINGS
    )
    assert len(set(table_7)) == 8_000
    assert set(grid_trials({}, SETTINGS)) < set(grid_trials(DEFAULT_GRID, SETTINGS)) < set(table_7)


@pytest.mark.parametrize(
    "text, cause",
    [
        ("kernal: [10]", "cannot vary 'kernal'"),
        ("dropout: [0.1, 4]", "dropout"),
        ("kernel: []", "no values"),
        ("features: [rms2]", "rms2"),
        ("- 10", "key: value"),
        (
            "".join(
                f"{key}: {list(range(2, 24))}\n"
                for key in ("kernel", "levels", "channels", "batch_size")
            ),
            "limit",
        ),
    ],
)
def test_a_wrong_grid_is_refused_before_any_work(tmp_path, simulated, store, text, cause):
    (tmp_path / "grid.yaml").write_text(text)
    with pytest.raises(raywd.UsageError, match=cause):
        raywd.tune(simulated.archive, store, simulated.labels, grid=tmp_path / "grid.yaml")
    assert not store.exists()


def test_a_sweep_survives_divergence_and_ends_with_a_tested_model(
    simulated, store, small_network, caplog
):
    grid = {"learning_rate": [0.01, 1e30], "features": ["rms3", "contrast"]}
    options = small_network | {"grid": grid, "epochs": 4, "asha": False}
    result = raywd.tune(simulated.archive, store, simulated.labels, **options)
    assert "4 trials" in caplog.text and result.exit_code == 0
    board = pd.read_csv(Path(result.sweep, "leaderboard.csv"))
    assert (
        board[["outcome", "learning_rate"]].values.tolist()
        == [["finished", 0.01]] * 2 + [["diverged", 1e30]] * 2
    )
    assert board["validation_loss"][0] < board["validation_loss"][1]

    card = json.loads(Path(result.output, "model.json").read_text())
    assert card["features"] == board["features"][0]
    seen = card["training"]["examples"] + len(card["training"]["validation_labels"])
    assert seen + result.test.positives + result.test.negatives == 48 and result.test.positives > 2
    assert raywd.detect(simulated.archive, store, model="latest").model == result.output

    events = EventAccumulator(str(Path(result.sweep, "tensorboard", board["trial"][0]))).Reload()
    curve = [event.tensor_proto.float_val[0] for event in events.Tensors("validation_loss")]
    assert curve == pytest.approx(
        [epoch["validation_loss"] for epoch in card["training"]["history"]]
    )
    session = events.PluginTagToContent("hparams")[metadata.SESSION_START_INFO_TAG]
    assert (
        metadata.parse_session_start_info_plugin_data(session).hparams["learning_rate"].number_value
        == 0.01
    )

    again = raywd.tune(simulated.archive, store, simulated.labels, **options)
    assert (again.trials_run, again.output, again.test) == (0, result.output, result.test)


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_sweep_on_s3_repeats_no_finished_trial(tmp_path, simulated, bucket, stop):
    (tmp_path / "grid.yaml").write_text(
        "learning-rate: [1e-2, 1e-3, 1e-4, 1e-5, 1e-6]\nkernel: [3, 5]"
    )
    arguments = (
        "tune",
        simulated.archive,
        "--out",
        bucket / "store",
        "--labels",
        simulated.labels,
        "--grid",
        tmp_path / "grid.yaml",
        "--samples",
        7,
        "--levels",
        3,
        "--epochs",
        8,
    )

    def written(name):
        found = bucket.client.find(bucket / "store/state/sweeps", detail=True)
        return {
            key.split("/")[-2]: each["LastModified"]
            for key, each in found.items()
            if key.endswith(name)
        }

    with started(*arguments) as driver:
        wait_until(lambda: len(written("verdict.json")) >= 2, 300)
        children = driver.children(recursive=True)
        driver.send_signal(stop)
        _, errors = driver.communicate(timeout=120)
        wait_until(lambda: not still_running(children))
    assert driver.returncode in (130, -signal.SIGKILL)
    assert (
        "7 trials, drawn from 10" in errors
        and "http://127.0.0.1:" in errors
        and "tensorboard --logdir s3://" in errors
    )
    over = {trial: written("history.json")[trial] for trial in written("verdict.json")}
    result = raywd_json(*arguments)
    assert 0 < result["trials_run"] == 7 - len(over)
    assert over.items() <= written("history.json").items()
    assert (
        "stopped" in {row["outcome"] for row in result["leaderboard"]} and result["epochs"] < 7 * 8
    )
    assert len(written("checkpoint.safetensors")) == 1
