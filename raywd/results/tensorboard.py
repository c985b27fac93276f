"""A trial's scalars and hyperparameters for TensorBoard.

Each epoch is a small event file of its own, so that a sweep shows live from an object store too.
"""

import struct
import time
from collections.abc import Mapping
from typing import Any

from tensorboardX.proto.event_pb2 import Event
from tensorboardX.record_writer import masked_crc32c
from tensorboardX.summary import hparams, scalar

from raywd.storage import Location


def log_epoch(
    run: Location, epoch: int, figures: Mapping[str, float], settings: Mapping[str, Any]
) -> None:
    summaries = [scalar(name, value) for name, value in figures.items()]
    if epoch == 1:
        # With no summary of the experiment, TensorBoard works out each setting's range itself.
        summaries.append(hparams(dict(settings), dict(figures))[1])
    events = [Event(wall_time=time.time(), step=epoch, summary=summary) for summary in summaries]
    (run / f"events.out.tfevents.{epoch:06d}").write(b"".join(_record(event) for event in events))


def _record(event: Any) -> bytes:
    body = event.SerializeToString()
    length = struct.pack("<Q", len(body))
    return b"".join(part + struct.pack("<I", masked_crc32c(part)) for part in (length, body))
