"""Job files: shared settings, then steps. Every step is checked before any of them runs."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import yaml

from raywd.errors import UsageError
from raywd.settings.commands import COMMANDS

_LARGEST_FILE = 1 << 20
# What a step's result gives to later steps, unless the job says otherwise.
HANDED_ON = {
    "simulate": {"archive": "archive", "labels": "labels"},
    "train": {"model": "output"},
    "detect": {"scores": "output"},
}
_STEPS = [name for name in COMMANDS if name not in ("run", "demo")]


class Step(NamedTuple):
    command: str
    options: dict[str, Any]

    def with_inputs(self, earlier: Mapping[str, Any]) -> dict[str, Any]:
        fields = COMMANDS[self.command].settings.model_fields
        return {name: value for name, value in earlier.items() if name in fields} | self.options


class _TextLoader(yaml.BaseLoader):
    """Leaves values as text, as flags are. YAML would read +02:00 as 120, and NO as false."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def construct_scalar(self, node: Any) -> Any:
        is_null = node.style is None and node.value in ("", "~", "null")
        return None if is_null else super().construct_scalar(node)


def parse_job(text: bytes, overrides: Mapping[str, Any]) -> list[Step]:
    """`overrides` beat a step's own settings, which beat the shared ones."""
    shared = _settings(_load(text), "a job file")
    listed = shared.pop("steps", None)
    if not isinstance(listed, list) or not listed:
        raise UsageError("a job file needs `steps:`, a list of commands such as `- extract`")
    steps, inputs = [], dict[str, str]()
    unused = {*shared, *overrides}
    for number, entry in enumerate(listed, 1):
        command, own = _command(entry, number)
        fields = COMMANDS[command].settings.model_fields
        # A job file states all that it wants, so it inherits nothing from earlier runs.
        general = {"remember": False, "store": overrides.get("out", shared.get("out"))} | shared
        if command == "simulate":  # Its folder is not the store, and its deployments are a number.
            fields = {name: fields[name] for name in fields.keys() & {"seed"}}
        options = _within(general, fields) | own | _within(overrides, fields)
        step = Step(command, options)
        try:
            COMMANDS[command].settings.check(step.with_inputs(inputs))
        except UsageError as error:
            raise UsageError(f"step {number} ({command}): {error}") from None
        steps.append(step)
        unused -= fields.keys()
        inputs |= dict.fromkeys(HANDED_ON.get(command, ()), "from an earlier step")
    if unused:
        raise UsageError(f"unknown setting '{min(unused)}': no step of this job takes it")
    return steps


def _load(text: bytes) -> Any:
    if len(text) > _LARGEST_FILE:
        raise UsageError(f"a job file may have at most {_LARGEST_FILE:,} bytes")
    try:
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise UsageError(f"{line}{error.problem}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise UsageError(f"not YAML in UTF-8: {' '.join(str(error).split())}") from None


def _command(entry: Any, number: int) -> tuple[str, dict[str, Any]]:
    if isinstance(entry, dict) and len(entry) != 1:
        raise UsageError(f"step {number} must be one command, with its settings indented under it")
    command, own = next(iter(entry.items())) if isinstance(entry, dict) else (entry, None)
    if command not in _STEPS:
        raise UsageError(f"step {number}: '{command}' is not one of {', '.join(_STEPS)}")
    return command, _settings(own or {}, f"step {number}")


def _settings(values: Any, what: str) -> dict[str, Any]:
    """Keys may be spelled as their flags are."""
    if not isinstance(values, dict):
        raise UsageError(f"{what} must be made of `key: value` lines")
    settings = {setting_name(str(key)): value for key, value in values.items()}
    if isinstance(deployments := settings.get("deployments"), dict):
        settings["deployments"] = {
            name: _settings(own or {}, f"deployment {name}") for name, own in deployments.items()
        }
    return settings


def setting_name(key: str) -> str:
    return "from_model" if key == "from" else key.replace("-", "_")


def _within(values: Mapping[str, Any], fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in fields}
