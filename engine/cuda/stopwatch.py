"""Fences that also report when their work ran on the device."""

from __future__ import annotations

from time import perf_counter

from treadle.base.errors import ClosedError, DeviceError
from treadle.cuda.context import Event, Stream, context_of
from treadle.cuda.driver import call, cu

ANCHOR_SECONDS = 1.0  # after this long, the two clocks are compared again
ANCHOR_TRIES = 3
RETURN_SECONDS = 5e-6  # from an event to the host seeing it; the rest of a round trip is spent before it


class Stopwatch:
    """Times a solver's work on `stream`: call `start()` before it, and return `stop()` from `launch`.

    The frame graph then has the device's time for the kernel task, and profiles a lane called `name`.
    """

    def __init__(self, stream: Stream, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f"name must be a string, not {type(name).__name__}")
        context = context_of(stream)
        self._stream, self._lane = stream, f"cuda:{context.ordinal} {name}"
        # Two pairs, so that the last frame can be asked about during the next.
        self._pairs = [(Event(context, timing=True), Event(context, timing=True)) for _ in range(2)]
        self._laps = 0
        self._anchor: tuple[Event, float] | None = None

    def start(self) -> None:
        """Marks the start of the work to be timed."""
        self._laps += 1
        begin, stream = self._pairs[self._laps % 2][0], self._stream
        if begin.closed or stream.closed or cu.cuEventRecord(begin._handle, stream._handle)[0]:
            begin.record(stream)  # raises the error; the unchecked call above saves time before a launch

    def stop(self) -> Lap:
        """A fence for the work since `start()`."""
        end, stream = self._pairs[self._laps % 2][1], self._stream
        if end.closed or stream.closed or cu.cuEventRecord(end._handle, stream._handle)[0]:
            end.record(stream)
        return Lap(self, self._laps, end)

    def _span(self, lap: int) -> tuple[str, float, float] | None:
        begin, end = self._pairs[lap % 2]
        try:
            end._check_open()
            span = self._stream.context._primary.run_relaxed(self._measure, begin, end) if lap else None
        except (ClosedError, DeviceError):  # a lap that has not ended is an error to the driver
            return None
        return span if lap >= self._laps - 1 else None

    def _measure(self, begin: Event, end: Event) -> tuple[str, float, float]:
        seconds = call(cu.cuEventElapsedTime, begin._handle, end._handle) / 1000
        anchor, moment = self._anchored()
        start = moment + call(cu.cuEventElapsedTime, anchor._handle, begin._handle) / 1000
        return self._lane, start, start + seconds

    def _anchored(self) -> tuple[Event, float]:
        """An event and its time on the host's clock, from the quickest of a few round trips."""
        if self._anchor is None or perf_counter() - self._anchor[1] > ANCHOR_SECONDS:
            with Stream(self._stream.context) as idle:
                trips = (_round_trip(idle) for _ in range(ANCHOR_TRIES))
                _, self._anchor = min(trips, key=lambda trip: trip[0])
        return self._anchor


def _round_trip(stream: Stream) -> tuple[float, tuple[Event, float]]:
    event = Event(stream.context, timing=True)
    before = perf_counter()
    event.record(stream)
    event.synchronize()
    after = perf_counter()
    return after - before, (event, max((before + after) / 2, after - RETURN_SECONDS))


class Lap:
    """The fence that `Stopwatch.stop` returns."""

    __slots__ = ("_end", "_number", "_stopwatch", "synchronize")

    def __init__(self, stopwatch: Stopwatch, number: int, end: Event) -> None:
        self._stopwatch, self._number, self._end = stopwatch, number, end
        self.synchronize = end.synchronize

    def query(self) -> bool:
        return self._end.query()

    def span(self) -> tuple[str, float, float] | None:
        return self._stopwatch._span(self._number)
