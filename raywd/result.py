"""What every command returns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Result(ABC):
    """Its fields are the keys that `--json` prints. `output` is the path of what was made."""

    output: str | None

    @property
    def exit_code(self) -> int:
        return 0

    @abstractmethod
    def describe(self) -> str:
        """Plain text for a person."""
