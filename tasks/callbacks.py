"""What follows a frame that nobody waits for: its callbacks, and the coroutines that await it."""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import RLock, get_ident
from typing import TYPE_CHECKING

from treadle.tasks import process
from treadle.tasks.errors import ClosingError
from treadle.tasks.run import refuse_inside_task
from treadle.tasks.waiter import departure

if TYPE_CHECKING:
    from asyncio import Future

    from treadle.tasks.frame import Frame

Callback = Callable[["Frame"], object]

# By fork and thread: the calls that wait for the present callback to return, so that chains do not recurse.
_backlogs: dict[tuple[int, int], deque[Callable[[], None]]] = {}


def inside_callback() -> bool:
    return (process.forks, get_ident()) in _backlogs


def _without_nesting(call: Callable[[], None]) -> None:
    key = process.forks, get_ident()
    if key in _backlogs:
        _backlogs[key].append(call)
        return
    try:
        backlog = _backlogs[key] = deque([call])
        while backlog:
            backlog.popleft()()
    finally:
        _backlogs.pop(key, None)


class Callbacks:
    """Those of one frame. It is passed the frame, because a cycle would keep old frames alive."""

    def __init__(self) -> None:
        self._pending: deque[Callback] = deque()  # Each stays until it has returned.
        self._calling = RLock()
        self._waiter_is_asked = False
        self._failure_warning: weakref.finalize[[str], Frame] | None = None

    def are_pending(self, frame: Frame) -> bool:
        return bool(self._pending) and frame._forks == process.forks

    def add(self, frame: Frame, fn: Callback) -> None:
        if frame._finished and not self.are_pending(frame):
            _without_nesting(partial(self._call_one, frame, fn))
        else:
            self._pending.append(fn)
            self.ask_waiter(frame)

    def ask_waiter(self, frame: Frame) -> None:
        if self.are_pending(frame) and not self._waiter_is_asked:
            try:
                self._waiter_is_asked = True
                frame._waiter.submit(partial(self._follow, frame))
            except BaseException:
                self._waiter_is_asked = False
                raise

    def call(self, frame: Frame) -> None:
        """Calls those of an ended frame, or waits for the thread that is calling them."""
        if get_ident() in frame._running:  # A callback may be waiting for this task.
            self.ask_waiter(frame)
        elif self.are_pending(frame):
            _without_nesting(partial(self._call_all, frame))

    def failure_was_raised(self) -> None:
        if self._failure_warning is not None:
            self._failure_warning.detach()

    def _follow(self, frame: Frame) -> None:
        self._waiter_is_asked = False
        _follow(frame)

    def _call_all(self, frame: Frame) -> None:
        with self._calling:
            if not self._pending:  # Then a host must not queue behind the callbacks of later frames.
                return
            with frame._waiter.calling:
                while self._pending and not (process.on_waiter() and departure().begun):
                    try:
                        self._call_one(frame, self._pending[0])
                    finally:
                        self._pending.popleft()

    def _call_one(self, frame: Frame, fn: Callback) -> None:
        if frame._errors and not frame._reported and self._failure_warning is None:
            self._warn_unless_raised(frame)
        try:
            fn(frame)
        except ClosingError:
            pass
        except BaseException as error:
            if process.interrupts_the_host(error):
                raise
            _log(f"callback {fn!r} of frame {frame.index} raised", error)

    def _warn_unless_raised(self, frame: Frame) -> None:
        """A host that only uses callbacks may never make a call that could raise the frame's failure."""
        from traceback import format_exception

        # As text, because the error's traceback would keep the frame alive.
        failure = "".join(format_exception(frame._errors[0]))
        message = f"frame {frame.index} failed, and nothing waited for it\n{failure}"
        self._failure_warning = weakref.finalize(frame, _log, message)
        if frame._reported:
            self.failure_was_raised()


def _log(message: str, error: BaseException | None = None) -> None:
    import logging

    logging.getLogger("treadle").error("%s", message, exc_info=error)


def _follow(frame: Frame) -> bool:
    """On the waiter: takes the frame as far as it goes without the host. True if that was to its end."""
    with frame._driver:
        frame._note_thread_name()
        frame._drive(True)
        ended = frame._finished
    if ended and frame._callbacks is not None:
        frame._callbacks.call(frame)
    return ended


async def await_frame(frame: Frame) -> Frame:
    import asyncio

    loop = asyncio.get_running_loop()

    def tell(news: Future[bool], ended: bool) -> None:
        if not news.cancelled():
            news.set_result(ended)

    def follow(news: Future[bool]) -> None:
        ended = _follow(frame)
        with suppress(RuntimeError):  # The loop was closed.
            loop.call_soon_threadsafe(tell, news, ended)

    if inside_callback():  # The waiter may be this thread, or be waiting for this callback.
        frame.wait()
    ended = frame._finished and (
        frame._callbacks is None or inside_callback() or not frame._callbacks.are_pending(frame)
    )
    while not ended:
        frame._refuse_if_inherited()
        refuse_inside_task(frame._running, "wait")
        frame._poll(only_host_tasks=True)
        news = loop.create_future()
        frame._waiter.submit(partial(follow, news))
        ended = await news
    frame._raise_failure()
    return frame
