"""Time zones, moments and file-name patterns as users type them."""

import re
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])(\d{1,2})(?::?([0-5]\d))?", re.IGNORECASE)
_DIRECTIVES = {
    "%Y": r"(?P<year>\d{4})",
    "%y": r"(?P<year>\d{2})",
    "%m": r"(?P<month>\d{2})",
    "%b": r"(?P<month>(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))",
    "%d": r"(?P<day>\d{2})",
    "%j": r"(?P<day_of_year>\d{3})",
    "%H": r"(?P<hour>\d{2})",
    "%M": r"(?P<minute>\d{2})",
    "%S": r"(?P<second>\d{2})",
    "%f": r"(?P<fraction>\d{1,6})",
    "%z": r"(?P<zone>Z|[+-]\d{2}:?\d{2})",
    "%s": r"(?P<epoch>\d{9,10})",
    "%%": "%",
    "*": "[^/]*?",
}


@cache
def parse_zone(name: str) -> tzinfo:
    """An IANA zone such as Europe/Madrid, or a fixed offset such as UTC-8 or +05:30."""
    if name.upper() in ("UTC", "GMT", "Z"):
        return UTC
    if (offset := _OFFSET.fullmatch(name)) and int(offset[2]) <= 14:
        shift = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-shift if offset[1] == "-" else shift)
    # Abbreviations are refused: CET follows daylight saving, EST does not, and IST is three zones.
    for known in available_timezones():
        if "/" in known and known.lower() == name.lower():
            return ZoneInfo(known)
    raise ValueError("give a zone such as Europe/Madrid, or a fixed offset such as UTC-8")


def parse_moment(text: str, zone: tzinfo, *, end_of_day: bool = False) -> datetime:
    """An ISO 8601 time, in `zone` unless it names its own. A bare date is its start or its end."""
    try:
        moment = datetime.combine(date.fromisoformat(text), datetime.min.time())
        moment += timedelta(days=end_of_day)
    except (ValueError, OverflowError):
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            raise ValueError("give a time such as 2021-06-10 or 2021-06-10T14:30") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


@cache
def compile_pattern(pattern: str) -> re.Pattern[str]:
    """A `strftime`-style pattern as a regular expression in which every field has its full width.

    `strptime` would accept too few digits, and read 231103120000 as the year 2311.
    """
    tokens = re.findall(r"%.?|.", pattern)
    if unknown := [token for token in tokens if token[0] == "%" and token not in _DIRECTIVES]:
        raise ValueError(f"{unknown[0]} is not one of {' '.join(_DIRECTIVES)}")
    body = "".join(_DIRECTIVES.get(token, re.escape(token)) for token in tokens)
    try:
        expression = re.compile(
            rf"(?<!\d){body}(?!\d)" if tokens[0][0] == "%" else rf"{body}(?!\d)"
        )
    except re.error:
        raise ValueError("a field appears twice; write * for a part to pass over") from None
    fields = expression.groupindex.keys()
    has_day = {"month", "day"} <= fields or "day_of_year" in fields
    if "epoch" not in fields and not ({"year", "hour"} <= fields and has_day):
        raise ValueError("a pattern needs a year, a day and an hour, as in %Y%m%d_%H%M%S")
    return expression
