"""The zone of each row's times: from their heading, a column of zones, or the settings."""

from datetime import tzinfo

from raywd.errors import UsageError
from raywd.labels.columns import zone_in
from raywd.labels.tables import Table
from raywd.settings.labels import LabelSettings
from raywd.settings.times import parse_zone


def read_zones(table: Table, settings: LabelSettings) -> list[tzinfo | None]:
    """None where nothing states one."""
    headings = [table.heading(role) for role in ("start", "end", "date", "end_date")]
    stated = {zone.upper().replace("GMT", "UTC"): zone for zone in map(zone_in, headings) if zone}
    if len(stated) > 1:
        raise UsageError(f"{table.name}: its times mix zones ({', '.join(stated)}); keep to one")
    name = next(iter(stated.values()), "")
    try:
        return [parse_zone(name)] * len(table.rows)
    except ValueError:
        given = settings.label_timezone
    texts = [text or given or "" for text in table.texts("zone")]
    if not all(texts) and (name or any(texts)):
        cause = f"its time is {name or 'in no zone'}; give the zone by --label-timezone"
        raise table.error(texts.index(""), cause)
    return table.parse(texts, lambda text: parse_zone(text) if text else None)
