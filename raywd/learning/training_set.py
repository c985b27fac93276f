"""From labels and a features table to the bags that training, validation and testing use."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import pyarrow as pa

from raywd.archive.recording import Recording
from raywd.archive.segments import SEGMENT_COLUMNS, cut
from raywd.errors import UsageError
from raywd.labels import Example, Labelling, Labels, label_segments
from raywd.learning.detection import Bag
from raywd.learning.folds import Fold, leave_one_deployment_out, one_fold
from raywd.learning.splits import balance
from raywd.settings.training import DetectorSettings
from raywd.store.rows import Place


@dataclass(frozen=True)
class LabelledSegments:
    segments: pd.DataFrame
    labelling: Labelling
    settings: DetectorSettings

    @classmethod
    def of(
        cls, labels: Labels, segments: pd.DataFrame, settings: DetectorSettings
    ) -> "LabelledSegments":
        return cls(segments, label_segments(labels, segments), settings)

    @cached_property
    def _files(self) -> list[str]:
        return self.segments["file"].tolist()

    @property
    def labelled_files(self) -> set[str]:
        return {self._files[row] for example in self.labelling.examples for row in example.rows}

    def fold(self, *, test: float = 0.0) -> Fold:
        settings = self.settings
        try:
            return one_fold(
                self.labelling.examples,
                self._files,
                settings.split,
                validation=settings.validation,
                test=test,
                seed=settings.seed,
            )
        except UsageError as error:
            raise UsageError("\n".join([str(error), *self.labelling.describe()])) from None

    def deployment_folds(self) -> list[Fold]:
        settings = self.settings
        return leave_one_deployment_out(
            self.labelling.examples, self._files, validation=settings.validation, seed=settings.seed
        )

    def examples_in(self, files: Collection[str]) -> list[Example]:
        """Each side is balanced by itself, so that a fold suits segments of any length."""
        everything = self.labelling.examples
        own = [each for each in everything if all(self._files[row] in files for row in each.rows)]
        return balance(own, seed=self.settings.seed) if self.settings.balance else own

    def bags_in(self, files: Collection[str]) -> list[Bag]:
        places = list(map(Place, *(self.segments[name].tolist() for name in Place._fields)))
        durations = self.segments["duration_s"].tolist()
        return [
            Bag(
                tuple(places[row] for row in example.rows),
                example.present,
                example.deployment,
                max(durations[row] for row in example.rows),
            )
            for example in self.examples_in(files)
        ]


def planned_segments(recordings: Iterable[Recording], segment_s: float) -> pd.DataFrame:
    """The segments that extraction will give, taken to be analysable."""
    rows = [segment.to_row() for each in recordings for segment in cut(each, segment_s)]
    return pa.Table.from_pylist(rows, pa.schema(SEGMENT_COLUMNS)).to_pandas().assign(analysed=True)


def extracted_segments(planned: pd.DataFrame, stored: pa.Table, files: set[str]) -> pd.DataFrame:
    """`planned`, with the part of each segment of `files`, and whether it was analysed."""
    segments = planned.merge(stored.to_pandas(), on=["file", "offset_s"], how="left")
    return segments.assign(analysed=(segments["effort_s"] > 0) | ~segments["file"].isin(files))
