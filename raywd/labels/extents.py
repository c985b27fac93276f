"""The stretch of audio that each row of a table speaks of: a whole file, a part, or a UTC time."""

import re
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import NamedTuple

from raywd.errors import UsageError
from raywd.labels.label import FOREVER_S
from raywd.labels.moments import is_clock, possible_orders, read_moment, split_moment
from raywd.labels.numbers import is_number
from raywd.labels.tables import Table
from raywd.labels.words import words_of
from raywd.settings.labels import LabelSettings
from raywd.settings.times import parse_zone

# A point label is given a length, so that it lies in exactly one segment.
_INSTANT_S = 1e-3
_DAY_S = 86_400
_ELAPSED = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):([0-5]\d(?:[.,]\d{1,9})?)")
_UNIT = re.compile(r" ?(s|secs?|seconds)$")
_STAMP = re.compile(r"\d{8}([ ]?\d{6})?")

Times = list[float | None]


class Extent(NamedTuple):
    start_s: float = 0.0
    end_s: float = FOREVER_S
    utc: bool = False


def read_extents(table: Table, files: list[str], settings: LabelSettings) -> list[Extent]:
    """A row that gives a file and no times speaks of the whole file."""
    start_texts, end_texts, utc = _time_texts(table)
    given = [text for text in start_texts if text]
    has_end = any(end_texts) or any(table.texts("duration")) or settings.label_duration
    # Beside one row for each file, a date with no end only says when the file was recorded.
    per_file = all(files) and not has_end and len(set(files)) == len(files)
    if per_file and (utc or not any(map(_is_seconds, given))):
        return [Extent()] * len(files)
    if utc:
        starts, ends = _moments(table, start_texts, end_texts, settings)
    else:
        starts, ends = (read_seconds(table, texts) for texts in (start_texts, end_texts))
    durations = _durations(table) if given and None in ends else ends

    extents = []
    for index, (start, end) in enumerate(zip(starts, ends, strict=True)):
        if start is None:
            if end is not None or durations[index] is not None or not files[index]:
                raise table.error(index, "it has no start" if any(given) else "it names no file")
            extents.append(Extent())
            continue
        if end is None:
            if (duration := durations[index] or settings.label_duration) is None:
                raise table.error(index, "it has no end or duration; add one, or --label-duration")
            end = start + duration
        if end < start:
            raise table.error(index, "it ends before it starts")
        extents.append(Extent(start, max(end, start + _INSTANT_S), utc))
    return extents


def read_seconds(table: Table, texts: list[str]) -> Times:
    """Seconds, or h:mm:ss, or m:ss."""

    def read(text: str) -> float | None:
        if elapsed := _ELAPSED.fullmatch(text):
            hours, minutes, seconds = elapsed.groups("0")
            return int(hours) * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))
        if text and not 0 <= (value := table.number(_UNIT.sub("", text))) < 1e9:
            raise ValueError("is not a number of seconds into a recording")
        return value if text else None

    return table.parse(texts, read)


def _durations(table: Table) -> Times:
    texts = table.texts("duration")
    for index, text in enumerate(texts):
        if text.count(":") == 1:
            raise table.error(index, f"{text[:80]!r} could be hours or minutes; write h:mm:ss")
    return read_seconds(table, texts)


def _time_texts(table: Table) -> tuple[list[str], list[str], bool]:
    """Each row's start and end, joined to any date column, and whether they are dates."""
    starts, ends, dates = table.texts("start"), table.texts("end"), table.texts("date")
    if not any(starts) and not any(table.files()):
        return dates, table.texts("end_date"), True
    # Most of the first rows decide, so that one bad cell is blamed for what it is.
    sample = list(islice(filter(None, starts), 25))
    seconds = sum(map(_is_seconds, sample))
    # A site's log counts from no file's start: numbers there are a spreadsheet's serial dates.
    is_log = "deployment" in table.roles and not table.annotates and not any(table.files())
    if 2 * seconds >= len(sample) and not is_log:
        return starts, ends, False
    if 2 * sum(map(is_clock, sample)) < len(sample):
        return starts, _dated(ends, starts), True
    if not any(dates):
        return starts, ends, False
    end_dates = [own or day for own, day in zip(table.texts("end_date"), dates, strict=True)]
    return _dated(starts, dates), _dated(ends, end_dates), True


def _is_seconds(text: str) -> bool:
    return is_number(_UNIT.sub("", text)) and not _STAMP.fullmatch(text)


def _dated(texts: list[str], dates: list[str]) -> list[str]:
    return [
        f"{split_moment(day)[0]} {text}" if is_clock(text) else text
        for text, day in zip(texts, dates, strict=True)
    ]


def _moments(
    table: Table, starts: list[str], ends: list[str], settings: LabelSettings
) -> tuple[Times, Times]:
    heading = " ".join(
        table.header[column]
        for column in map(table.column, ("start", "date"))
        if column is not None
    )
    zone = parse_zone(settings.label_timezone or "UTC")
    if {"utc", "gmt"} & set(words_of(heading)):
        zone = UTC
    elif "local" in words_of(heading) and not settings.label_timezone:
        raise UsageError(f"{table.name}: its times are local; give their zone by --label-timezone")
    orders = [settings.date_order] if settings.date_order else possible_orders(starts + ends)

    def read_start(text: str) -> float | None:
        return read_moment(text, orders, zone) if text else None

    def read_end(text: str) -> float | None:
        moment = read_start(text)
        if text and not split_moment(text)[1]:
            raise ValueError("could mean that day's start or its end; add a time of day")
        return moment

    start_times, end_times = table.parse(starts, read_start), table.parse(ends, read_end)
    for index, text in enumerate(table.texts("end")):
        start, end = start_times[index], end_times[index]
        # 23:30 to 00:15 runs past midnight, where 10:00 to 09:00 is more likely a slip.
        if start and end and start - end > _DAY_S / 2 and is_clock(text):
            end_times[index] = (datetime.fromtimestamp(end, zone) + timedelta(days=1)).timestamp()
    return start_times, end_times
