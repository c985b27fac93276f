"""Running the real command line."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil


def command(*arguments):
    return [sys.executable, "-m", "raywd", *map(str, arguments)]


def raywd_cli(*arguments, **environment):
    return subprocess.run(
        command(*arguments),
        capture_output=True,
        text=True,
        env=os.environ | environment,
        timeout=600,
    )


def raywd_json(*arguments, **environment):
    finished = raywd_cli(*arguments, "--json", **environment)
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


@contextmanager
def started(*arguments, **environment):
    """A running command, which is ended with all its children afterwards."""
    pipe = subprocess.PIPE
    process = psutil.Popen(
        command(*arguments),
        stdout=pipe,
        stderr=pipe,
        text=True,
        env=os.environ | environment,
        # A shell makes its background jobs ignore Ctrl-C, and children would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            kill_all([*process.children(recursive=True), process])
        process.communicate()


def kill_all(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def still_running(processes):
    running = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                running.append(process)
    return running


def ray_workers(driver, doing):
    """The driver's Ray workers whose title shows that they are `doing` something."""
    found = []
    for child in driver.children(recursive=True):
        with suppress(psutil.Error):
            title = " ".join(child.cmdline())
            if title.startswith("ray::") and doing in title:
                found.append(child)
    return found
