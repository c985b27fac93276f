"""A label file as `Labels`."""

import csv

from raywd.labels.label import Label, Labels, Verdict
from raywd.settings.labels import LabelSettings
from raywd.storage import locate


def read_labels(settings: LabelSettings) -> Labels:
    source = locate(settings.labels)
    rows = csv.DictReader(source.read().decode("utf-8-sig").splitlines())
    verdicts = {"1": Verdict.PRESENT, "0": Verdict.ABSENT}
    items = [
        Label(
            f"{source.name}, row {rows.line_num}",
            verdicts[row["label"]],
            file=row["file"],
            deployment=row.get("deployment", ""),
            group=row.get("group", ""),
        )
        for row in rows
    ]
    return Labels(items, [], settings)
