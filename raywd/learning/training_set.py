"""From labels and a features table to the bags that training and validation use."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from raywd.archive.recording import Recording
from raywd.archive.segments import SEGMENT_COLUMNS, cut
from raywd.errors import UsageError
from raywd.labels import Example, Labelling, Labels, label_segments
from raywd.learning.detection import Bag, Place
from raywd.learning.splits import balance, split_examples
from raywd.settings.labels import SplitSettings
from raywd.storage import Location
from raywd.store.ledger import Done
from raywd.store.parquet import IO_THREADS, open_parquet


@dataclass(frozen=True)
class Split:
    segments: pd.DataFrame
    labelling: Labelling
    training: list[Example]
    validation: list[Example]

    @classmethod
    def of(
        cls, labels: Labels, segments: pd.DataFrame, settings: SplitSettings, seed: int
    ) -> "Split":
        labelling = label_segments(labels, segments)
        examples = (
            balance(labelling.examples, seed=seed) if settings.balance else labelling.examples
        )
        try:
            sides = split_examples(examples, validation=settings.validation, seed=seed)
        except UsageError as error:
            raise UsageError("\n".join([str(error), *labelling.describe()])) from None
        return cls(segments, labelling, *sides)

    @property
    def labelled_files(self) -> set[str]:
        rows = [row for example in self.labelling.examples for row in example.rows]
        return set(self.segments["file"].iloc[rows])

    def bags(self, examples: Sequence[Example]) -> list[Bag]:
        places = list(map(Place, *(self.segments[name].tolist() for name in Place._fields)))
        durations = self.segments["duration_s"].tolist()
        return [
            Bag(
                tuple(places[row] for row in example.rows),
                example.present,
                example.deployment,
                max(durations[row] for row in example.rows),
            )
            for example in examples
        ]


def planned_segments(recordings: Iterable[Recording], segment_s: float) -> pd.DataFrame:
    """The segments that extraction will give, taken to be analysable."""
    rows = [segment.to_row() for each in recordings for segment in cut(each, segment_s)]
    return pa.Table.from_pylist(rows, pa.schema(SEGMENT_COLUMNS)).to_pandas().assign(analysed=True)


def extracted_segments(
    planned: pd.DataFrame, folder: Location, records: Mapping[str, Sequence[Done]]
) -> pd.DataFrame:
    """`planned`, with each segment's part and whether it was analysed, for files in `records`."""

    def read(part: str) -> pd.DataFrame:
        rows = open_parquet(folder / part).read(["file", "offset_s", "effort_s"], use_threads=False)
        return rows.to_pandas().assign(part=part)

    parts = sorted({done.part for entries in records.values() for done in entries if done.rows})
    with ThreadPoolExecutor(IO_THREADS) as threads:
        stored = list(threads.map(read, parts)) or [
            planned[["file", "offset_s"]].assign(effort_s=0, part="")
        ]
    segments = planned.merge(pd.concat(stored), on=["file", "offset_s"], how="left")
    return segments.assign(analysed=(segments["effort_s"] > 0) | ~segments["file"].isin(records))
