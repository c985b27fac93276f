"""Builders of recordings, whole and damaged."""

import struct
from pathlib import Path

import numpy as np
import soundfile


def noise(seconds, rate=48_000, seed=0, channels=None):
    """Values that 16 bits hold exactly, so that every lossless format stores the same audio."""
    shape = (round(seconds * rate), *([channels] if channels else []))
    return np.rint(np.random.default_rng(seed).normal(0, 1000, shape)).astype(np.float32) / 32768


def write(path, audio=None, rate=48_000, *, seconds=2, seed=0, **options):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, noise(seconds, rate, seed) if audio is None else audio, rate, **options)
    return path


def chunk(name, payload):
    return name + struct.pack("<I", len(payload)) + payload + b"\0" * (len(payload) % 2)


def wav_header(data_bytes, rate=48_000, channels=1, extra=b""):
    body = chunk(b"fmt ", struct.pack("<HHIIHH", 1, channels, rate, 0, 2 * channels, 16)) + extra
    sizes = [size % 2**32 for size in (12 + len(body) + data_bytes, data_bytes)]
    return (
        struct.pack("<4sI4s", b"RIFF", sizes[0], b"WAVE")
        + body
        + b"data"
        + struct.pack("<I", sizes[1])
    )


def pcm(audio):
    return np.rint(audio * 32768).astype("<i2").tobytes()


def harp_header(entries, *, rate=48_000, channels=1, version=1):
    """A `.x.wav` header for entries of (start, seconds), whose `fmt ` rate is wrong on purpose."""
    extra = struct.pack("<f", 1) * channels if version == 2 else b""
    site = (
        b"V2",
        b"DL41",
        b"SITE",
        b"TEST",
        1,
        b"12345678",
        len(entries),
        -15_954_000,
        2_157_000,
        720,
    )
    payload = struct.pack("<B10s4s4s8sB8sHiih8x", version, *site) + extra
    position = 0
    for start, seconds in entries:
        size = round(seconds * rate) * 2 * channels
        clock = (start.year - 2000, *start.timetuple()[1:6], start.microsecond // 1000)
        payload += struct.pack("<6BHIIIIB7x", *clock, position, size, 0, rate, 1) + extra
        position += size
    return wav_header(position, rate // 2, channels, chunk(b"harp", payload))


def write_harp(path, entries, *, rate=48_000, channels=1, version=1):
    """Write `.x.wav` or `.x.flac`, and return the samples."""
    header = harp_header(entries, rate=rate, channels=channels, version=version)
    audio = noise(sum(seconds for _, seconds in entries), rate, channels=channels)
    write(path, audio, rate // 2)
    if path.suffix == ".wav":
        path.write_bytes(header + pcm(audio))
        return audio
    pieces = [header[:12], header[12:36], header[36:-8], header[-8:]]
    blocks = b"".join(
        struct.pack(">I", 2 << 24 | len(each) + 4) + b"riff" + each for each in pieces
    )
    flac = path.read_bytes()
    path.write_bytes(flac[:42] + blocks + flac[42:])
    return audio
