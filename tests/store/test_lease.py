import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import raywd
from raywd.storage import locate
from raywd.store import lease
from raywd.store.lease import Lease
from tests.support.audio import write
from tests.support.tables import assert_same_rows


@pytest.fixture(params=["disk", "s3"])
def folder(request, tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "_POLL_S", 0.01)
    return locate(tmp_path if request.param == "disk" else request.getfixturevalue("bucket") / "x")


def test_contenders_take_turns(folder):
    inside, most = set(), []

    def contend(number):
        with Lease(folder, purpose="a table") as held:
            inside.add(number)
            time.sleep(0.02)
            most.append((len(inside), held.taken_over))
            inside.remove(number)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(contend, range(12)))
    assert most == [(1, False)] * 12


def test_a_stalled_holder_is_replaced_and_finds_out(folder, monkeypatch):
    monkeypatch.setattr(lease, "LAPSE_S", 1.0)
    monkeypatch.setattr(lease, "_RENEW_S", 1e3)
    with Lease(folder, purpose="a table") as stalled, Lease(folder, purpose="a table") as second:
        assert second.taken_over
        second.check()
        time.sleep(0.5)
        with pytest.raises(raywd.RaywdError, match="took over"):
            stalled.check()


def test_a_live_holder_keeps_the_lease_past_its_lapse(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "LAPSE_S", 1.5)
    monkeypatch.setattr(lease, "_RENEW_S", 0.05)
    entered = threading.Event()

    def second():
        with Lease(locate(tmp_path), purpose="a table"):
            entered.set()

    with Lease(locate(tmp_path), purpose="a table"):
        threading.Thread(target=second).start()
        assert not entered.wait(2.5)
    assert entered.wait(30)


def test_two_runs_at_once_do_the_work_once(tmp_path, archive, folder):
    for number in range(6):
        write(archive / f"{number}.wav", seed=number)
    with ThreadPoolExecutor(2) as threads:
        results = list(threads.map(raywd.extract, [archive] * 2, [str(folder / "store")] * 2))
    assert sorted(result.files_done for result in results) == [0, 6]
    assert_same_rows(results[0], raywd.extract(archive, tmp_path / "clean"))
