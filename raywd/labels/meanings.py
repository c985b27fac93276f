"""What each row of a table says, from its label, species and certainty columns."""

from raywd.errors import UsageError
from raywd.labels.columns import heading_key
from raywd.labels.label import Verdict
from raywd.labels.numbers import is_number
from raywd.labels.tables import Table
from raywd.labels.vocabulary import Meaning, Vocabulary, answer_in, is_doubt
from raywd.labels.words import key_of
from raywd.settings.labels import LabelSettings

BLANK = "(blank)"
_REMARKS = ("note", "comment", "remark", "begin", "end", "analyst", "annotator", "observer")


def read_meanings(
    table: Table, vocabulary: Vocabulary, settings: LabelSettings
) -> tuple[list[str], list[Meaning]]:
    """Each row's label as written, and its meaning. A row with no label is unsure.

    The text stays empty only where an unlabelled row still marks a sound.
    """
    column, species = table.column("label"), table.column("species")
    named_for_target = [c for c, name in enumerate(table.header) if vocabulary.is_target(name)]
    if settings.label_column and not table.is_audacity:
        column, species = _column_named(table, settings.label_column), None
    elif named_for_target:
        column, species = named_for_target[0], None
    elif not any(table.cells(column)) and not any(table.cells(species)):
        _require_no_unknown_column(table)

    texts = table.cells(column)
    names = table.cells(species)
    if any(names) and all(answer_in(text) is None for text in set(texts)):
        texts, names = [name or text for name, text in zip(names, texts, strict=True)], []
    meanings = table.parse(texts, vocabulary.meaning)
    _require_one_kind(table, texts, meanings, settings)
    if any(names):
        meanings = _answers_about(table.parse(names, vocabulary.meaning), names, meanings)
        texts = [f"{name} {text}".strip() for name, text in zip(names, texts, strict=True)]
    for index, certainty in enumerate(table.texts("certainty")):
        if certainty and (is_doubt(certainty) or key_of(certainty) == "low"):
            meanings[index] = Meaning(Verdict.UNSURE)
            texts[index] = f"{texts[index]} ({certainty})"
    blank = "" if _lists_only_finds(table) else BLANK
    return [text or blank for text in texts], meanings


def _lists_only_finds(table: Table) -> bool:
    """Whether a row with no label marks a sound, as against audio that awaits its review."""
    rivals = {"label", "species", "score", "file", "path"}
    return table.annotates or ("start" in table.roles and not rivals & table.roles.keys())


def _column_named(table: Table, name: str) -> int | None:
    for column, heading in enumerate(table.header):
        if key_of(heading) == key_of(name):
            return column
    if not table.rows:
        return None
    raise UsageError(f"{table.name} has no column '{name}', only {_listed(table.header)}")


def _require_no_unknown_column(table: Table) -> None:
    """Intervals with no label all mark the target, unless the label may be in another column."""
    known = {column for columns in table.roles.values() for column in columns}
    unknown = [
        heading
        for column, heading in enumerate(table.header)
        if column not in known and not heading_key(heading).startswith(_REMARKS)
        # Raven's own columns are measurements.
        if any(c and not ("selection" in table.roles and is_number(c)) for c in table.cells(column))
    ]
    has_column = table.roles.keys() & {"label", "species"}
    if unknown or not (has_column or _lists_only_finds(table)):
        raise UsageError(
            f"{table.name}: no column of labels among {_listed(table.header)}; "
            "call it 'label', or name it with --label-column"
        )


def _require_one_kind(
    table: Table, texts: list[str], meanings: list[Meaning], settings: LabelSettings
) -> None:
    """Among yes and no, a strange word is more likely a slip than another species."""
    if any(meaning.answer and meaning.verdict == Verdict.PRESENT for meaning in meanings):
        listed = set(map(key_of, settings.other_sounds))
        for index, meaning in enumerate(meanings):
            if meaning.verdict == Verdict.OTHER and key_of(texts[index]) not in listed:
                raise table.error(
                    index,
                    f"{texts[index][:80]!r} is neither present nor absent; correct it, or list "
                    "it under --species, --other-sounds or --leave-out",
                )


def _answers_about(
    sounds: list[Meaning], names: list[str], answers: list[Meaning]
) -> list[Meaning]:
    """Yes and no beside a species column.

    If another species ever gets a yes, each answer is about its own row's species. Otherwise all
    are about the target, and the species only says what else was heard.
    """
    rows = list(zip(names, sounds, answers, strict=True))
    per_species = any(
        sound.verdict == Verdict.OTHER and answer.verdict == Verdict.PRESENT
        for _, sound, answer in rows
    )
    meanings = []
    for name, sound, answer in rows:
        if name and answer.verdict == Verdict.PRESENT:
            meanings.append(sound)
        elif per_species and sound.verdict == Verdict.OTHER:
            meanings.append(Meaning(Verdict.SILENT))
        else:
            meanings.append(answer._replace(other_sound=sound.other_sound))
    return meanings


def _listed(headings: list[str]) -> str:
    return ", ".join(repr(heading[:40]) for heading in headings[:30] if heading)
