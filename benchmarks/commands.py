"""Every command, as users call it. Run `python -m benchmarks.commands [COMMAND ...]`.

It needs a quiet machine, MinIO, 25 GB of disk and, on two cores, about 45 minutes.
"""

import os
import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import raywd
from benchmarks import interfaces, kinds
from benchmarks.cases import LARGE, OBJECTS, SMALL, Inputs, cases
from benchmarks.object_store import object_store
from benchmarks.plain_pool import plain_extract_s
from benchmarks.timing import heading, report
from raywd.pipeline import cluster
from raywd.settings.commands import COMMANDS

INTERFACES = {"CLI": interfaces.command_line, "Python": interfaces.python, "job": interfaces.job}
_TURNS = 3


@contextmanager
def fresh(case, inputs):
    """The case's options, with somewhere new to write."""
    target = inputs.new(case.writes[1] if case.writes else "unused")
    _bring_into_page_cache(inputs.on_disk(case.options.get("archive", str(target))))
    yield case.options | ({case.writes[0]: str(target)} if case.writes else {})
    shutil.rmtree(target.parent)


def _bring_into_page_cache(folder):
    """The plain code reads from there too."""
    distinct = {path.stat().st_ino: path for path in folder.rglob("*") if path.is_file()}
    for path in distinct.values():
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass


def cost(call, case, inputs):
    with fresh(case, inputs) as options:
        spent = interfaces.cost_of(lambda: call(case.command, options))
    print(f"{case.command}, {case.title}: {spent}", file=sys.stderr, flush=True)
    return spent


def in_kernels(case, inputs):
    with fresh(case, inputs) as options:
        return interfaces.kernel_s(case.command, options)


def pooled_plain_s(case, plain_s):
    """The plain code in a pool that wastes nothing: no start-up, no writing, every core busy."""
    core_s = sum(plain_s[kind][case.plain] * hours for kind, hours in case.hours.items())
    return core_s / min(os.cpu_count(), round(sum(case.hours.values()) * 3600 / kinds.SECONDS))


def row(case, costs, kernel_s, plain_s):
    def each(figure):
        return " / ".join(map(figure, costs))

    cells = [
        f"`{case.command.replace('clicks-', 'clicks ')}`, {case.title}",
        each(lambda spent: f"{spent.wall_s:.1f}"),
        each(lambda spent: f"{spent.peak_gb:.1f}"),
        case.hours and each(lambda spent: f"{sum(case.hours.values()) * 3600 / spent.cpu_s:,.0f}"),
        case.plain and each(lambda spent: f"{pooled_plain_s(case, plain_s) / spent.wall_s:.1f}"),
        kernel_s and each(lambda spent: f"{max(0, 1 - kernel_s / spent.cpu_s) * 100:.0f}"),
    ]
    return f"| {' | '.join(cell or '' for cell in cells)} |"


def start_up_aside(chosen, inputs):
    """`extract` on a Ray that is up, against a real pool."""
    heading()
    with cluster.scope():
        cluster.connect()
        raywd.extract(inputs.recordings("hour").path, inputs.new("store"), features="rms5")
        for case in (each for each in chosen if each.plain == "rms5"):
            archive = case.options["archive"]
            listed = inputs.recordings(LARGE).path if archive.startswith("s3://") else archive
            turns = [
                (
                    cost(interfaces.call_python, case, inputs).wall_s,
                    plain_extract_s(archive, listed),
                )
                for _ in range(_TURNS)
            ]
            ours_s, plain_s = np.median(turns, axis=0)
            report(f"`extract`, {case.title}", 4, plain_s, ours_s)
            print(
                f"Each turn: {[round(plain / ours, 1) for ours, plain in turns]}", file=sys.stderr
            )


def main(commands, folder):
    inputs = Inputs(folder)
    small, large = (
        [c for name in commands for c in cases(name, size, inputs)] for size in (SMALL, LARGE)
    )
    everything = sorted(small + large, key=lambda case: commands.index(case.command))
    os.sync()
    plain_s = kinds.main() if any(case.plain for case in everything) else {}
    print()
    if "extract" in commands:
        start_up_aside(large, inputs)

    for case in small:  # Imports and compiling, which Python's users pay for once.
        if case.command != "tune":
            in_kernels(case, inputs)
    kernels_s = [case.has_kernels and in_kernels(case, inputs) for case in everything]
    costs = []
    for name, interface in INTERFACES.items():
        print(f"Through {name}:", file=sys.stderr)
        with interface() as call:
            cost(call, next(cases("detect", SMALL, inputs)), inputs)
            costs.append([cost(call, case, inputs) for case in everything])

    titles = "Seconds", "Peak GB", "Audio hours a core-hour", "Times the plain", "% outside kernels"
    print(f"\n| {' / '.join(INTERFACES)} | {' | '.join(titles)} |\n" + "|---" * 6 + "|")
    for case, kernel_s, *own in zip(everything, kernels_s, *costs, strict=True):
        print(row(case, own, kernel_s, plain_s))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, object_store(Path(scratch, OBJECTS)):
        main(sys.argv[1:] or list(COMMANDS), Path(scratch))
