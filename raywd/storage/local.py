"""Files on a local or mounted disk."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from raywd.errors import StorageError
from raywd.storage.location import Entry, Location, MissingError

# Folders that operating systems keep on external drives: unreadable, or full of deleted files.
_SYSTEM_FOLDERS = {"lost+found", "system volume information", "$recycle.bin", "@eadir", "#recycle"}


@dataclass(frozen=True)
class LocalPath(Location):
    def stat(self) -> Entry:
        with self._errors():
            status = os.stat(self.uri)
        if not stat.S_ISREG(status.st_mode):
            raise MissingError(f"{self}: not a file")
        return Entry(self.uri, status.st_size, str(status.st_mtime_ns), status.st_mtime)

    def walk(self) -> Iterator[Entry]:
        """Links are followed, each folder once. Hidden and system folders are passed over."""
        seen: set[str] = set()
        folders = [self]
        while folders:
            folder = folders.pop()
            if (real := os.path.realpath(folder.uri)) in seen:
                continue
            seen.add(real)
            children: list[os.DirEntry[str]] = []
            # A folder that cannot be listed raises: its files must not seem to have left.
            with suppress(MissingError), folder._errors(), os.scandir(folder.uri) as listing:
                children = sorted(listing, key=lambda child: child.name, reverse=True)
            for child in children:
                if not child.is_dir():
                    with suppress(MissingError):
                        yield self.at(child.path).stat()
                elif not child.name.startswith(".") and child.name.lower() not in _SYSTEM_FOLDERS:
                    # Links come last, so that a folder is known by its own name.
                    folders.insert(0 if child.is_symlink() else len(folders), self.at(child.path))

    def read(self) -> bytes:
        with self._errors():
            return Path(self.uri).read_bytes()

    def write(self, data: bytes) -> None:
        temporary = self.parent / f".{uuid.uuid4().hex}.tmp"
        try:
            with self._errors():
                temporary._write_new(data)
                os.replace(temporary.uri, self.uri)
        finally:
            temporary.delete()

    def create(self, data: bytes) -> bool:
        with self._errors():
            os.makedirs(self.parent.uri, exist_ok=True)
            try:
                self._write_new(data)
            except FileExistsError:
                return False
        return True

    def move_to(self, target: Location) -> None:
        with self._errors():
            os.makedirs(target.parent.uri, exist_ok=True)
            os.replace(self.uri, target.uri)

    def delete(self) -> None:
        with suppress(MissingError), self._errors():
            os.unlink(self.uri)

    def _read_range(self, start: int, stop: int) -> bytes:
        with self._errors(), open(self.uri, "rb") as file:
            file.seek(start)
            return file.read(stop - start)

    def _write_new(self, data: bytes) -> None:
        os.makedirs(self.parent.uri, exist_ok=True)
        with open(self.uri, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError) as error:
            raise MissingError(f"{self}: {error.strerror}") from error
        except OSError as error:
            raise StorageError(f"{self}: {error.strerror}") from error
