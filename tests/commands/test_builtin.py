"""The shipped model, on simulated audio with seeds that it never saw and on real recordings."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

import raywd
from raywd.models.finding import find_model
from raywd.settings.job import parse_job
from raywd.settings.training import LoopSettings, NetworkSettings, TrainSettings
from raywd.simulation import Whales, record
from raywd.workflows.documents import read_settings_file
from tests.support.audio import write
from tests.support.tables import rows

ROOT = Path(__file__).parents[2]


def test_it_is_small_and_is_what_the_committed_job_builds():
    _, model = find_model("builtin", store="")
    _, step = parse_job(read_settings_file(ROOT / "jobs" / "builtin.yaml"), {})
    settings = TrainSettings.check({"archive": "a", "labels": "b"} | step.options).suited_to(
        "contrast"
    )
    assert len(model.weights) < 5e6
    assert model.card.network == NetworkSettings.taken_from(settings)
    assert model.card.training["settings"] == LoopSettings.taken_from(settings).model_dump()


def test_twenty_seconds_of_clicks_are_found_and_placed_anywhere_in_four_minutes(archive, store):
    spans = {"end.wav": (220, 240), "middle.wav": (110, 130), "start.wav": (0, 20)}
    clicks = {}
    for seed, (name, span) in enumerate(spans.items()):
        recording = record(240, whales=Whales(snr_db=18, span_s=span), seed=(900, seed))
        write(archive / name, recording.audio, recording.rate_hz)
        clicks[name] = np.array(recording.clicks_s)
    for row in rows(raywd.detect(archive, store)).itertuples():
        assert row.present
        assert np.abs(clicks[row.name] - row.peak_offset_s).min() < 5
        step_ends = 240 - row.score_step_s * np.arange(len(row.score_over_time))[::-1]
        assert np.abs(clicks[row.name] - step_ends[row.score_over_time.argmax()]).min() < 5


def test_forty_decibels_of_gain_move_no_score(tmp_path, archive, store):
    source = raywd.simulate(
        tmp_path / "source", mix="hard", deployments=6, files=2, duration=10, seed=901
    )
    for path in Path(source.archive).rglob("*.wav"):
        audio, rate = soundfile.read(path)
        for name, gain in (("loud", 1), ("quiet", 0.01)):
            write(archive / name / path.name, audio * gain, rate, subtype="PCM_24")
    loud, quiet = rows(raywd.detect(archive, store))["score"].to_numpy().reshape(2, -1)
    assert np.abs(loud - quiet).max() < 0.02 and np.ptp(loud) > 0.5


def test_every_length_and_rate_is_scored_and_plain_noise_is_absent(archive, store):
    for rate in (16_000, 22_050, 44_100, 96_000, 384_000):
        for seconds in (1, 2.5, 20):
            write(archive / f"{rate}-{seconds}.wav", rate=rate, seconds=seconds, seed=rate)
    write(archive / "long.wav", rate=16_000, seconds=900)
    table = rows(raywd.detect(archive, store, segment=900))
    assert len(table) == 16 and table["score"].notna().all() and not table["present"].any()


def test_real_recordings(shared, store):
    detections = raywd.detect(shared / "recordings", store)
    result = raywd.evaluate(
        detections.output, shared / "annotations" / "recordings.csv", per_file=True
    )
    assert (result.positives, result.negatives) == (22, 101)
    assert result.auc >= 0.95 and result.recall >= 0.85 and result.fpr <= 0.05


def test_fine_tuning_starts_from_its_weights(simulated, store):
    arguments = (simulated.archive, store, simulated.labels)
    barely = raywd.train(*arguments, from_model="builtin", epochs=1, learning_rate=1e-9)
    before, after = (
        rows(raywd.detect(simulated.archive, store, model=each))["score"]
        for each in ("builtin", barely.output)
    )
    np.testing.assert_allclose(after, before, atol=1e-4)
    with pytest.raises(raywd.UsageError, match="cannot change"):
        raywd.train(*arguments, from_model="builtin", features="rms5")
