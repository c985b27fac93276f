import pytest

import raywd
from tests.support.tables import assert_same_rows, rows


@pytest.mark.slow
def test_real_audio_gives_the_same_scores_from_disk_and_from_s3(shared, store, bucket):
    labels = shared / "annotations" / "recordings.csv"
    features, scores = [], []
    for archive, out in [
        (shared / "recordings", store),
        (bucket.upload(shared / "recordings"), bucket / "store"),
    ]:
        features.append(raywd.extract(archive, out, features="rms5"))
        model = raywd.train(archive, out, labels, features="rms5", epochs=3)
        scores.append(rows(raywd.detect(archive, out, model=model.output))["score"].tolist())
        assert (features[-1].files_done, model.labels["positives"]) == (123, 22)
    assert_same_rows(*features)
    assert scores[1] == pytest.approx(scores[0], abs=1e-5)
