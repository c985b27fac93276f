"""What a column holds, from its heading. Within a role, the more telling headings come first."""

import re
from collections.abc import Sequence

from raywd.labels.words import key_of, words_of

_HEADINGS = {
    "file": "beginfile file filename fname soundfile audiofile audiofilename wavfile wavfilename "
    "recording recordingname recordingfile audio wav clip",
    "path": "beginpath filepath fullpath audiopath path folder directory",
    "file_offset": "fileoffsets fileoffset",
    "start": "begintimes offsets starts starttimes begins onsets onset offset "
    "detectionstartdatetime startdatetime start starttime begin begintime tstart timestart "
    "encounterstart segmentstart from datetime timestamp time",
    "end": "endtimes ends stops detectionenddatetime enddatetime end endtime stop stoptime tend "
    "tstop timeend encounterend segmentend to",
    "duration": "durations duration deltatimes lengths",
    "zone": "timezone tz",
    "date": "startdate begindate date",
    "end_date": "enddate stopdate",
    "label": "label labels present presence presentabsent presenceabsence detectionresultcode "
    "detected annotation annotations class truth target detection tags tag soundtype calltype",
    "species": "species speciescode speciesname speciesid commonname scientificname "
    "detectionsoundsourcecode",
    "certainty": "certainty confidence certaintylevel confidencelevel verified validated",
    "deployment": "deployment deploymentid deploymentname deploymentcode dataset site sitename "
    "siteid station",
    "project": "project",
    "group": "group groupid",
    "score": "score probability prob prediction",
    "selection": "selection view",
}
_ROLES = {key: role for role, keys in _HEADINGS.items() for key in keys.split()}
_RANKS = {key: rank for rank, key in enumerate(_ROLES)}
# A format or a legend in brackets, as in "Start (dd/mm/yyyy)" or "Present (1 = yes)".
_REMARK = re.compile(r"[(\[][^()\[\]]*[/:=][^()\[\]]*[)\]]")
_ZONE_WORDS = {"utc", "gmt", "local"}
# The most exact first: "Start (local, UTC+2)" is in UTC+2.
_ZONES = [
    re.compile(r"(?i:UTC|GMT) ?[+-]\d[\d:]*|(?<=[(\[])[+-]\d[\d:]*(?=[)\]])"),
    re.compile(
        r"(?i:Africa|America|Antarctica|Arctic|Asia|Atlantic|Australia|Etc|Europe|Indian|Pacific"
        r"|US)/[\w/+-]+"
    ),
    re.compile(r"(?<![A-Za-z])(?i:utc|gmt|local)(?![A-Za-z])"),
    re.compile(r"(?<=[(\[])[A-Z]{1,4}T(?=[)\]])"),
]
_UNITS_S = {
    word: seconds
    for words, seconds in {
        "ms msec millisecond milliseconds": 1e-3,
        "s sec secs second seconds": 1.0,
        "min mins minute minutes": 60.0,
        "h hr hrs hour hours": 3600.0,
    }.items()
    for word in words.split()
}
_TIMED = {"file_offset", "start", "end", "duration"}


def zone_in(heading: str) -> str:
    """The zone that a heading states, as written, if any."""
    return next((found[0] for zone in _ZONES if (found := zone.search(heading[:200]))), "")


def unit_s(heading: str) -> float:
    """The seconds in the unit that ends a heading."""
    return _UNITS_S.get("".join(_words(heading)[-1:]), 1.0)


def heading_key(heading: str) -> str:
    """A heading without its remarks and zone, and with any unit of time written as seconds."""
    if key_of(heading) in ("utcoffset", "gmtoffset"):
        return "timezone"
    *rest, last = _words(heading) or [""]
    stem = "".join(rest)
    if last in _UNITS_S:
        for key in (f"{stem}s", stem):
            if _ROLES.get(key) in _TIMED:
                return key
    # "Label 2" is a second analyst's.
    return stem if last.isdigit() and _ROLES.get(stem) == "label" else stem + last


def _words(heading: str) -> list[str]:
    plain = _REMARK.sub("", heading[:200]).replace(zone_in(heading) or " ", " ")
    return [word for word in words_of(plain) if word not in _ZONE_WORDS]


def roles_of(header: Sequence[str]) -> dict[str, list[int]]:
    """The columns that could play each role, the likeliest first."""
    keys = [heading_key(heading) for heading in header]
    if {"onset", "onsets"} & set(keys):  # Beside an onset, an offset is where the sound ends.
        keys = [{"offset": "end", "offsets": "ends"}.get(key, key) for key in keys]
    roles: dict[str, list[int]] = {}
    for _, column, key in sorted((_RANKS[k], c, k) for c, k in enumerate(keys) if k in _ROLES):
        roles.setdefault(_ROLES[key], []).append(column)
    return roles
