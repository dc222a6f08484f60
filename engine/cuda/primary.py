"""A reference to a device's primary context, with driver calls inside it and a queue of releases."""

import logging
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from treadle.cuda.driver import call, call_relaxed, cu, run_relaxed
from treadle.cuda.errors import DriverError
from treadle.tasks.interrupts import SafeLock

_log = logging.getLogger("treadle.cuda")


class StreamCapturedError(Exception):
    """A release has to wait for a stream that is being captured. It is tried again with the next release."""


class PrimaryContext:
    def __init__(self, device: Any) -> None:
        self.device = device
        self.handle = self.retain()
        self._releases: deque[Callable[[], object]] = deque()
        self._releasing = SafeLock()
        self._deferrals: list[None] = []

    def retain(self) -> Any:
        return call_relaxed(cu.cuDevicePrimaryCtxRetain, self.device)

    def release(self) -> None:
        call_relaxed(cu.cuDevicePrimaryCtxRelease, self.device)

    def call(self, function: Any, *args: Any) -> Any:
        """Call the driver in this context and in relaxed capture mode."""
        return self.run(run_relaxed, call, function, *args)

    def run_relaxed(self, function: Callable[..., Any], *args: Any) -> Any:
        """As `call`, for a Python function that makes several calls. They share the cost of both switches."""
        return self.run(run_relaxed, function, *args)

    def run(self, function: Callable[..., Any], *args: Any) -> Any:
        """Run a Python function with this context current, then restore the thread's own."""
        status = None
        try:
            status = cu.cuCtxPushCurrent(self.handle)[0]  # in the try: Ctrl-C is raised as a call returns
            if status:
                raise DriverError("cuCtxPushCurrent", status.name)
            return function(*args)
        finally:
            if not status:
                cu.cuCtxPopCurrent()  # cannot fail after a push, and must not hide the call's own error

    def finalizer(self, owner: object, *releases: Callable[[], object]) -> Callable[[], object]:
        """Return a function that runs `releases` once; it runs by itself when `owner` is collected."""
        finalizer = weakref.finalize(owner, self._run_releases, releases)
        finalizer.atexit = False  # other exit handlers may still use the owner; the system frees the rest
        return finalizer

    @contextmanager
    def releases_deferred(self) -> Iterator[None]:
        """Queue releases until the block ends."""
        with self._releasing:  # waits for one that is running
            self._deferrals.append(None)
        try:
            yield
        finally:
            self._deferrals.pop()
            self._run_releases(())

    def _run_releases(self, releases: tuple[Callable[[], object], ...]) -> None:
        # The collector can start a finalizer inside another, so none may wait for the lock.
        # The thread that holds the lock also runs the releases that are queued meanwhile.
        self._releases.extend(releases)
        while self._releases and not self._deferrals and not self._releasing._is_owned() and self._run_one():
            pass

    def _run_one(self) -> bool:
        """False if the queue has to wait."""
        try:
            if not self._releasing.acquire(blocking=False):
                return False
            if self._releases and not self._deferrals:
                release = self._releases.popleft()
                release()
        except StreamCapturedError:
            self._releases.appendleft(release)
            return False
        except DriverError as error:
            # After a fault or a fork every release fails, and there is nothing left to free.
            _log.debug("while releasing: %s", error)
        finally:
            try:  # noqa: SIM105 (`suppress` can itself be interrupted)
                self._releasing.release()
            except RuntimeError:  # another thread has it
                pass
        return True


class Retention:
    """Keeps the primary context alive until it is dropped. Sharing one is quicker than retaining."""

    def __init__(self, primary: PrimaryContext) -> None:
        primary.retain()
        primary.finalizer(self, primary.release)
