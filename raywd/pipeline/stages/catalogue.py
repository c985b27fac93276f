"""The catalogue: one row for each file, from its header."""

from dataclasses import dataclass, fields
from typing import Any

import pyarrow as pa

from raywd.archive.listing import Source
from raywd.archive.probing import probe
from raywd.archive.recording import CATALOGUE_SCHEMA, Recording
from raywd.pipeline.stage import Input, Outcome, Stage
from raywd.storage import Location
from raywd.store.parquet import IO_THREADS, read_table

# Rough core-seconds: for a header on disk and in an object store, and for a byte of lossy audio.
_HEADER_COST_S = {False: 0.0005, True: 0.006}
_FLAC_COST_S = 0.002
_LOSSY_BYTE_COST_S = 5e-8


@dataclass(frozen=True)
class CatalogueStage(Stage[Source]):
    table = "catalogue"

    archive: Location

    @property
    def settings(self) -> dict[str, Any]:
        return {}

    @property
    def schema(self) -> pa.Schema:
        return CATALOGUE_SCHEMA

    @property
    def threads(self) -> int:
        return IO_THREADS if self.archive.is_remote else 2

    def input_for(self, source: Source) -> Input[Source]:
        cost_s = _HEADER_COST_S[self.archive.is_remote]
        name = source.entry.uri.lower()
        if name.endswith(".flac"):
            cost_s += _FLAC_COST_S
        elif name.endswith((".mp3", ".ogg", ".opus")):
            cost_s += source.entry.size * _LOSSY_BYTE_COST_S
        return Input(source.entry.uri, source.stamp, source, 1, cost_s)

    def run(self, item: Source, steps: range) -> Outcome:
        recording = probe(item, self.archive)
        return Outcome([recording.to_row()], recording.duration_s, note=recording.note)

    def failure(self, item: Source, steps: range, cause: str) -> Outcome:
        file, size, version, _ = item.entry
        recording = Recording(item.deployment, file, size, version, error=cause)
        return Outcome([recording.to_row()], error=cause)


def read_catalogue(folder: Location, files: set[str]) -> list[Recording]:
    """The recordings of these files, in order of path."""
    table = read_table(folder, [field.name for field in fields(Recording)])
    rows = (row for batch in table.to_batches(10_000) for row in batch.to_pylist())
    recordings = (Recording.from_row(row) for row in rows if row["file"] in files)
    return sorted(recordings, key=lambda recording: recording.file)
