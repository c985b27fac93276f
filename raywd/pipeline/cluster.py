"""Joining a Ray cluster, or starting a private one for as long as a command runs.

A Ray that raywd starts listens on loopback, demands a token that is never written to disk, reports
no usage and asks no cloud where it runs. Ray is imported only when it is needed.
"""

import logging
import os
import secrets
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

from raywd.errors import RaywdError

log = logging.getLogger(__name__)

_PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Despite its name, this keeps Ray on loopback.
    "RAY_AUTH_MODE": "token",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_GRAFANA_HOST": "DISABLED",
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.2",  # Or each epoch's report may block for 2 s.
}
# Only descriptions of work pass through the object store.
_OBJECT_STORE_BYTES = 1 << 30
_CHATTY_LOGGERS = ("ray", "ray.data", "ray.train")

_scopes: list[ExitStack] = []


class Resources(NamedTuple):
    cpus: int
    gpus: int


@contextmanager
def scope() -> Iterator[None]:
    """Ray, if anything inside asks for it, stays up until the outermost scope ends."""
    with ExitStack() as stack:
        _scopes.append(stack)
        try:
            yield
        finally:
            _scopes.remove(stack)


def is_wanted() -> bool:
    """Whether Ray is up, or the user has named a cluster, as `ray job submit` does."""
    ray = sys.modules.get("ray")
    return bool(os.environ.get("RAY_ADDRESS")) or (ray is not None and ray.is_initialized())


def shows_chatter() -> bool:
    return log.isEnabledFor(logging.DEBUG)


def is_own() -> bool:
    """Whether the Ray in use is this machine alone, and so will not grow."""
    return (os.environ.get("RAY_ADDRESS") or "local") == "local"


@contextmanager
def quiet() -> Iterator[None]:
    """Silence the Ray libraries imported so far, unless raywd logs at DEBUG."""
    with ExitStack() as stack:
        for logger in map(logging.getLogger, () if shows_chatter() else _CHATTY_LOGGERS):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield


def connect() -> Resources:
    """Make sure that Ray is up. Call inside `scope()`."""
    ray = sys.modules.get("ray")
    if ray is None or not ray.is_initialized():
        session = _own_ray() if is_own() else _session(address=os.environ["RAY_ADDRESS"])
        _scopes[0].enter_context(session)
    resources = sys.modules["ray"].cluster_resources()
    return Resources(max(1, int(resources.get("CPU", 0))), int(resources.get("GPU", 0)))


@contextmanager
def _own_ray() -> Iterator[None]:
    log.info("Starting Ray on this machine")
    with (
        patch.dict(os.environ, _PRIVATE | {"RAY_AUTH_TOKEN": secrets.token_hex(32)}),
        tempfile.TemporaryDirectory(prefix="raywd-") as home,
    ):
        from ray._private.node import Node
        from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

        # Ray's dashboard process queries three clouds' metadata addresses, even with usage
        # reports off, unless it finds this file in its home folder.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        start_api_server = Node.start_api_server

        def start_in_private_home(*arguments: Any, **options: Any) -> Any:
            with patch.dict(os.environ, HOME=home, PYTHONPATH=os.pathsep.join(sys.path)):
                return start_api_server(*arguments, **options)

        AuthenticationTokenLoader.instance().reset_cache()
        try:
            with (
                patch.object(Node, "start_api_server", start_in_private_home),
                # The variable comes too late if the caller has imported Ray already.
                patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
                _session(
                    address="local",
                    include_dashboard=False,
                    object_store_memory=_OBJECT_STORE_BYTES,
                ),
            ):
                yield
        finally:
            AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def _session(**options: Any) -> Iterator[None]:
    import ray
    import ray.data

    chatter = shows_chatter()
    on_terminate = signal.getsignal(signal.SIGTERM)
    with quiet():
        try:
            try:
                level = logging.INFO if chatter else logging.CRITICAL
                ray.init(log_to_driver=chatter, logging_level=level, **options)
            except Exception as error:
                raise RaywdError(f"no Ray at '{options['address']}': {error}") from error
            # Ray's own handler would exit without releasing the leases.
            if threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, on_terminate)
            yield
        finally:
            ray.shutdown(wait_for_processes=True)
