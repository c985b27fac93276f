import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from raywd.cli.parser import build_parser
from raywd.settings.commands import COMMANDS
from tests.support import processes
from tests.support.audio import write
from tests.support.processes import raywd_cli, raywd_json


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit) as stop:
        build_parser().parse_args([*command.replace("clicks-", "clicks ").split(), "--help"])
    assert stop.value.code == 0 and "--json" in capsys.readouterr().out


@pytest.mark.parametrize(
    "arguments, advice",
    [
        ("detect a --out b --time-zone=UTC", "did you mean --timezone?"),
        ("detect a b --out c", "unexpected 'b'; see raywd detect --help"),
        ("extract --features rms5 a --out b", "put ARCHIVE first"),
        ("clicks train a --out b --epoch 2", "did you mean --epochs?"),
    ],
)
def test_a_slip_gets_the_commands_own_usage_and_advice(arguments, advice, capsys):
    with pytest.raises(SystemExit) as stop:
        build_parser().parse_args(arguments.split())
    message = capsys.readouterr().err
    assert stop.value.code == 2 and advice in message and "--out STORE" in message


def test_help_loads_no_heavy_library():
    script = Path(sys.executable).with_name("raywd")
    finished = subprocess.run(
        [sys.executable, "-X", "importtime", script, "--help"], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    assert "pydantic" in loaded and not loaded & {"numpy", "torch", "ray", "pyarrow"}


def test_json_is_one_object_and_progress_goes_to_stderr(archive, store):
    write(archive / "a.wav", seconds=3)
    (archive / "b.wav").touch()
    finished = raywd_cli("extract", archive, "--out", store, "--window", "2048", "--json")
    result = json.loads(finished.stdout)
    expected = {"files_done": 1, "files_skipped": 0, "files_failed": 1, "audio_s": 3}
    assert finished.returncode == 0 and expected.items() <= result.items()
    assert Path(result["output"]).parent == store / "features" and "3 s of 3 s" in finished.stderr
    tables = {table["table"]: table for table in raywd_json("status", store)["tables"]}
    assert tables["features"]["settings"]["window"] == 2048
    assert list(tables["features"]["failed"]) == [str(archive / "b.wav")]


def test_train_and_evaluate_print_their_figures(simulated, store):
    data = (simulated.archive, "--out", store)
    trained = raywd_json("train", *data, "--labels", simulated.labels, "--epochs", 1, "--levels", 2)
    detected = raywd_json("detect", *data, "--model", trained["output"])
    evaluated = raywd_json("evaluate", detected["output"], "--labels", simulated.labels)
    for result in (trained, evaluated):
        assert all(0 <= result[name] <= 1 for name in ("auc", "accuracy", "recall", "fpr"))


@pytest.mark.parametrize(
    "arguments, status, cause",
    [
        ("scan missing --out store", 2, "no such file"),
        ("scan archive --out archive", 2, "never writes"),
        ("scan archive --out archive/junk.wav", 2, "is a file"),
        ("scan ftp://host/x --out store", 2, "s3://"),
        ("extract archive --out store --segment 0", 2, "segment"),
        ("detect archive --out store --model archive", 2, "not a model"),
        ("status archive", 2, "not a raywd store"),
        ("run missing.yaml", 2, "missing.yaml"),
        ("extract archive --out store --quiet", 1, "junk.wav"),
    ],
)
def test_exit_status_and_a_message_without_a_traceback(
    archive, monkeypatch, arguments, status, cause
):
    (archive / "junk.wav").write_bytes(b"junk")
    monkeypatch.chdir(archive.parent)
    finished = raywd_cli(*arguments.split())
    assert finished.returncode == status and cause in finished.stdout + finished.stderr
    assert len(finished.stderr.splitlines()) <= 1


def test_a_reader_that_has_gone_causes_no_traceback(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    options = "--deployments", "1", "--files", "2", "--duration", "5", "--quiet"
    command = processes.command("simulate", tmp_path / "sea", *options)
    with open(writing, "wb") as stdout:
        finished = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)
    assert (finished.returncode, finished.stderr) == (0, "")


def test_a_dropped_connection_stays_an_error_rather_than_a_fatal_signal(tmp_path):
    options = "--deployments", "1", "--files", "2", "--duration", "5"
    script = (
        "import os; from raywd.cli.main import main; main();"
        "reading, writing = os.pipe(); os.close(reading); os.write(writing, b'.')"
    )
    command = [sys.executable, "-c", script, "simulate", tmp_path / "sea", *options]
    assert "BrokenPipeError" in subprocess.run(command, capture_output=True, text=True).stderr
