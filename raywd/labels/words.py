"""Text as it is compared: without case, accents, spacing or punctuation."""

import re
import unicodedata
from functools import lru_cache


def words_of(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKD", text).casefold()
    return re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f]", "", plain))


@lru_cache(maxsize=4096)
def key_of(text: str) -> str:
    return "".join(words_of(text))
