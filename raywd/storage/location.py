"""The interface that disks and object stores share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from raywd.errors import StorageError


class MissingError(StorageError):
    """There is no such file."""


class UnreachableError(StorageError):
    """A store kept failing or stalling, through every retry."""


class ChangedError(StorageError):
    """The file at this URI is no longer the version that was listed."""

    def __str__(self) -> str:
        return f"{self.args[0]}: it changed while it was read"


class Entry(NamedTuple):
    """A file as a listing shows it. `version` is an ETag or a modification time."""

    uri: str
    size: int
    version: str
    modified_s: float


@dataclass(frozen=True)
class Location(ABC):
    """A file or a folder. It holds no connection and no credentials, so it can go to a worker."""

    uri: str

    def __str__(self) -> str:
        return self.uri

    def __truediv__(self, name: str) -> Self:
        return self.at(f"{self.uri.rstrip('/')}/{name}")

    def at(self, uri: str) -> Self:
        """Another location that is reached in the same way."""
        return replace(self, uri=uri)

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    @property
    def is_remote(self) -> bool:
        return "://" in self.uri

    @property
    def parent(self) -> Self:
        return self.at(self.uri.rpartition("/")[0] or "/")

    def exists(self) -> bool:
        """Whether this is a file."""
        try:
            self.stat()
        except MissingError:
            return False
        return True

    def read_range(self, start: int, stop: int, version: str | None = None) -> bytes:
        """Exactly the bytes from `start` up to `stop`, and of this `version` if one is given."""
        if stop <= start:
            return b""
        data = (
            self._read_version(start, stop, version) if version else self._read_range(start, stop)
        )
        if len(data) != stop - start:
            raise StorageError(f"{self}: got {len(data)} of {stop - start} bytes")
        return data

    def clear(self) -> None:
        """Delete every file below this folder."""
        for entry in list(self.walk()):
            self.at(entry.uri).delete()

    def _read_version(self, start: int, stop: int, version: str) -> bytes:
        """A store that has conditional reads can save the second request."""
        data = self._read_range(start, stop)
        if self.stat().version != version:
            raise ChangedError(self.uri)
        return data

    @abstractmethod
    def stat(self) -> Entry:
        """Describe this file. A folder is a `MissingError`."""

    @abstractmethod
    def walk(self, on_fault: Callable[[str, str], None] | None = None) -> Iterator[Entry]:
        """Every file below this folder, in no set order. A missing folder is empty.

        `on_fault` is told of each folder or link that cannot be followed, and why. Without it,
        that is an error.
        """

    @abstractmethod
    def read(self) -> bytes:
        """The whole file."""

    @abstractmethod
    def write(self, data: bytes | memoryview) -> None:
        """Replace the file atomically."""

    @abstractmethod
    def create(self, data: bytes) -> bool:
        """Write the file only if it is not there, and say whether that happened."""

    @abstractmethod
    def move_to(self, target: "Location") -> None:
        """Make this file appear atomically at `target`, in the same store."""

    @abstractmethod
    def delete(self) -> None:
        """Delete the file if it is there."""

    @abstractmethod
    def _read_range(self, start: int, stop: int) -> bytes: ...
