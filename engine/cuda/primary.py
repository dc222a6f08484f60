"""A hold on a device's primary context: calls made inside it, and releases made in order."""

import logging
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from treadle.cuda.driver import call, cu
from treadle.cuda.errors import DriverError

_log = logging.getLogger("treadle.cuda")


class PrimaryContext:
    def __init__(self, device: Any) -> None:
        self.device = device
        self.handle = self.retain()
        self._releases: deque[Callable[[], object]] = deque()
        self._releasing = threading.Lock()
        self._deferrals: list[None] = []

    def retain(self) -> Any:
        return call(cu.cuDevicePrimaryCtxRetain, self.device)

    def release(self) -> None:
        call(cu.cuDevicePrimaryCtxRelease, self.device)

    def call(self, function: Any, *args: Any) -> Any:
        """Call the driver with this context current, and put the caller's back."""
        status = None
        try:
            status = cu.cuCtxPushCurrent(self.handle)[0]  # inside, since Ctrl-C lands as a call returns
            if status:
                raise DriverError("cuCtxPushCurrent", status.name)
            return call(function, *args)
        finally:
            if not status:
                cu.cuCtxPopCurrent()  # cannot fail after a push, and must not hide the call's own error

    def finalizer(self, owner: object, *releases: Callable[[], object]) -> Callable[[], object]:
        """Return a function that runs `releases` once; it runs by itself when `owner` is collected."""
        finalizer = weakref.finalize(owner, self._run_in_turn, releases)
        finalizer.atexit = False  # other exit handlers may still use the owner; the system frees the rest
        return finalizer

    @contextmanager
    def releases_deferred(self) -> Iterator[None]:
        with self._releasing:  # so that none is under way
            self._deferrals.append(None)
        try:
            yield
        finally:
            self._deferrals.pop()
            self._run_in_turn(())

    def _run_in_turn(self, releases: tuple[Callable[[], object], ...]) -> None:
        # The collector can start a finalizer inside another, so none may wait for the lock:
        # whoever holds it runs the newcomers too.
        self._releases.extend(releases)
        while self._releases and not self._deferrals and self._releasing.acquire(blocking=False):
            try:
                if self._releases and not self._deferrals:
                    self._releases.popleft()()
            except DriverError as error:
                # After a fault or a fork every release fails, and there is nothing left to free.
                _log.debug("while releasing: %s", error)
            finally:
                self._releasing.release()
