"""Which files of an archive are recordings, and which deployment each belongs to."""

import re
from collections import defaultdict
from dataclasses import dataclass
from os.path import splitext
from typing import NamedTuple

from raywd.archive.instructions import Instructions
from raywd.archive.timestamps import settle_repeated_hour
from raywd.errors import UsageError
from raywd.fingerprint import fingerprint
from raywd.settings.archive import DeploymentSettings
from raywd.storage import Entry, Location, MissingError

AUDIO_SUFFIXES = frozenset(
    ".wav .wave .bwf .rf64 .w64 .flac .aif .aiff .aifc .mp3 .ogg .opus .caf .au".split()  # noqa: SIM905
)
# Audio that cannot be read is named as failed, so that nobody takes it for analysed.
_TO_CONVERT = {
    ".sud": "a compressed SoundTrap file: convert it to WAV with SoundTrap Host",
    **dict.fromkeys(
        (".aac", ".dsg", ".m4a", ".wac", ".w4v", ".wma", ".wv"),
        "an audio format that raywd cannot read: convert it to WAV or FLAC",
    ),
}
_LOG_SUFFIX = ".log.xml"
# Hidden files, and the folders that systems keep on drives, which may hold deleted recordings.
_PASSED_OVER = re.compile(
    r"(?:^|/)(?:\.|"
    r"(?:__MACOSX|lost\+found|System Volume Information|[$#]recycle(?:\.bin)?|@eaDir)(?:/|$))",
    re.IGNORECASE,
)


@dataclass(slots=True)
class Source:
    """A recording as the listing shows it, before it is opened."""

    entry: Entry
    deployment: str
    settings: DeploymentSettings
    log: Entry | None = None
    # Which pass through the hour that repeats when clocks go back, where the neighbours tell.
    fold: int | None = None
    problem: str | None = None
    stamp: str = ""


class Listing(NamedTuple):
    """Files that may be recordings, and the folders and links that could not be followed."""

    root: Location
    entries: list[Entry]
    unreachable: dict[str, str]


def list_archive(archive: Location, *, store: Location) -> Listing:
    faults: dict[str, str] = {}
    root, entries = archive, list(archive.walk(on_fault=faults.__setitem__))
    if not entries and not faults:
        try:
            root, entries = archive.parent, [archive.stat()]
        except MissingError:
            raise UsageError(f"{archive}: no such file or folder, or it is empty") from None
        if (log := archive.at(splitext(archive.uri)[0] + _LOG_SUFFIX)).exists():
            entries.append(log.stat())
    prefix = root.uri.rstrip("/") + "/"
    own_files = (f"{store.uri}/",) if store.uri.startswith(prefix) else ()

    def counts(uri: str) -> bool:
        return not (_PASSED_OVER.search(uri[len(prefix) :]) or uri.startswith(own_files))

    unreachable = {_printable(uri): cause for uri, cause in faults.items() if counts(uri)}
    return Listing(root, [entry for entry in entries if counts(entry.uri)], unreachable)


def sources_in(listing: Listing, instructions: Instructions) -> list[Source]:
    """Every recording, in order of path."""
    logs = {
        entry.uri[: -len(_LOG_SUFFIX)]: entry
        for entry in listing.entries
        if entry.uri.lower().endswith(_LOG_SUFFIX)
    }
    groups: dict[tuple[str, DeploymentSettings], list[Entry]] = defaultdict(list)
    for entry in _recordings(listing.entries):
        groups[instructions.for_file(_printable(entry.uri))].append(entry)
    sources = [each for key, entries in groups.items() for each in _sources(entries, *key, logs)]
    return sorted(sources, key=lambda source: source.entry.uri)


def _recordings(entries: list[Entry]) -> list[Entry]:
    """The audio files, and those that still need converting."""
    parts = [splitext(entry.uri) for entry in entries]
    converted = {stem for stem, suffix in parts if suffix.lower() in AUDIO_SUFFIXES}
    return [
        entry
        for entry, (stem, suffix) in zip(entries, parts, strict=True)
        if suffix.lower() in AUDIO_SUFFIXES
        or (suffix.lower() in _TO_CONVERT and stem not in converted)
    ]


def _sources(
    entries: list[Entry], deployment: str, settings: DeploymentSettings, logs: dict[str, Entry]
) -> list[Source]:
    folds = settle_repeated_hour([entry.uri for entry in entries], settings)
    common = fingerprint([deployment, settings.model_dump()])
    sources = []
    for entry in entries:
        stem, suffix = splitext(entry.uri)
        log, fold, problem = logs.get(stem), folds.get(entry.uri), _TO_CONVERT.get(suffix.lower())
        if (printable := _printable(entry.uri)) != entry.uri:
            entry, problem = entry._replace(uri=printable), "its path is not UTF-8: rename it"
        stamp = f"{entry.size} {entry.version} {log and log.version} {fold} {common}"
        sources.append(Source(entry, deployment, settings, log, fold, problem, stamp))
    return sources


def _printable(path: str) -> str:
    return path.encode(errors="backslashreplace").decode()
