"""Which files of an archive are recordings, and which deployment each belongs to."""

from collections import defaultdict
from dataclasses import dataclass
from os.path import splitext

from raywd.archive.timestamps import settle_repeated_hour
from raywd.errors import UsageError
from raywd.fingerprint import fingerprint
from raywd.settings.archive import DeploymentSettings, RecordingSettings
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


def list_archive(
    archive: Location, settings: RecordingSettings, *, store: Location
) -> list[Source]:
    """Every recording in the archive, in order of path."""
    root, entries = _entries(archive)
    prefix = root.uri.rstrip("/") + "/"
    own_files = f"{store.uri}/" if store.uri.startswith(prefix) else "\0"
    entries = [entry for entry in entries if _is_visible(entry.uri[len(prefix) :])]
    logs = {
        entry.uri[: -len(_LOG_SUFFIX)]: entry
        for entry in entries
        if entry.uri.lower().endswith(_LOG_SUFFIX)
    }
    by_deployment: dict[str, list[Entry]] = defaultdict(list)
    for entry in _recordings([entry for entry in entries if not entry.uri.startswith(own_files)]):
        folder, separator, _ = _printable(entry.uri[len(prefix) :]).partition("/")
        by_deployment[settings.deployment or (folder if separator else root.name)].append(entry)

    if strangers := sorted(settings.deployments.keys() - by_deployment.keys()):
        raise UsageError(
            f"there are settings for deployment '{strangers[0]}', but {archive} has only: "
            + (", ".join(sorted(by_deployment)) or "no recordings")
        )
    sources = [
        source
        for name, members in by_deployment.items()
        for source in _sources(members, name, settings.for_deployment(name), logs)
    ]
    return sorted(sources, key=lambda source: source.entry.uri)


def _entries(archive: Location) -> tuple[Location, list[Entry]]:
    """The folder that deployments are named from, and the files."""
    if entries := list(archive.walk()):
        return archive, entries
    try:
        entries = [archive.stat()]
    except MissingError:
        raise UsageError(f"{archive}: no such file or folder, or it is empty") from None
    log = archive.at(splitext(archive.uri)[0] + _LOG_SUFFIX)
    return archive.parent, [*entries, log.stat()] if log.exists() else entries


def _is_visible(relative: str) -> bool:
    return not (relative.startswith(".") or "/." in relative or "__MACOSX/" in relative)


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
