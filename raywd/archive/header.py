"""What a file says about its own samples, corrected to what it really holds."""

from dataclasses import dataclass, field
from typing import NamedTuple

from raywd.errors import DamagedAudioError
from raywd.storage import RangedFile

MOST_CHANNELS = 128
FASTEST_RATE_HZ = 2_000_000
LONGEST_FILE_DAYS = 31
MOST_CHUNKS = 1_000
LARGEST_METADATA = 16 << 20


class Layout(NamedTuple):
    """All that a worker needs to read samples.

    `encoding` is a NumPy type such as `<i2` (or `<i3`) for raw samples that begin at byte
    `offset`. It is `flac`, with the stream at `offset`, or `other` for what libsndfile decodes.
    `bits` is zero unless samples are exact integers.
    """

    encoding: str
    offset: int
    channels: int
    bits: int
    frames: int


@dataclass
class Header:
    layout: Layout
    rate_hz: int
    notes: list[str] = field(default_factory=list)
    comment: str = ""
    harp_chunk: bytes | None = None


def check_format(*, channels: int, rate_hz: float, frames: int = 0) -> None:
    """Refuse what no recorder writes, before anything is sized by it."""
    if not 1 <= channels <= MOST_CHANNELS:
        raise DamagedAudioError(f"its header claims {channels} channels (1 to {MOST_CHANNELS})")
    if not 1 <= rate_hz <= FASTEST_RATE_HZ:
        raise DamagedAudioError(f"its header claims {rate_hz:,} Hz (1 to {FASTEST_RATE_HZ:,})")
    if (days := frames / rate_hz / 86_400) > LONGEST_FILE_DAYS:
        raise DamagedAudioError(f"it would last {days:,.0f} days (at most {LONGEST_FILE_DAYS})")


def id3_length(file: RangedFile) -> int:
    """Bytes of the tag that may come before an MP3 or FLAC stream."""
    opening = bytes(file.read_at(0, 10))
    size = sum(byte << 7 * place for place, byte in enumerate(opening[:5:-1]))
    return 10 + size if opening.startswith(b"ID3") else 0


def unread_note(n_bytes: int) -> str:
    return f"unread data: {n_bytes:,} bytes follow the audio, and may be more of it"


def cut_short_note(frames: int, claimed: int) -> str:
    return f"cut short: it holds {frames:,} of the {claimed:,} samples that its header claims"
