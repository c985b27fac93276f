import itertools
import json

import pytest

import raywd
from raywd.errors import StorageError
from raywd.storage import s3
from tests.support.audio import write
from tests.support.processes import raywd_cli
from tests.support.servers import MINIO
from tests.support.tables import assert_same_rows, rows

needs_minio = pytest.mark.skipif(not MINIO, reason="moto's server checks no credentials")
AWKWARD = ["with space.wav", "hash#1.flac", "100%25 %.wav", "[a-z]*.wav", "cañón/é+è?x=1&y.mp3"]


@pytest.fixture
def filled(archive):
    for number, name in enumerate(AWKWARD):
        write(archive / "site" / name, seconds=12, seed=number)
    (archive / "site" / "junk.wav").write_bytes(b"junk")
    return archive


def test_s3_equals_local_whatever_the_keys(filled, store, bucket):
    remote = bucket.upload(filled)
    bucket.client.pipe_file(bucket / "archive-2/other.wav", b"not in this archive")
    bucket.client.call_s3("put_object", Bucket=bucket.name, Key="archive/folder.wav/")
    result = raywd.extract(remote, bucket / "my store [1]", segment=5)
    assert (result.files_done, result.files_failed) == (5, 1)
    assert rows(result)["file"].str.startswith(f"{remote}/site/").all()
    assert_same_rows(result, raywd.extract(filled, store, segment=5))
    assert raywd.scan(f"{remote}/site/hash#1.flac", store).files_done == 1


def test_an_s3_rerun_fetches_no_audio_and_replaces_what_changed(filled, store, bucket, proxy):
    remote = bucket.upload(filled)
    raywd.extract(remote, bucket / "store")
    proxy.requests.clear()
    assert raywd.extract(remote, bucket / "store").files_skipped == 5
    assert not [path for _, path, _ in proxy.requests if "/archive/" in path.partition("?")[0]]
    write(filled / "site" / AWKWARD[0], seconds=12, seed=77)
    result = raywd.extract(bucket.upload(filled), bucket / "store")
    assert result.files_done == 1
    assert_same_rows(result, raywd.extract(filled, store))


def test_a_long_file_is_fetched_once_in_large_ranges(archive, store, bucket, proxy):
    size = write(archive / "long.wav", seconds=200).stat().st_size
    raywd.extract(bucket.upload(archive), store, segment=30)
    fetched = [
        length
        for method, path, length in proxy.requests
        if path.endswith("long.wav") and method == "GET"
    ]
    assert size <= sum(fetched) < 1.02 * size and len(fetched) <= 8


def test_reading_ahead_does_not_begin_again_at_each_damaged_spot(archive, store, bucket, proxy):
    path = write(archive / "long.flac", seconds=300)
    data = bytearray(path.read_bytes())
    for spot in range(1_000_000, len(data) - 1_000_000, len(data) // 12):
        data[spot : spot + 40] = bytes(40)
    path.write_bytes(data)
    assert raywd.extract(bucket.upload(archive), store, features="rms1").files_flagged == 1
    fetched = sum(length for _, path, length in proxy.requests if path.endswith("long.flac"))
    assert fetched < 3 * len(data)


def test_more_than_a_thousand_keys(archive, store, bucket):
    data = write(archive / "a.wav", seconds=0.01).read_bytes()
    bucket.client.pipe(
        {bucket / f"archive/{number:04d}.wav": data for number in range(1_050)}, batch_size=8
    )
    listed = [entry.uri for entry in s3.S3Path(bucket / "archive").walk()]
    assert sorted(listed) == [bucket / f"archive/{number:04d}.wav" for number in range(1_050)]


@pytest.mark.parametrize("fault", ["503", "cut", "stall", "lose reply"])
def test_network_faults_are_retried(filled, store, bucket, proxy, monkeypatch, fault):
    monkeypatch.setattr(s3, "_STALL_S", 1)
    monkeypatch.setattr(s3, "_BACK_OFF_S", (0.01,) * 7)
    every = 25 if fault == "stall" else 4
    requests = itertools.count()
    methods = ("GET",) if fault in ("cut", "stall") else ("GET", "HEAD", "PUT", "DELETE")
    proxy.fault = lambda method, *_: (
        fault if method in methods and next(requests) % every == 1 else None
    )
    result = raywd.extract(bucket.upload(filled), bucket / "store", segment=5)
    assert len(proxy.faults) >= 2 and (result.files_failed, result.files_left) == (1, 0)
    proxy.fault = lambda *_: None
    assert_same_rows(result, raywd.extract(filled, store, segment=5))


def test_an_object_that_keeps_failing_is_left_for_the_rerun(
    filled, store, bucket, proxy, monkeypatch
):
    monkeypatch.setattr(s3, "_BACK_OFF_S", (0.01,))
    remote = bucket.upload(filled)
    raywd.scan(remote, bucket / "store")
    proxy.fault = lambda method, path, _: "cut" if path.endswith(".flac") else None
    result = raywd.extract(remote, bucket / "store")
    assert list(result.left) == [f"{remote}/site/hash#1.flac"]
    assert (result.files_done, result.exit_code) == (4, 1)
    proxy.fault = lambda *_: None
    assert_same_rows(raywd.extract(remote, bucket / "store"), raywd.extract(filled, store))


def test_an_object_that_is_replaced_while_it_is_read(archive, store, bucket, proxy):
    write(archive / "a.wav", seconds=200)
    remote = bucket.upload(archive)
    raywd.scan(remote, bucket / "store")
    write(archive / "a.wav", seconds=200, seed=5)
    reads = itertools.count()

    def replace_midway(method, path, headers):
        if path.endswith("a.wav") and next(reads) == 1:
            bucket.upload(archive)

    proxy.fault = replace_midway
    result = raywd.extract(remote, bucket / "store")
    assert list(result.left.values()) == ["it changed while it was read"] and rows(result).empty
    assert_same_rows(raywd.extract(remote, bucket / "store"), raywd.extract(archive, store))


@needs_minio
def test_a_public_bucket_needs_no_credentials(filled, store, bucket, monkeypatch):
    remote = bucket.upload(filled)
    resources = [f"arn:aws:s3:::{bucket.name}", f"arn:aws:s3:::{bucket.name}/*"]
    public = {
        "Effect": "Allow",
        "Principal": "*",
        "Action": ["s3:GetObject", "s3:ListBucket"],
        "Resource": resources,
    }
    policy = json.dumps({"Version": "2012-10-17", "Statement": [public]})
    bucket.client.call_s3("put_bucket_policy", Bucket=bucket.name, Policy=policy)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "for another service")
    assert raywd.extract(remote, store / "a", anonymous=True).files_done == 5
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert raywd.extract(remote, store / "b").files_done == 5


