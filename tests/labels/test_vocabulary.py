import pytest

from raywd.errors import UsageError
from raywd.labels import Verdict

WORDS = {
    Verdict.PRESENT: "Pm|SPWH|sperm_whale|SpermWhale|P. macrocephalus|sperm whale codas|"
    "Sperm whale (Physeter macrocephalus)|Pm + ship|dolphin, sperm whale|present (faint)",
    Verdict.ABSENT: "none|no sperm whale|NOT_DETECTED|sperm whales absent|Pm 0|SW=0|sperm whale: 0",
    Verdict.OTHER: "Zc|ship|pygmy sperm whale|dwarf sperm whale|killer whale|dolphin clicks|"
    "fin whale|sei whale|minke whale|noise",
    Verdict.UNSURE: "Pm?|possible|probable_sperm_whale|sperm whale, possible|unknown|UO|n/a|"
    "unidentified odontocete|single click|Pm single click|clicks|Pm/Zc|Pm or Zc|#REF!|"
    "POSSIBLY_DETECTED|NOT_AVAILABLE|not sure|ship, unknown clicks|pending|"
    "sperm whale, possible, ship|unlabelled|inconclusive|undetermined|to check|corrupt|missing|"
    "odontocete sp.|sp. whale|S. whale|Pm, 0|Pm 0.5|Pm, false positive|UW",
}


@pytest.fixture
def verdict(read):
    return lambda text, **options: read(f'file,label\na,"{text}"', **options).items[0].verdict


@pytest.mark.parametrize(
    ("text", "expected"), [(text, own) for own, texts in WORDS.items() for text in texts.split("|")]
)
def test_usual_words(verdict, text, expected):
    assert verdict(text) == expected


@pytest.mark.parametrize("text", ["sprem whale", "presnt", "sperm whale mimic", "no dolphins"])
def test_a_possible_slip_is_never_another_species(verdict, text):
    with pytest.raises(UsageError, match=r"row 2.*--other-sounds"):
        verdict(text)
    assert verdict(text, other_sounds=[text]) == Verdict.OTHER


def test_the_user_has_the_last_word(verdict):
    assert verdict("Pm", species="Zc") == Verdict.OTHER
    assert verdict("zc buzz", species="Zc") == Verdict.PRESENT
    assert verdict("sperm whale", species="Pm") == Verdict.PRESENT
    assert verdict("coda", species=["Pm", "coda"]) == Verdict.PRESENT
    assert verdict("2", leave_out=2) == Verdict.UNSURE


def test_a_certainty_column_is_heeded_and_the_reading_is_shown(read):
    labels = read("file,species,certainty\na,Pm,definite\nb,Pm,possible\nc,ship,\nd,ship,")
    assert [label.verdict.name for label in labels.items] == ["PRESENT", "UNSURE", "OTHER", "OTHER"]
    assert labels.notes == [
        "Took 2 labels for other sounds: ship (2)",
        "Took 1 label for unsure: Pm (possible) (1)",
    ]
