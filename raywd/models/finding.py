"""The model that a user's word for it means."""

from pathlib import Path

from raywd.errors import UsageError
from raywd.models.folder import Model
from raywd.storage import Location, MissingError, locate
from raywd.store.layout import Store, read_json, write_json

BUILTIN = "builtin"


def find_model(name: str, *, store: str) -> tuple[str, Model]:
    """`name` is a model's folder, `builtin`, or `latest` for the store's. Gives its place too."""
    if name == BUILTIN:
        return name, Model.load(locate(Path(__file__).with_name(BUILTIN)))
    folder = latest_model(Store(locate(store))) if name == "latest" else locate(name)
    if folder is None:
        raise UsageError(f"{store} has no model yet: run `raywd train` first")
    return str(folder), Model.load(folder)


def mark_latest(store: Store, folder: Location) -> None:
    write_json(_marker(store), folder.name)


def latest_model(store: Store) -> Location | None:
    """The model that `train` or `tune` last returned."""
    try:
        return store.folder(Model.shelf, read_json(_marker(store)))
    except MissingError:
        return None


def _marker(store: Store) -> Location:
    return store.root / "state" / "latest-model.json"
