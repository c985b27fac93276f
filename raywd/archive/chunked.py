"""WAV, RF64, Wave64 and AIFF headers.

A recorder that loses power, or writes past 4 GiB, leaves a wrong size in the header, and other
readers then drop audio silently. Here the size counts only if the rest of the file agrees.
"""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from raywd.archive.header import (
    LARGEST_METADATA,
    MOST_CHUNKS,
    Header,
    Layout,
    check_format,
    cut_short_note,
    unread_note,
)
from raywd.errors import DamagedAudioError
from raywd.storage import RangedFile

_METADATA = re.compile(
    rb"LIST|list|[iI][dD]3 |ID3[\x02-\x04]|bext|iXML|axml|_PMX|guan|wamd|cue |smpl|PEAK|JUNK|junk"
    rb"|PAD |FLLR|fact|levl|MARK|COMT|ANNO|NAME|AUTH|APPL"
)
_TAIL = 1 << 20
_COMMENT = 4096


class Container(NamedTuple):
    first_chunk: int
    chunk_header: struct.Struct
    alignment: int
    # Wave64 counts a chunk's header in its size.
    counted_header: int = 0


class Chunk(NamedTuple):
    name: bytes
    start: int
    size: int


RIFF = Container(12, struct.Struct("<4sI"), 2)
CONTAINERS = {
    b"RIFF": RIFF,
    b"RF64": RIFF,
    b"BW64": RIFF,
    b"riff": Container(40, struct.Struct("<4s12xQ"), 8, 24),
    b"FORM": Container(12, struct.Struct(">4sI"), 2),
}


def read_chunked(file: RangedFile, container: Container) -> Header | None:
    """The header, or None if the samples are compressed."""
    found: dict[bytes, bytes] = {}
    for chunk in _chunks(file, container, container.first_chunk):
        if chunk.name in (b"data", b"SSND"):
            break
        if chunk.name in (b"fmt ", b"COMM", b"ds64", b"harp", b"LIST"):
            found[chunk.name] = bytes(file.read_at(chunk.start, min(chunk.size, LARGEST_METADATA)))
    else:
        raise DamagedAudioError("its header is damaged or cut short: there is no data chunk")

    _, start, size = chunk
    if chunk.name == b"SSND":
        skipped = 8 + struct.unpack(">I", file.read_at(start, 4))[0]
        start, size = start + skipped, max(0, size - skipped)
    elif b"ds64" in found and size == 0xFFFFFFFF:
        (size,) = struct.unpack_from("<8xQ", found[b"ds64"])
    if b"fmt " not in found and b"COMM" not in found:
        return None
    encoding, channels, rate_hz = (
        _wave_format(found[b"fmt "]) if b"fmt " in found else _aiff_format(found[b"COMM"])
    )
    if encoding is None:
        return None

    width = int(encoding[2])
    stop = _end_of_samples(file, container, start, size)
    frames, claimed = max(0, stop - start) // (width * channels), size // (width * channels)
    notes = []
    if frames < claimed:
        notes.append(cut_short_note(frames, claimed))
    elif frames > claimed:
        notes.append(f"wrong size in its header: all {frames:,} samples are read, not {claimed:,}")
    if stop < file.size and bytes(file.read_at(stop, 4)) in CONTAINERS:  # Files were joined.
        notes.append(unread_note(file.size - stop))
    # Only a name that could be an AudioMoth's is worth a request for the trailing comment.
    hexadecimal = re.fullmatch(r"[0-9A-Fa-f]{8}\.\w+", file.location.name)
    comment = found.get(b"LIST") or (bytes(file.read_at(stop, _COMMENT)) if hexadecimal else b"")
    return Header(
        Layout(encoding, start, channels, 0 if encoding[1] == "f" else 8 * width, frames),
        rate_hz,
        notes,
        comment[:_COMMENT].decode("latin-1"),
        found.get(b"harp"),
    )


def _chunks(file: RangedFile, container: Container, position: int) -> Iterator[Chunk]:
    for _ in range(MOST_CHUNKS):
        start = position + container.chunk_header.size
        if start > file.size:
            return
        name, size = container.chunk_header.unpack(file.read_at(position, start - position))
        if not re.fullmatch(rb"[ -~]{4}", name):
            return
        size = max(0, size - container.counted_header)
        yield Chunk(name, start, size)
        position = start + size
        # Not every writer adds the byte that should pad an odd size.
        if container.alignment > 2 or (size % 2 and file.read_at(position, 1) == b"\0"):
            position += -size % container.alignment


def _wave_format(chunk: bytes) -> tuple[str | None, int, int]:
    tag, channels, rate_hz, frame_bytes, bits = struct.unpack_from("<HHI4xHH", chunk)
    check_format(channels=channels, rate_hz=rate_hz)
    if tag == 0xFFFE:
        (tag,) = struct.unpack_from("<H", chunk, 24)
    # 24 valid bits may sit in 32, but a frame size that cannot hold the bits is simply wrong.
    width = max(-(-bits // 8), frame_bytes // channels)
    kind = {1: "u" if width == 1 else "i", 3: "f"}.get(tag)
    return _encoding("<", kind, width), channels, rate_hz


def _aiff_format(chunk: bytes) -> tuple[str | None, int, int]:
    channels, bits, exponent, mantissa = struct.unpack_from(">H4xHHQ", chunk)
    rate_hz = round(mantissa * 2.0 ** (min(exponent - 16383, 64) - 63))
    check_format(channels=channels, rate_hz=rate_hz)
    compression = chunk[18:22].lower() or b"none"
    kind = {b"none": "i", b"twos": "i", b"sowt": "i", b"fl32": "f", b"fl64": "f"}.get(compression)
    order = "<" if compression == b"sowt" else ">"
    return _encoding(order, kind, -(-bits // 8)), channels, rate_hz


def _encoding(order: str, kind: str | None, width: int) -> str | None:
    if kind and width not in ((4, 8) if kind == "f" else (1, 2, 3, 4)):
        raise DamagedAudioError(f"its header claims {8 * width}-bit samples")
    return kind and f"{order}{kind}{width}"


def _end_of_samples(file: RangedFile, container: Container, start: int, size: int) -> int:
    """Where the samples stop: as the header says, perhaps modulo 4 GiB, or else at the metadata."""
    wraps = max(0, file.size - start - size) >> 32
    for stop in (start + size + (wraps << 32), start + size):
        padded = stop + -(stop - start) % container.alignment
        if stop <= file.size <= padded or (
            stop < file.size and any(_is_trailer(file, container, each) for each in {stop, padded})
        ):
            return stop
    tail_start = max(start, file.size - _TAIL)
    for match in _METADATA.finditer(bytes(file.read_at(tail_start, _TAIL))):
        if _chunks_reach_end(file, container, tail_start + match.start()):
            return tail_start + match.start()
    return file.size


def _is_trailer(file: RangedFile, container: Container, position: int) -> bool:
    """Whether what lies from here on is metadata or padding, not more samples."""
    left = file.size - position
    opening = bytes(file.read_at(position, 4))
    return (
        _METADATA.match(opening) is not None
        or (left == 128 and opening.startswith(b"TAG"))
        or _chunks_reach_end(file, container, position)
        or (left <= _TAIL and not bytes(file.read_at(position, left)).strip(b"\0"))
    )


def _chunks_reach_end(file: RangedFile, container: Container, position: int) -> bool:
    ends = [chunk.start + chunk.size for chunk in _chunks(file, container, position)]
    return bool(ends) and 0 <= file.size - ends[-1] < container.alignment
