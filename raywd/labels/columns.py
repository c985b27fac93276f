"""What a column holds, from its heading. Within a role, the more telling headings come first."""

import re
from collections.abc import Sequence

from raywd.labels.words import words_of

_HEADINGS = {
    "file": "beginfile file filename fname soundfile audiofile audiofilename wavfile wavfilename "
    "recording recordingname recordingfile audio wav clip",
    "path": "beginpath filepath fullpath audiopath path folder directory",
    "file_offset": "fileoffsets fileoffset",
    "start": "begintimes offsets offsetsec offsetseconds starts startsec startseconds starttimes "
    "begins onsets onset offset detectionstartdatetime startdatetime start starttime begin "
    "begintime encounterstart segmentstart from datetime timestamp time",
    "end": "endtimes ends endsec endseconds stops detectionenddatetime enddatetime end endtime "
    "stop stoptime encounterend segmentend to",
    "duration": "durations durationsec durationseconds duration deltatimes lengths",
    "date": "startdate begindate date",
    "end_date": "enddate stopdate",
    "label": "label labels present presence presentabsent presenceabsence detectionresultcode "
    "detected annotation annotations class truth target detection tags tag soundtype calltype",
    "species": "species speciescode speciesname speciesid commonname scientificname "
    "detectionsoundsourcecode",
    "certainty": "certainty confidence",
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
_ZONES = {"utc", "gmt", "local"}


def heading_key(heading: str) -> str:
    return "".join(word for word in words_of(_REMARK.sub("", heading[:200])) if word not in _ZONES)


def roles_of(header: Sequence[str]) -> dict[str, list[int]]:
    """The columns that could play each role, the likeliest first."""
    keys = [heading_key(heading) for heading in header]
    if {"onset", "onsets"} & set(keys):  # Beside an onset, an offset is where the sound ends.
        keys = [{"offset": "end", "offsets": "ends"}.get(key, key) for key in keys]
    roles: dict[str, list[int]] = {}
    for _, column, key in sorted((_RANKS[k], c, k) for c, k in enumerate(keys) if k in _ROLES):
        roles.setdefault(_ROLES[key], []).append(column)
    return roles
