"""A seekable file over ranged reads, for libraries that want a file object."""

import io
from typing import Any

from raywd.storage.location import Location

_FIRST_FETCH = 64 << 10
_LARGEST_FETCH = 4 << 20


class RangedFile(io.RawIOBase):
    """Fetches little at first, which suits headers, and more as reading goes on in order."""

    def __init__(self, location: Location, size: int) -> None:
        self.location, self.size = location, size
        self._position = 0
        self._buffer, self._buffer_start = memoryview(b""), 0
        self._fetch = _FIRST_FETCH
        self._expected = range(0)

    def expect(self, start: int, stop: int) -> None:
        """Say that these bytes will be read in order, so that they come in few, exact requests."""
        self._expected = range(start, min(stop, self.size))

    def read_at(self, start: int, count: int) -> memoryview:
        """Up to `count` bytes: fewer only at the end of the file."""
        start = min(start, self.size)
        stop = min(start + count, self.size)
        buffer_stop = self._buffer_start + len(self._buffer)
        if self._buffer_start <= start and stop <= buffer_stop:
            return self._buffer[start - self._buffer_start : stop - self._buffer_start]
        in_order = len(self._buffer) > 0 and self._buffer_start <= start <= buffer_stop
        kept = self._buffer[start - self._buffer_start :].tobytes() if in_order else b""
        self._fetch = min(2 * self._fetch, _LARGEST_FETCH) if in_order else _FIRST_FETCH
        first = start + len(kept)
        if first in self._expected:
            ahead = min(first + _LARGEST_FETCH, self._expected.stop)
        else:
            ahead = min(first + self._fetch, self.size)
        self._buffer = memoryview(self.location.read_range(first, max(stop, ahead)))
        self._buffer_start = first
        wanted = self._buffer[: stop - first]
        return memoryview(kept + wanted) if kept else wanted

    def readinto(self, target: Any) -> int:
        data = self.read_at(self._position, len(target))
        target[: len(data)] = data
        self._position += len(data)
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, (0, self._position, self.size)[whence] + offset)
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
