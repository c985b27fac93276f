import json
from dataclasses import asdict

import pandas as pd
import pytest

from raywd.commands.evaluate import evaluate
from raywd.errors import UsageError

# With the table's threshold of 0.7: a hit, a miss, and one false alarm in four negatives.
SCORES = {"a": [0.1, 0.9], "b": [0.6], "c": [0.2, 0.8, 0.3], "d": [None, 0.4], "e": [0.5]}


@pytest.fixture
def labels(tmp_path):
    (tmp_path / "labels.csv").write_text("file,label\na.wav,1\nb.wav,1\nc.wav,0\nd.wav,0\n")
    return tmp_path / "labels.csv"


@pytest.fixture
def detections():
    table = pd.DataFrame(
        ("site", f"s3://bucket/site/{name}.wav", 240.0 * n, 240.0, score)
        for name, scores in SCORES.items()
        for n, score in enumerate(scores)
    ).set_axis(["deployment", "file", "offset_s", "duration_s", "score"], axis=1)
    present = (table["score"] >= 0.7).astype("boolean").mask(table["score"].isna())
    return table.assign(start_utc=pd.Series(dtype="datetime64[us, UTC]"), present=present)


@pytest.fixture
def store(tmp_path, detections):
    folder = tmp_path / "store" / "detections" / "abc"
    folder.mkdir(parents=True)
    detections[4:].to_parquet(folder / "0.parquet", index=False)
    detections[:4].to_parquet(folder / "1.parquet", index=False)
    return tmp_path / "store"


def figures(result):
    return pytest.approx((result.recall, result.fpr, result.precision, result.accuracy, result.auc))


def test_a_store_a_table_and_a_file_give_the_hand_computed_figures(store, labels, detections):
    detections.to_parquet(single := store.parent / "all.parquet")
    for scores in (store, store / "detections" / "abc", single):
        result = evaluate(scores, labels)
        assert figures(result) == (1 / 2, 1 / 4, 1 / 2, 4 / 6, 7 / 8)
        assert (result.rows, result.matched, result.unmatched) == (9, 7, 1)
        plain = json.loads(json.dumps(asdict(result), allow_nan=False))
        assert plain["labelling"]["left_out"] == {"not analysed": 1}


def test_s3_gives_what_a_disk_gives(bucket, store, labels):
    bucket.client.pipe_file(bucket / "labels/labels.csv", labels.read_bytes())
    assert evaluate(bucket.upload(store), bucket / "labels") == evaluate(store, labels)


def test_a_threshold_overrules_the_tables_own(store, labels):
    assert figures(evaluate(store, labels, threshold=0.4)) == (1, 2 / 4, 2 / 4, 4 / 6, 7 / 8)


def test_per_file_scores_negatives_by_their_highest_segment(store, labels):
    assert figures(evaluate(store, labels, per_file=True)) == (1 / 2, 1 / 2, 1 / 2, 1 / 2, 3 / 4)


def test_a_table_saved_as_csv_is_judged_at_one_half(tmp_path, detections, labels):
    detections.to_csv(tmp_path / "scores.csv", sep=";", decimal=",")
    assert figures(evaluate(tmp_path / "scores.csv", labels)) == (1, 1 / 4, 2 / 3, 5 / 6, 7 / 8)


def test_a_sheet_of_files_as_people_save_it(tmp_path, labels):
    sheet = "\ufeffRun 3\n\nFile;Score\nD:\\x\\A.wav;0,9\nD:\\x\\b.wav;40%\nc;0,5\nd;\ne;1\n"
    (tmp_path / "scores.csv").write_text(sheet)
    result = evaluate(tmp_path / "scores.csv", labels)
    assert figures(result) == (1 / 2, 1, 1 / 2, 1 / 3, 1 / 2)
    assert "Evaluated 3 of 5 rows" in result.describe()


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("file,score\na,0.1\na,0.2", "row 3.*another score"),
        ("file,score\na,high", "row 2.*not a number"),
        ("file,score\na,3\nc,-2", "--threshold"),
        ("file,score\nz,0.1", "4 labels matched no audio"),
        ("file,score", "no score has a usable label"),
        ("file,value\na,0.1", "columns file and score"),
    ],
)
def test_wrong_sheets(tmp_path, labels, sheet, message):
    (tmp_path / "scores.csv").write_text(sheet)
    with pytest.raises(UsageError, match=message):
        evaluate(tmp_path / "scores.csv", labels)


def test_wrong_tables(store, labels, detections):
    (other := store / "detections" / "def").mkdir()
    detections.drop(columns="score").to_parquet(other / "0.parquet")
    (store / "junk.parquet").write_text("junk")
    for scores, message in {
        store: "several.*detections/abc, .*detections/def",
        other: "has no score",
        store / "junk.parquet": "not a whole Parquet file",
        store / "missing": "no such file",
    }.items():
        with pytest.raises(UsageError, match=message):
            evaluate(scores, labels)


def test_the_papers_scores_give_the_papers_figures(shared):
    result = evaluate(
        shared / "annotations/weakdetector_scores.csv", shared / "annotations/4minDataset.csv"
    )
    assert (result.rows, result.matched, result.unmatched) == (1174, 1153, 21)
    found = (result.accuracy, result.recall, result.fpr, result.auc)
    assert found == pytest.approx((0.8638, 0.8366, 0.1096, 0.9288), abs=5e-5)
    assert (len(result.deployments), result.worst_deployment) == (8, "MED")


def test_the_recordings_labels_keep_their_deployments_and_groups(shared, tmp_path):
    table = pd.read_csv(shared / "annotations/recordings.csv")
    table[["file"]].assign(score=table["label"]).to_csv(tmp_path / "scores.csv", index=False)
    result = evaluate(tmp_path / "scores.csv", shared / "annotations/recordings.csv")
    assert (result.positives, result.negatives, result.auc) == (22, 101, 1)
    assert result.groups == table["group"].nunique()
    assert set(result.deployments) == set(table["deployment"])
