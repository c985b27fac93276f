"""Doing units of work in this process, when they would be over before Ray had started."""

import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice

from joblib import cpu_count

from raywd.pipeline.planning import Unit
from raywd.pipeline.worker import Report

# Kernels let other threads run, but beyond this many the Python between them is the limit.
_MOST_THREADS = 4
_THREAD_EFFICIENCY = 0.8
# Starting Ray, importing libraries in its workers and stopping it.
_RAY_OVERHEAD_S = 12.0
# Ctrl-C waits for the units under way.
LONGEST_THREAD_UNIT_S = 1.0


def thread_count() -> int:
    """joblib's count keeps to a container's or a scheduler's limit, as Ray's does."""
    return min(_MOST_THREADS, cpu_count())


def beats_starting_ray(cost_s: float) -> bool:
    """Whether threads would finish so many core-seconds first."""
    on_ray_s = _RAY_OVERHEAD_S + cost_s / cpu_count()
    return cost_s / (thread_count() * _THREAD_EFFICIENCY) < on_ray_s


def map_on_threads(
    work: Callable[[Unit], Report], units: Iterable[Unit]
) -> Generator[Report, None, None]:
    """Never on the main thread, where Ctrl-C could land in a decoder and pass for damaged audio."""
    counted_s = time.process_time()

    def with_own_time(report: Report) -> Report:
        """A unit's own count would include its neighbours'."""
        nonlocal counted_s
        before_s, counted_s = counted_s, time.process_time()
        return report._replace(core_s=counted_s - before_s)

    waiting = iter(units)
    # The first goes alone, since it imports libraries and builds what the others share.
    with _pool() as threads:
        yield from map(with_own_time, threads.map(work, islice(waiting, 1)))
    # A thread that has run PyTorch keeps its share of the cores, so these are new ones.
    with _torch_sharing_cores(), _pool() as threads:
        yield from map(with_own_time, threads.map(work, waiting))


@contextmanager
def _pool() -> Iterator[ThreadPoolExecutor]:
    threads = ThreadPoolExecutor(thread_count())
    try:
        yield threads
    finally:
        threads.shutdown(cancel_futures=True)


@contextmanager
def _torch_sharing_cores() -> Iterator[None]:
    if not (torch := sys.modules.get("torch")):
        yield
        return
    before = torch.get_num_threads()
    torch.set_num_threads(max(1, before // thread_count()))
    try:
        yield
    finally:
        torch.set_num_threads(before)
