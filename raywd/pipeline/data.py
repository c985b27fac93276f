"""Spreading units of work over a cluster with Ray Data. Only small descriptions travel."""

import pickle
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

import ray
import ray.data

from raywd.errors import RaywdError
from raywd.pipeline.cluster import shows_chatter

T = TypeVar("T")
R = TypeVar("R")


def map_on_ray(work: Callable[[T], R], units: Sequence[T]) -> Generator[R, None, None]:
    """Yield each unit's result as soon as it is ready, in any order."""

    def run(row: dict[str, Any]) -> dict[str, Any]:
        return {"result": pickle.dumps(work(pickle.loads(row["unit"])))}

    # One block for each unit: Ray would otherwise merge them, and leave cores idle.
    rows = [{"unit": pickle.dumps(unit)} for unit in units]
    dataset = ray.data.from_items(rows, override_num_blocks=len(rows))
    dataset.context.enable_progress_bars = shows_chatter()
    try:
        for bundle in dataset.map(run).iter_internal_ref_bundles():
            for block in ray.get(list(bundle.block_refs)):
                yield from map(pickle.loads, block["result"].to_pylist())
    except ray.exceptions.RayError as error:
        raise RaywdError(f"Ray stopped the work: {str(error).strip().splitlines()[-1]}") from error
