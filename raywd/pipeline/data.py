"""Spreading units of work over a cluster with Ray Data. Only small descriptions travel."""

import pickle
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar
from unittest.mock import patch

import pyarrow as pa
import ray
import ray.data
from ray.data._internal.execution.resource_manager import ResourceManager

from raywd.errors import RaywdError
from raywd.pipeline import cluster

T = TypeVar("T")
R = TypeVar("R")

# Ray takes a millisecond to accept each unit, so a large job goes to it in waves. Cores idle for
# half a unit at each wave's end.
_SMALLEST_WAVE = 2_000
_UNITS_PER_CORE = 50
# With less of the CPUs than this, the other nodes could not keep up.
_CPU_NODES_SHARE = 0.25
# Ray Data runs one task at a time until its second look at the cluster, by default after a second.
_LOOK_AGAIN_S = 0.1


def map_on_ray(work: Callable[[T], R], units: Iterable[T]) -> Generator[R, None, None]:
    """Yield each unit's result as soon as it is ready, in any order."""

    def run(row: dict[str, Any]) -> dict[str, Any]:
        return {"result": pickle.dumps(work(pickle.loads(zlib.decompress(row["unit"]))))}

    try:
        with patch.object(ResourceManager, "GLOBAL_LIMITS_UPDATE_INTERVAL_S", _LOOK_AGAIN_S):
            for dataset in waves(units):
                for bundle in dataset.map(run, **_off_gpu_nodes()).iter_internal_ref_bundles():
                    for block in ray.get(list(bundle.block_refs)):
                        yield from map(pickle.loads, block["result"].to_pylist())
    except ray.exceptions.RayError as error:
        raise RaywdError(f"Ray stopped the work: {str(error).strip().splitlines()[-1]}") from error


def waves(units: Iterable[Any]) -> Iterator[ray.data.Dataset]:
    # One block for each unit: Ray would otherwise merge them, and leave cores idle.
    blocks = (pa.table({"unit": [zlib.compress(pickle.dumps(unit), 1)]}) for unit in units)
    while wave := list(
        islice(blocks, max(_SMALLEST_WAVE, _UNITS_PER_CORE * cluster.connect().cpus))
    ):
        dataset = ray.data.from_blocks(wave)
        dataset.context.enable_progress_bars = cluster.shows_chatter()
        yield dataset


def _off_gpu_nodes() -> dict[str, Any]:
    """Decoding leaves those to the work that needs them, and lets an autoscaler release them."""
    nodes = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
    cpus = {name: resources.get("CPU", 0) for name, resources in nodes.items()}
    with_gpus = [name for name, resources in nodes.items() if resources.get("GPU")]
    elsewhere = sum(cpus.values()) - sum(cpus[name] for name in with_gpus)
    if not with_gpus or elsewhere <= _CPU_NODES_SHARE * sum(cpus.values()):
        return {}
    # With a fallback, Ray would use the GPU nodes whenever the others are busy.
    return {"label_selector": {"ray.io/node-id": f"!in({','.join(with_gpus)})"}}
