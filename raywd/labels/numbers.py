"""Numbers with a decimal point or a decimal comma. One that could be read both ways is an error."""

import math
import re
from collections.abc import Iterable

_SPACES = str.maketrans({"\u2212": "-"} | dict.fromkeys(" '\u00a0\u202f\u2019"))
_PLAIN = re.compile(r"[+-]?(\d+[.,]?|\d*[.,]\d+)([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_LONGEST = 64


def is_number(text: str) -> bool:
    text = text.translate(_SPACES)
    return len(text) <= _LONGEST and bool(_PLAIN.fullmatch(text) or _GROUPED.fullmatch(text))


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The marks that these cells show to be decimal ones."""
    return {
        mark[-1]
        for text in set(texts)
        if (mark := re.findall("[.,]", text)) and is_number(text) and not _EITHER.fullmatch(text)
        if mark.count(mark[-1]) == 1
    }


def read_number(text: str, marks: set[str]) -> float:
    """`marks` are the decimal marks of the table's other numbers, which settle 1,234 and 1.234."""
    if not is_number(text):
        raise ValueError("is not a number")
    text = text.translate(_SPACES)
    if _EITHER.fullmatch(text):
        if (marks or {"."}) != {text[-4]}:
            raise ValueError("could be a decimal or thousands; write it with no thousands mark")
    elif grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    if not math.isfinite(value := float(text.replace(",", "."))):
        raise ValueError("is too large")
    return value
