"""Real processes, killed and starved. After each fault, the table equals a clean run's."""

import ipaddress
import json
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import raywd
from raywd.store import lease
from tests.support.audio import noise, pcm, wav_header, write
from tests.support.processes import (
    kill_all,
    ray_workers,
    raywd_cli,
    raywd_json,
    started,
    still_running,
)
from tests.support.servers import wait_until
from tests.support.tables import assert_same_rows, rows

pytestmark = pytest.mark.slow
OWN_RAY = {"RAY_ADDRESS": "local"}


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    """An archive that makes several parts, and its clean table."""
    folder = tmp_path_factory.mktemp("long")
    for number in range(6):
        write(folder / "archive" / f"{number}.flac", seconds=300, rate=96_000, seed=number)
    return folder / "archive", raywd.extract(folder / "archive", folder / "clean", segment=60)


@pytest.mark.parametrize(
    "method, path",
    [
        ("PUT", r"features/\w+/staging/[^/]+\.parquet$"),
        ("PUT", r"features/\w+/receipts/"),
        ("PUT", r"store/features/\w+/[^/]+\.parquet$"),
        ("DELETE", r"features/\w+/staging/[^/]+\.parquet$"),
        ("PUT", r"features/\w+/ledger\.parquet"),
        ("DELETE", r"features/\w+/receipts/"),
    ],
    ids=["staging", "receipt", "publishing", "published", "folding", "folded"],
)
def test_sigkill_of_the_driver_in_a_commit(
    tmp_path, archive, bucket, proxy, monkeypatch, method, path
):
    for number in range(4):
        write(archive / f"{number}.wav", seed=number)
    arguments = ("extract", bucket.upload(archive), "--out", bucket / "store")
    raywd.extract(arguments[1], arguments[3])
    write(archive / "1.wav", seed=11)
    write(archive / "new.wav", seed=12)
    bucket.upload(archive)

    with started(*arguments) as driver:

        def kill_on_request(asked, where, headers):
            if asked == method and re.search(path, where):
                kill_all([driver])

        proxy.fault = kill_on_request
        assert driver.wait(120) == -signal.SIGKILL
    proxy.fault = lambda *_: None
    monkeypatch.setattr(lease, "LAPSE_S", 1.0)
    result = raywd.extract(arguments[1], arguments[3])
    assert_same_rows(result, raywd.extract(archive, tmp_path / "clean"))


def extract_on_s3(archive, bucket):
    return "extract", bucket.upload(archive), "--out", bucket / "store", "--segment", 60


def test_a_killed_run_on_ray_continues_where_it_was(long_run, bucket):
    archive, clean = long_run
    arguments = extract_on_s3(archive, bucket)
    with started(*arguments, **OWN_RAY) as driver:
        wait_until(lambda: bucket.client.find(bucket / "store/features"))
        children = driver.children(recursive=True)
        driver.kill()
        wait_until(lambda: not still_running(children))
    result = raywd_json(*arguments)
    assert 0 < result["audio_s"] < clean.audio_s
    assert_same_rows(result["output"], clean)


def test_a_killed_worker_costs_nothing(long_run, bucket):
    archive, clean = long_run
    arguments = (*extract_on_s3(archive, bucket), "--json")
    with started(*arguments, **OWN_RAY) as driver:
        wait_until(lambda: bucket.client.find(bucket / "store/features"))
        kill_all(wait_until(lambda: ray_workers(driver, "Map")))
        output, errors = driver.communicate(timeout=300)
    assert driver.returncode == 0, errors
    assert_same_rows(json.loads(output)["output"], clean)


def test_a_second_run_waits_for_the_first(long_run, bucket):
    archive, clean = long_run
    arguments = (*extract_on_s3(archive, bucket), "--json")
    with started(*arguments, **OWN_RAY) as first:
        wait_until(lambda: bucket.client.find(bucket / "store/state/features"))
        second = raywd_cli(*arguments)
        assert json.loads(first.communicate(timeout=300)[0])["files_done"] == 6
    assert "Waiting for" in second.stderr and json.loads(second.stdout)["files_skipped"] == 6
    assert_same_rows(json.loads(second.stdout)["output"], clean)


def test_a_full_disk(tmp_path, long_run, bucket):
    archive, clean = long_run
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=2m", "small", disk], capture_output=True
    ).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        arguments = ("extract", bucket.upload(archive), "--out", disk, "--segment", 60, "--quiet")
        full = raywd_cli(*arguments)
        (line,) = full.stderr.splitlines()
        assert full.returncode == 1 and "No space left" in line
        assert 0 < len(rows(next((disk / "features").iterdir()))) < len(rows(clean))
        subprocess.run(["mount", "-o", "remount,size=100m", disk], check=True)
        assert_same_rows(raywd_json(*arguments)["output"], clean)
    finally:
        subprocess.run(["umount", disk], check=True)


