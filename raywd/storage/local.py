"""Files on a local or mounted disk."""

import os
import stat
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from raywd.errors import StorageError, UsageError
from raywd.storage.location import Entry, Location, MissingError

# Where `ray job submit --working-dir` puts its copy of the folder.
_JOB_COPY = "/runtime_resources/working_dir_files/"


@dataclass(frozen=True)
class LocalPath(Location):
    def stat(self) -> Entry:
        with self._errors():
            status = os.stat(self.uri)
        if not stat.S_ISREG(status.st_mode):
            raise MissingError(f"{self}: not a file")
        return Entry(self.uri, status.st_size, str(status.st_mtime_ns), status.st_mtime)

    def walk(self, on_fault: Callable[[str, str], None] | None = None) -> Iterator[Entry]:
        """Links are followed, each folder once. Hidden folders are passed over."""
        seen: set[str] = set()
        paths = deque([self])
        while paths:
            path = paths.popleft()
            try:
                if not os.path.isdir(path.uri):
                    yield from [path.stat()] if path is not self else []
                elif (real := os.path.realpath(path.uri)) not in seen:
                    seen.add(real)
                    own, linked = path._children()
                    # Links come last, so that a folder is known by its own name.
                    paths.extendleft(own)
                    paths.extend(linked)
            except StorageError as error:
                if isinstance(error, MissingError) and not os.path.islink(path.uri):
                    continue  # It was deleted meanwhile.
                if on_fault is None:
                    raise
                on_fault(path.uri, str(error).removeprefix(f"{path}: "))

    def _children(self) -> tuple[list["LocalPath"], list["LocalPath"]]:
        """What is in this folder: first all but the links, then those."""
        children: tuple[list[LocalPath], list[LocalPath]] = ([], [])
        with self._errors(), os.scandir(self.uri) as listing:
            for child in sorted(listing, key=lambda child: child.name):
                if not (child.name.startswith(".") and os.path.isdir(child.path)):
                    children[child.is_symlink()].append(LocalPath(child.path))
        return children

    def read(self) -> bytes:
        with self._errors():
            return Path(self.uri).read_bytes()

    def write(self, data: bytes | memoryview) -> None:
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

    def _write_new(self, data: bytes | memoryview) -> None:
        if _JOB_COPY in self.uri:
            raise UsageError(
                "results would go into the job's copy of its working directory, which Ray deletes "
                "afterwards: give an s3:// prefix or an absolute path"
            )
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
