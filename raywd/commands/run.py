"""Run the steps of a job file, on one Ray. Each step does only what an earlier run left."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import raywd
from raywd.errors import UsageError
from raywd.pipeline import cluster
from raywd.result import Result
from raywd.settings.base import PathOrUri
from raywd.settings.job import HANDED_ON, parse_job, setting_name
from raywd.workflows.documents import read_settings_file

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class RunResult(Result):
    """`output` is the last step's."""

    commands: list[str]
    steps: list[Result]

    @property
    def exit_code(self) -> int:
        return max(step.exit_code for step in self.steps)

    def describe(self) -> str:
        pairs = zip(self.commands, self.steps, strict=True)
        return "\n\n".join(f"== {command} ==\n{step.describe()}" for command, step in pairs)


@cluster.scope()
def run(job: PathOrUri, set: Sequence[str] = (), **overrides: Any) -> RunResult:
    """Keyword arguments, or `KEY=VALUE` texts in `set`, overrule the file's settings."""
    for assignment in set:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UsageError(f"--set takes KEY=VALUE, not '{assignment}'")
        overrides[setting_name(key)] = value
    document = read_settings_file(job)
    try:
        steps = parse_job(document, overrides)
    except UsageError as error:
        raise UsageError(f"{job}: {error}") from None

    results, inputs = [], dict[str, Any]()
    for number, step in enumerate(steps, 1):
        log.info("Step %d of %d: %s", number, len(steps), step.command)
        command = getattr(raywd, step.command.replace("-", "_"))
        results.append(command(**step.with_inputs(inputs)))
        for name, field in HANDED_ON.get(step.command, {}).items():
            inputs[name] = getattr(results[-1], field)
    commands = [step.command for step in steps]
    return RunResult(output=results[-1].output, commands=commands, steps=results)
