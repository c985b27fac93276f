"""Results go to stdout, everything else to stderr, and the exit status tells what is left."""

import atexit
import dataclasses
import gc
import json
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

import raywd
from raywd.cli.interrupts import insistent_interrupts
from raywd.cli.parser import build_parser
from raywd.errors import RaywdError, UsageError

_INTERRUPTED = 130


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a progress bar swaps it so that lines go above the bar.
        print(self.format(record), file=sys.stderr, flush=True)


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(build_parser().parse_args(arguments))
    command, as_json = options.pop("command"), options.pop("json", False)
    verbose, quiet = options.pop("verbose", False), options.pop("quiet", False)
    log = logging.getLogger("raywd")
    log.handlers, log.propagate = [_Stderr()], False
    log.setLevel(logging.DEBUG if verbose else logging.WARNING if quiet else logging.INFO)
    atexit.register(gc.freeze)  # Or Python spends a second sorting PyTorch's objects as it ends.

    try:
        with insistent_interrupts(), redirect_stdout(sys.stderr):  # Ray prints there too.
            result = getattr(raywd, command.replace("-", "_"))(**options)
    except KeyboardInterrupt:
        return _fail("interrupted; the same command continues the work", _INTERRUPTED, as_json)
    except RaywdError as error:
        log.debug("The error came from here:", exc_info=True)
        return _fail(str(error), 2 if isinstance(error, UsageError) else 1, as_json)
    _show(json.dumps(dataclasses.asdict(result)) if as_json else result.describe())
    return result.exit_code


def _show(text: str) -> None:
    try:
        print(text, flush=True)
    except BrokenPipeError:  # As in `raywd ... | head`. Python would try again as it ends.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, status: int, as_json: bool) -> int:
    print(f"raywd: {message}", file=sys.stderr)
    if as_json:
        _show(json.dumps({"output": None, "error": message}))
    return status
