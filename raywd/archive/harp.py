"""The `harp` chunk of `.x.wav` and `.x.flac` files, the only record of their duty cycle."""

import struct
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from raywd.archive.header import Layout, check_format
from raywd.errors import DamagedAudioError

# Version, number of entries, longitude and latitude, of 56 bytes.
_HEADER = struct.Struct("<B35xHii10x")
# Date and time to the millisecond, length in bytes and rate, of 32 bytes.
_ENTRY = struct.Struct("<6BH4xI4xI8x")


class Entry(NamedTuple):
    """One write to disk. Entries' samples lie back to back, whatever time passed between them."""

    frames: int
    rate_hz: int
    start: datetime | None


class Harp(NamedTuple):
    entries: list[Entry]
    latitude: float | None
    longitude: float | None


def parse_harp(chunk: bytes, layout: Layout) -> Harp:
    if len(chunk) < _HEADER.size:
        raise DamagedAudioError("its HARP header is cut short")
    version, n_entries, longitude, latitude = _HEADER.unpack_from(chunk)
    # Version 2, which some firmware writes as a character, adds a float for each channel.
    extra = 4 * layout.channels if version in (2, ord("2")) else 0
    first, step = _HEADER.size + extra, _ENTRY.size + extra
    n_entries = min(n_entries, max(0, len(chunk) - first) // step)
    frame_bytes = layout.channels * (-(-layout.bits // 8) or 4)
    entries = [_entry(chunk, first + index * step, frame_bytes) for index in range(n_entries)]
    entries = [entry for entry in entries if entry.frames]
    for entry in entries:
        check_format(channels=layout.channels, rate_hz=entry.rate_hz)
    if not (latitude or longitude) or abs(latitude) > 90e5 or abs(longitude) > 360e5:
        return Harp(entries, None, None)
    return Harp(entries, latitude / 1e5, ((longitude + 180_00000) % 360_00000 - 180_00000) / 1e5)


def _entry(chunk: bytes, position: int, frame_bytes: int) -> Entry:
    year, month, day, hour, minute, second, milliseconds, size, rate_hz = _ENTRY.unpack_from(
        chunk, position
    )
    try:
        start = datetime(2000 + year, month, day, hour, minute, second, tzinfo=UTC)
    except ValueError:
        return Entry(size // frame_bytes, rate_hz, None)
    return Entry(size // frame_bytes, rate_hz, start + timedelta(milliseconds=milliseconds))