@needs_minio
@pytest.mark.parametrize("variable", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
@pytest.mark.parametrize("remote_store", [False, True])
def test_wrong_credentials_are_one_line_and_are_not_retried(
    store, bucket, proxy, variable, remote_store
):
    out = bucket / "store" if remote_store else store
    finished = raywd_cli(
        "extract", bucket / "archive", "--out", out, **{variable: "not-the-right-one"}
    )
    (line,) = finished.stderr.splitlines()
    assert finished.returncode == 1 and "credentials" in line and "not-the-right-one" not in line
    assert len(proxy.requests) == 1 + remote_store  # The second is for the record of the run.


def test_a_missing_bucket_is_one_line(filled, store, proxy):
    for archive, out in [("s3://no-such-bucket/a", store), (filled, "s3://no-such-bucket/b")]:
        finished = raywd_cli("extract", archive, "--out", out)
        (line,) = finished.stderr.splitlines()
        assert finished.returncode == 2 and "no bucket 'no-such-bucket'" in line
    assert len(proxy.requests) <= 6


@needs_minio
def test_a_private_object_is_denied_at_once(bucket, proxy):
    s3.S3Path(bucket / "a").write(b"abc")
    unsigned = s3.S3Path(bucket / "a", anonymous=True)
    proxy.requests.clear()
    for attempt in unsigned.stat, unsigned.read, lambda: unsigned.write(b"x"):
        with pytest.raises(StorageError, match="access denied"):
            attempt()
    assert len(proxy.requests) == 3


def test_another_refusal_gives_the_stores_reason_and_is_not_retried(bucket, proxy):
    s3.S3Path(bucket / "a").write(b"abc")
    proxy.requests.clear()
    with pytest.raises(StorageError, match=r"not satisfiable \(InvalidRange\)"):
        s3.S3Path(bucket / "a").read_range(10, 20)
    assert len(proxy.requests) == 1


def test_a_throttled_key_service_is_waited_for(bucket, proxy):
    s3.S3Path(bucket / "a").write(b"abc")
    proxy.fault = lambda *_: None if proxy.faults else "throttle"
    assert s3.S3Path(bucket / "a").read() == b"abc" and proxy.faults == ["throttle"]


@pytest.mark.parametrize("size, expect", [(0, None), (1_000, None), (2_000_000, "100-continue")])
def test_only_a_large_write_asks_first(bucket, proxy, size, expect):
    asked = []
    proxy.fault = lambda method, path, headers: asked.append(headers["Expect"])
    s3.S3Path(bucket / "a").write(bytes(size))
    assert asked == [expect] and s3.S3Path(bucket / "a").stat().size == size
