"""The labels in one table. Every format is a table of extents and meanings, with small habits."""

import re
from bisect import bisect_left, bisect_right

from raywd.errors import UsageError
from raywd.labels.extents import read_extents, read_seconds
from raywd.labels.label import Label, Verdict
from raywd.labels.meanings import read_meanings
from raywd.labels.tables import Table
from raywd.labels.vocabulary import Vocabulary
from raywd.settings.labels import LabelSettings

# What Raven and people add to a recording's name to name its annotations.
_TABLE_SUFFIX = re.compile(
    r"(\.Table\.?\d+|\.Band\.Limited\.Energy\.Detector)?"
    r"([._ -](selections?|labels?|annotations?))?\.(txt|[ct]sv|xls[xm])$",
    re.IGNORECASE,
)
# More than Raven's rounding of offsets.
_OVERHANG_S = 0.01


def labels_in(table: Table, vocabulary: Vocabulary, settings: LabelSettings) -> list[Label]:
    texts, meanings = read_meanings(table, vocabulary, settings)
    files = table.files()
    extents = read_extents(table, files, settings)
    own_recording = _TABLE_SUFFIX.sub("", table.path)
    if not any(files) and not any(extent.utc for extent in extents):
        files = [own_recording] * len(files)

    deployments, projects, groups = map(table.texts, ("deployment", "project", "group"))
    labels = []
    for index, (verdict, answer, other_sound) in enumerate(meanings):
        if not files[index] and not extents[index].utc:
            raise table.error(index, "it names no file")
        if table.annotates and answer and verdict == Verdict.ABSENT:
            verdict = Verdict.OTHER  # A rejected selection: a whale may yet sound across it.
        label = Label(
            table.origin(index),
            verdict,
            texts[index],
            files[index],
            *extents[index],
            deployment=deployments[index],
            project=projects[index],
            group=groups[index],
            other_sound=other_sound,
        )
        labels.append(label)
    if not table.annotates:
        return labels

    labels = _in_own_files(table, labels)
    if not labels:
        return [Label(table.name, Verdict.REVIEWED, file=own_recording)]
    if settings.reviewed != "marked":
        recordings = dict.fromkeys((label.file, label.deployment) for label in labels)
        for number, (file, deployment) in enumerate(recordings, 1):
            origin = f"{table.name}, recording {number}"
            labels.append(Label(origin, Verdict.REVIEWED, file=file, deployment=deployment))
    # Raven repeats a selection for each view.
    return list({label._replace(origin=""): label for label in reversed(labels)}.values())[::-1]


def _in_own_files(table: Table, labels: list[Label]) -> list[Label]:
    """Raven's times count through the joined audio. Its offsets place them without any drift."""
    offsets = read_seconds(table, "file_offset")
    named = any(table.files())
    if all(offset is None for offset in offsets):
        if len({label.file for label in labels}) > 1:
            raise lacking(table.name, "File Offset (s)")
        return [label._replace(unanchored=named) for label in labels]
    begins: dict[str, float] = {}
    for index, (label, offset) in enumerate(zip(labels, offsets, strict=True)):
        if offset is None:
            raise table.error(index, "it has no file offset")
        if not named and abs(label.start_s - offset) > _OVERHANG_S:
            raise lacking(table.name, "Begin File")
        begins.setdefault(label.file, label.start_s - offset)
    files = sorted(begins, key=begins.__getitem__)
    starts = [begins[file] for file in files]
    placed = []
    for label, offset in zip(labels, offsets, strict=True):
        placed.append(_moved(label, label.file, offset or 0.0))
        # A selection that runs on into later files is one label, with a piece in each.
        first = bisect_right(starts, label.start_s + _OVERHANG_S)
        later = files[first : bisect_left(starts, label.end_s - _OVERHANG_S)]
        placed += [_moved(label, file, label.start_s - begins[file]) for file in later]
    return placed


def _moved(label: Label, file: str, start_s: float) -> Label:
    return label._replace(file=file, start_s=start_s, end_s=start_s + label.end_s - label.start_s)


def lacking(origin: str, measurement: str) -> UsageError:
    return UsageError(
        f"{origin}: its times run through several files; in Raven, add the measurement "
        f"'{measurement}' and save it again"
    )
