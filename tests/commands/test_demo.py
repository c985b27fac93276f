from tests.support.processes import raywd_json
from tests.support.tables import rows


def test_the_demo_detects_whales_in_audio_that_it_did_not_train_on(tmp_path):
    result = raywd_json("demo", tmp_path / "demo")
    assert result["auc"] > 0.9 and result["accuracy"] >= 0.8
    assert rows(result["output"])["file"].str.contains("/unseen/").all()