def listeners(processes):
    found = set()
    for process in processes:
        with suppress(psutil.Error):
            found |= {
                each.laddr.ip
                for each in process.net_connections()
                if each.status == psutil.CONN_LISTEN
            }
    return {ipaddress.ip_address(address.removeprefix("::ffff:")) for address in found}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, None])
def test_the_embedded_ray_is_private_and_leaves_nothing(tmp_path, long_run, store, stop):
    archive, clean = long_run
    home, spy = tmp_path / "home", tmp_path / "spy"
    home.mkdir()
    spy.mkdir()
    # Every Python process notes the hosts that it looks up, and is refused all but this one.
    (spy / "sitecustomize.py").write_text(
        Path(__file__).parents[1].joinpath("support", "host_spy.py").read_text()
    )
    hostile = {
        "RAY_USAGE_STATS_ENABLED": "1",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1",
    }
    arguments = ("extract", archive, "--out", store, "--segment", 60)
    with started(*arguments, HOME=str(home), PYTHONPATH=str(spy), **OWN_RAY, **hostile) as driver:
        wait_until(lambda: list(store.glob("features/*/*")))
        children = driver.children(recursive=True)
        addresses = listeners([driver, *children])
        environment = next(child for child in children if child.name() == "gcs_server").environ()
        if stop:
            driver.send_signal(stop)
        _, errors = driver.communicate(timeout=300)
    wait_until(lambda: not still_running(children), 10)
    assert driver.returncode == (130 if stop else 0)
    assert all(
        re.match("Starting Ray|catalogue:|features:|raywd: interrupted", line)
        for line in errors.splitlines()
    ), errors
    assert addresses and all(address.is_loopback for address in addresses)
    assert environment["RAY_AUTH_MODE"] == "token" and len(environment["RAY_AUTH_TOKEN"]) >= 32
    assert not list(home.rglob("*"))
    notes = (spy / "hosts.txt").read_text().splitlines()
    assert any("dashboard" in note for note in notes), "the spy was in the process that matters"
    assert not [note for note in notes if note.startswith("outside")]
    assert_same_rows(raywd.extract(archive, store, segment=60), clean)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_stopped_ddp_training_resumes_to_the_same_weights(simulated, tmp_path_factory, store, stop):
    def arguments(out):
        return (
            "train",
            simulated.archive,
            "--out",
            out,
            "--labels",
            simulated.labels,
            "--workers",
            2,
            "--epochs",
            12,
            "--patience",
            12,
        )

    whole = raywd_json(*arguments(tmp_path_factory.getbasetemp() / "uninterrupted"))
    with started(*arguments(store)) as driver:
        wait_until(lambda: list(store.glob("state/models/*/history.json")), 180)
        children = driver.children(recursive=True)
        driver.send_signal(stop)
        assert driver.wait(60) in (130, -signal.SIGKILL)
        wait_until(lambda: not still_running(children))
    resumed = raywd_cli(*arguments(store), "--json")
    assert "Resuming training" in resumed.stderr
    weights = [
        Path(each["output"], "weights.safetensors").read_bytes()
        for each in (whole, json.loads(resumed.stdout))
    ]
    assert weights[0] == weights[1]


@pytest.mark.parametrize(
    "seconds, rate, channels, options",
    [(15 * 3600, 48_000, 1, ()), (480, 576_000, 8, ()), (7200, 48_000, 1, ("--segment", 3600))],
)
def test_memory_stays_flat_whatever_the_file(
    archive, store, trained, seconds, rate, channels, options
):
    size, second = seconds * rate * channels * 2, pcm(noise(1, rate, channels=channels))
    with (archive / "big.wav").open("wb") as file:  # Mostly a hole, which takes no room on disk.
        start = file.write(wav_header(size, rate, channels))
        for position in range(0, size, 120 * len(second)):
            file.seek(start + position)
            file.write(second * 2)
        file.truncate(start + size)
    peaks = {}
    with started(
        "detect", archive, "--out", store, "--model", trained.output, "--json", *options, **OWN_RAY
    ) as driver:

        def finished():
            for worker in ray_workers(driver, "Map"):
                with suppress(OSError, TypeError):
                    status = Path(f"/proc/{worker.pid}/status").read_text()
                    peaks[worker.pid] = int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024
            return driver.poll() is not None

        wait_until(finished, 600)
        result = json.loads(driver.stdout.read())
    (archive / "big.wav").unlink()
    assert result["audio_s"] == seconds and result["segments_unscored"] == 0
    assert max(peaks.values()) < 1.5e9
