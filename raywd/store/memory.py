"""The store's memory of what users have said about their archives, one small file for each call."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

from raywd.archive.instructions import Instruction
from raywd.fingerprint import fingerprint
from raywd.storage import Location
from raywd.store.layout import Store, read_json, write_json
from raywd.store.parquet import IO_THREADS


def recall(store: Store) -> list[Instruction]:
    """Oldest first."""
    folder = _folder(store)
    files = [folder.at(entry.uri) for entry in folder.walk() if entry.uri.endswith(".json")]
    with ThreadPoolExecutor(IO_THREADS) as threads:
        records = sorted(threads.map(read_json, files), key=lambda record: record["order"])
    return [Instruction(**record["instruction"]) for record in records]


def remember(store: Store, instruction: Instruction) -> None:
    values = asdict(instruction)
    record = {"order": time.time_ns(), "instruction": values}
    write_json(_folder(store) / f"{fingerprint(values)}.json", record)


def _folder(store: Store) -> Location:
    return store.root / "state" / "archives"
