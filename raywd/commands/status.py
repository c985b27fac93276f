"""Show the tables and models in a store. It only reads, so it is safe beside a running job."""

from dataclasses import dataclass
from typing import Any

from raywd.commands.result import Result
from raywd.models.finding import MODELS, trained_models
from raywd.models.folder import read_card
from raywd.settings.base import PathOrUri
from raywd.settings.commands import StatusSettings
from raywd.store.layout import Store, read_json
from raywd.store.table import Table
from raywd.text import count, duration, some


@dataclass(frozen=True)
class TableStatus:
    """`files_missing` counts catalogued files that are not, or only partly, in this table.

    `writer` is a run that has begun and not ended: it is still going, or it was killed.
    """

    table: str
    path: str
    settings: dict[str, Any]
    rows: int
    audio_s: float
    files_done: int
    files_missing: int
    failed: dict[str, str]
    writer: str | None

    def describe(self) -> list[str]:
        settings = ", ".join(f"{name} {value}" for name, value in self.settings.items())
        files = (
            f"{count(self.files_done, 'file')}, {duration(self.audio_s)}, {count(self.rows, 'row')}"
        )
        files += f"; {count(self.files_missing, 'file')} not done" if self.files_missing else ""
        lines = [line for line in (settings, files) if line]
        lines += some([f"failed: {file}: {cause}" for file, cause in self.failed.items()], most=5)
        if self.writer:
            lines.append(f"{self.writer} is writing it, or was killed while it did")
        return [self.path, *(f"  {line}" for line in lines)]


@dataclass(frozen=True)
class ModelStatus:
    path: str
    features: str
    window: int
    threshold: float
    epochs: int
    validation_auc: float

    def describe(self) -> list[str]:
        return [
            self.path,
            f"  features {self.features}, window {self.window}, {count(self.epochs, 'epoch')}, "
            f"threshold {self.threshold:.3g}, validation AUC {self.validation_auc:.3f}",
        ]


@dataclass(frozen=True, kw_only=True)
class StatusResult(Result):
    """Models are listed oldest first. `unfinished_models` are still training, or were stopped."""

    tables: list[TableStatus]
    models: list[ModelStatus]
    unfinished_models: list[str]

    def describe(self) -> str:
        lines = [line for table in self.tables for line in table.describe()]
        lines += [line for model in self.models for line in model.describe()]
        lines += [f"{path}\n  training has not finished" for path in self.unfinished_models]
        return "\n".join(lines) or f"{self.output} is empty"


def status(store: PathOrUri) -> StatusResult:
    """What has been done in a store, and what has not."""
    opened = Store.open(StatusSettings.check({"store": store}).store)
    contents = opened.contents()
    tables = [Table(opened, *each) for each in contents if each[0] != MODELS]
    catalogued = {file for each in tables if each.name == "catalogue" for file in each.committed()}
    models = []
    for folder in trained_models(opened.root):
        card = read_card(folder)
        epochs, auc = len(card.training["history"]), card.validation["auc"]
        models.append(
            ModelStatus(str(folder), card.features, card.window, card.threshold, epochs, auc)
        )
    begun = {str(opened.folder(*each)) for each in contents if each[0] == MODELS}
    return StatusResult(
        output=str(opened.root),
        tables=[_table_status(table, catalogued) for table in tables],
        models=models,
        unfinished_models=sorted(begun - {model.path for model in models}),
    )


def _table_status(table: Table, catalogued: set[str]) -> TableStatus:
    committed = table.committed()
    whole = {
        file: entries
        for file, entries in committed.items()
        if sum(done.stop - done.first for done in entries) == entries[0].steps
    }
    failed = {
        file: entries[0].error or ""
        for file, entries in whole.items()
        if all(done.error for done in entries)
    }
    records = [done for entries in committed.values() for done in entries]
    return TableStatus(
        table=table.name,
        path=str(table.folder),
        settings=read_json(table.state / "settings.json"),
        rows=sum(done.rows for done in records),
        audio_s=sum(done.audio_s for done in records),
        files_done=len(whole) - len(failed),
        files_missing=len(catalogued - whole.keys()),
        failed=failed,
        writer=table.lease.holder(),
    )
