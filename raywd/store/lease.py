"""One writer at a time, with nothing to clean up when a writer dies.

A lease is a numbered file, and the highest number holds. Taking over means creating the next
number, which only one contender can do. Ages are read off the store's own clock.
"""

import logging
import os
import socket
import threading
import time
import uuid
from contextlib import suppress
from typing import Self

from raywd.errors import RaywdError, StorageError
from raywd.storage import Entry, Location, MissingError

log = logging.getLogger(__name__)

LAPSE_S = 20.0
_RENEW_S = 3.0
_POLL_S = 0.5
_RELEASED = b"released"


class Lease:
    """Entering waits for the lease. `taken_over` then says whether the last holder died."""

    def __init__(self, folder: Location, *, purpose: str) -> None:
        self._folder, self._purpose = folder, purpose
        run = uuid.uuid4().hex[:8]
        self._holder = f"run {run} (process {os.getpid()} on {socket.gethostname()})".encode()
        self._number = 0
        self._renewed = 0.0
        self._lock = threading.Lock()
        self._finished = threading.Event()
        self.taken_over = False

    def __enter__(self) -> Self:
        announced = False
        while (holder := self._try_to_take()) is not None:
            if holder and not announced:
                log.info("Waiting for %s, which is writing %s", holder, self._purpose)
                announced = True
            time.sleep(_POLL_S)
        threading.Thread(target=self._keep_renewing, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        # If this fails, the lease lapses by itself.
        with self._lock, suppress(StorageError):
            self._file(self._number).write(_RELEASED)

    def check(self) -> None:
        """Call before each write: a holder that stalled or slept may have been replaced."""
        if time.time() - self._renewed > LAPSE_S / 2:
            self._renew()

    def holder(self) -> str | None:
        """Who last took the lease and has not released it. They may have died since."""
        with suppress(MissingError):
            if leases := self._leases():
                content = self._file(max(leases)).read()
                return None if content == _RELEASED else content.decode(errors="replace")
        return None

    def _try_to_take(self) -> str | None:
        """None on success, or else who has the lease (empty after a lost race)."""
        leases = self._leases()
        latest = max(leases, default=0)
        holder = self.holder()
        if holder is not None and (latest == 0 or self._age_s(leases[latest]) < LAPSE_S):
            return holder
        self._number, self._renewed = latest + 1, time.time()
        # A refusal may answer the retry of a request that had got through.
        created = self._file(self._number).create(self._holder)
        if not (created or self.holder() == self._holder.decode()):
            return ""
        if max(self._leases()) != self._number:
            return ""
        for number in leases:
            self._file(number).delete()
        self.taken_over = holder is not None
        return None

    def _keep_renewing(self) -> None:
        while not self._finished.wait(_RENEW_S):
            with suppress(RaywdError):  # `check` reports it, where the work can stop.
                self._renew()

    def _renew(self) -> None:
        with self._lock:
            if self._finished.is_set():
                return
            began = time.time()
            self._file(self._number).write(self._holder)
            if max(self._leases(), default=0) != self._number:
                raise RaywdError(f"another run took over {self._purpose} while this one stalled")
            self._renewed = began

    def _age_s(self, lease: Entry) -> float:
        clock = self._folder / f"clock-{uuid.uuid4().hex}"
        clock.write(b"")
        try:
            return clock.stat().modified_s - lease.modified_s
        finally:
            clock.delete()

    def _leases(self) -> dict[int, Entry]:
        named = ((entry.uri.rpartition("/")[2], entry) for entry in self._folder.walk())
        return {int(name): entry for name, entry in named if name.isdigit()}

    def _file(self, number: int) -> Location:
        return self._folder / str(number)
