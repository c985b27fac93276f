"""Short, stable names for settings and inputs."""

import hashlib
import json
from typing import Any


def fingerprint(value: Any) -> str:
    """Sixteen hex digits that change whenever the JSON form of `value` does."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
