"""Dates and times as people type them. The order of day and month is never guessed."""

import calendar
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from typing import get_args

from raywd.settings.labels import DateOrder
from raywd.settings.times import parse_zone

_CLOCK = re.compile(
    r"(?P<hour>\d{1,2}):(?P<minute>\d\d)(:(?P<second>\d\d([.,]\d+)?))?"
    r" ?(?P<half>[AP])?(\.?M\.?)? ?(?P<zone>Z|UTC|GMT|(UTC|GMT)? ?[+-]\d[\d:]{0,4})?$",
    re.IGNORECASE,
)
_COMPACT = re.compile(r"^(\d{8})[T_ -]?(\d\d)(\d\d)(\d\d)")
_MONTHS = {
    name[:length].lower(): number
    for number, name in enumerate(calendar.month_name)
    for length in (3, 4, 9)
    if name
}
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", re.IGNORECASE)
_UNREADABLE = "is not a date and time; write one like 2021-06-10 14:30:00"
_LONGEST = 80


def is_clock(text: str) -> bool:
    """Whether this is a time with no date."""
    return bool(_CLOCK.match(text))


def split_moment(text: str) -> tuple[str, re.Match[str] | None]:
    """The date, and the time of day if there is one."""
    text = _COMPACT.sub(r"\1 \2:\3:\4", " ".join(text[:_LONGEST].split()))
    clock = _CLOCK.search(text)
    return (text[: clock.start()].rstrip("Tt_, ") if clock else text), clock


def possible_orders(texts: Sequence[str]) -> list[DateOrder]:
    """The orders of day, month and year under which the most of these dates exist."""
    dates = {split_moment(text)[0] for text in set(texts) if text}
    fits = {order: sum(bool(_date(d, order)) for d in dates) for order in get_args(DateOrder)}
    return [order for order, fit in fits.items() if fit == max(fits.values())]


def read_moment(text: str, orders: Sequence[DateOrder], zone: tzinfo) -> float:
    """Seconds since 1970. The time is in `zone` unless it states its own."""
    day_text, clock = split_moment(text)
    days = sorted({day for order in orders if (day := _date(day_text, order))})
    if not days:
        raise ValueError(_UNREADABLE)
    if len(days) > 1:
        raise ValueError(
            f"could be {days[0]:%d %B %Y} or {days[1]:%d %B %Y}; "
            f"say whether the day or the month comes first with --date-order {' or '.join(orders)}"
        )
    moment = datetime.combine(days[0], time(), zone)
    if clock:
        moment += _since_midnight(clock)
        if clock["zone"]:
            moment = moment.replace(tzinfo=parse_zone(clock["zone"].strip()))
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():
        raise ValueError(f"came twice or never in {zone}, as the clocks changed; add its offset")
    return moment.astimezone(UTC).timestamp()


def _since_midnight(clock: re.Match[str]) -> timedelta:
    hour, minute = int(clock["hour"]), int(clock["minute"])
    second = float((clock["second"] or "0").replace(",", "."))
    if clock["half"] and hour <= 12:
        hour = hour % 12 + 12 * (clock["half"] in "Pp")
    # 24:00 ends a day, and some recorders write a 60th second.
    if minute > 59 or second >= 61 or (hour, minute, second) > (24, 0, 0):
        raise ValueError(_UNREADABLE)
    return timedelta(hours=hour, minutes=minute, seconds=second)


@lru_cache(maxsize=1 << 16)
def _date(text: str, order: DateOrder) -> date | None:
    """A year of four digits in front, or a month's name, overrules `order`."""
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", _WEEKDAY.sub("", text).lower())
    fields = re.findall(r"\d+|[^\W\d_]+", re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text))
    if len(fields) != 3:
        return None
    layout: str = order
    if len(fields[0]) == 4 and fields[0].isdigit():
        layout = "ymd"
    elif fields[0] in _MONTHS or fields[1] in _MONTHS:
        layout = "mdy" if fields[0] in _MONTHS else "dmy"
    year, month, day = (fields[layout.index(letter)] for letter in "ymd")
    with suppress(ValueError, OverflowError):
        full_year = datetime.strptime(year, "%y").year if len(year) == 2 else int(year)
        if 1900 <= full_year < 2200:
            return date(full_year, _MONTHS.get(month) or int(month), int(day))
    return None
