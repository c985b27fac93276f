"""A seekable file over ranged reads, for libraries that want a file object."""

import io
from collections.abc import Iterator
from typing import Any, NamedTuple

from raywd.storage.ahead import ahead
from raywd.storage.location import Location

_FIRST_FETCH = 64 << 10
_FULL_FETCH = 4 << 20
# A request costs as much CPU time as a few megabytes do.
_EXPECTED_REMOTE_FETCH = 16 << 20
# Enough to hide over 100 ms of latency, and that one connection is slower than the analysis.
_FETCHES_AHEAD = 4


class _Buffer(NamedTuple):
    span: range
    data: memoryview


class RangedFile(io.RawIOBase):
    """Fetches little at first, which suits headers, and more as reading goes on in order.

    With a `version`, every byte comes from that version of the file.
    """

    def __init__(
        self,
        location: Location,
        size: int,
        version: str | None = None,
        *,
        first_fetch: int = _FIRST_FETCH,
    ) -> None:
        self.location, self.size = location, size
        self._version = version
        self._position = 0
        # The one before the last is kept too, since a segment's margin reaches back.
        self._last = self._earlier = _Buffer(range(0), memoryview(b""))
        self._fetch = self._first_fetch = first_fetch
        self._expected = range(0)
        self._coming: Iterator[bytes] = iter(())

    def expect(self, start: int, stop: int) -> None:
        """Say that these bytes will be read in order, so that they come in few, exact requests.

        From a remote store they begin to come at once.
        """
        if start in self._last.span:
            start = self._last.span.stop
        location, version, stop = self.location, self._version, min(stop, self.size)
        remote = location.is_remote
        step = _EXPECTED_REMOTE_FETCH if remote else _FULL_FETCH

        def fetch(first: int) -> bytes:
            return location.read_range(first, min(first + step, stop), version)

        self._expected = firsts = range(start, stop, step)
        self._coming = ahead(fetch, firsts, depth=_FETCHES_AHEAD) if remote else map(fetch, firsts)

    def read_at(self, start: int, count: int) -> memoryview:
        """Up to `count` bytes: fewer only at the end of the file."""
        stop = min(start + count, self.size)
        pieces = []
        while start < stop:
            if start not in self._last.span and start not in self._earlier.span:
                self._earlier, self._last = self._last, self._fetch_at(start, stop)
            span, data = self._last if start in self._last.span else self._earlier
            pieces.append(data[start - span.start : stop - span.start])
            start += len(pieces[-1])
        return pieces[0] if len(pieces) == 1 else memoryview(b"".join(pieces))

    def _fetch_at(self, start: int, stop: int) -> _Buffer:
        expected = self._expected
        if expected.start <= start < min(expected.start + expected.step, expected.stop):
            self._expected = range(0)  # If this fetch fails, none of the rest is coming.
            start, data = expected.start, next(self._coming)
            self._expected = range(start + len(data), expected.stop, expected.step)
        else:
            in_order = start == self._last.span.stop > 0
            self._fetch = min(2 * self._fetch, _FULL_FETCH) if in_order else self._first_fetch
            stop = max(stop, min(start + self._fetch, self.size))
            data = self.location.read_range(start, stop, self._version)
        return _Buffer(range(start, start + len(data)), memoryview(data))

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
