"""The stretch of audio that each row of a table speaks of: a whole file, a part, or a UTC time."""

import re
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import NamedTuple

from raywd.errors import UsageError
from raywd.labels.columns import unit_s
from raywd.labels.label import FOREVER_S
from raywd.labels.moments import is_clock, possible_orders, read_moment, split_moment
from raywd.labels.numbers import is_number
from raywd.labels.tables import Table
from raywd.labels.words import words_of
from raywd.labels.zones import read_zones
from raywd.settings.labels import LabelSettings

# A point label is given a length, so that it lies in exactly one segment.
_INSTANT_S = 1e-3
_DAY_S = 86_400
_ELAPSED = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):([0-5]\d(?:[.,]\d{1,9})?)")
_UNIT = re.compile(r" ?(s|secs?|seconds)$")
_STAMP = re.compile(r"\d{8}([ ]?\d{6})?")
_BOUNDS = re.compile(r"start|begin|onset|offset|\b(t?end|endtime|stop)")
_TOOK_UTC = "Took times with no zone for UTC; if they are not, give --label-timezone"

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
    untimed = all(files) and not given and not any(end_texts) and not any(table.texts("duration"))
    if untimed or (per_file and (utc or not any(map(_is_seconds, given)))):
        _require_no_unread_bounds(table)
        return [Extent()] * len(files)
    if utc:
        starts, ends = _moments(table, start_texts, end_texts, settings)
    else:
        starts, ends = read_seconds(table, "start"), read_seconds(table, "end")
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


def _require_no_unread_bounds(table: Table) -> None:
    for column, heading in table.unknown_columns().items():
        if _BOUNDS.search(" ".join(words_of(heading))) and any(table.cells(column)):
            raise UsageError(
                f"{table.name}: the column {heading[:80]!r} may say where a label lies; "
                "head such columns 'start (s)' and 'end (s)', or remove them"
            )


def read_seconds(table: Table, role: str) -> Times:
    """A column of numbers in its heading's unit, or of h:mm:ss, or of m:ss."""
    unit = unit_s(table.heading(role))

    def read(text: str) -> float | None:
        if text and unit != 1 and not is_number(text):
            raise ValueError("is not a plain number in its heading's unit")
        if elapsed := _ELAPSED.fullmatch(text):
            hours, minutes, seconds = elapsed.groups("0")
            return int(hours) * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))
        if text and not 0 <= (value := unit * table.number(_UNIT.sub("", text))) < 1e9:
            raise ValueError("is not a number of seconds into a recording")
        return value if text else None

    return table.parse(table.texts(role), read)


def _durations(table: Table) -> Times:
    texts = table.texts("duration")
    for index, text in enumerate(texts):
        if text.count(":") == 1:
            raise table.error(index, f"{text[:80]!r} could be hours or minutes; write h:mm:ss")
    return read_seconds(table, "duration")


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
    stated = read_zones(table, settings)
    zones = [zone or UTC for zone in stated]
    orders = [settings.date_order] if settings.date_order else possible_orders(starts + ends)

    def read(index: int, text: str, *, is_end: bool) -> float | None:
        if not text:
            return None
        clock = split_moment(text)[1]
        if not stated[index] and not (clock and clock["zone"]) and _TOOK_UTC not in table.notes:
            table.notes.append(_TOOK_UTC)
        try:
            moment = read_moment(text, orders, zones[index])
            if is_end and not clock:
                raise ValueError("could mean that day's start or its end; add a time of day")
        except ValueError as error:
            raise table.error(index, f"{text[:80]!r} {error}") from None
        return moment

    start_times = [read(index, text, is_end=False) for index, text in enumerate(starts)]
    end_times = [read(index, text, is_end=True) for index, text in enumerate(ends)]
    for index, text in enumerate(table.texts("end")):
        start, end, zone = start_times[index], end_times[index], zones[index]
        # 23:30 to 00:15 runs past midnight, where 10:00 to 09:00 is more likely a slip.
        if start and end and start - end > _DAY_S / 2 and is_clock(text):
            end_times[index] = (datetime.fromtimestamp(end, zone) + timedelta(days=1)).timestamp()
    return start_times, end_times
