"""Where the time of a frame goes, averaged so that it can be read."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

_REFRESH_SECONDS = 0.5


class Timings:
    def __init__(self) -> None:
        self.summary = ""
        self._restart()

    @contextmanager
    def of(self, part: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._seconds[part] += time.perf_counter() - start

    def end_frame(self) -> None:
        self._frames += 1
        elapsed = time.perf_counter() - self._start
        if elapsed >= _REFRESH_SECONDS or not self.summary:
            parts = [f"{part} {1e3 * total / self._frames:.2f}" for part, total in self._seconds.items()]
            self.summary = f"{self._frames / elapsed:.0f} frames/s;  ms:  {'   '.join(parts)}"
            self._restart()

    def _restart(self) -> None:
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._frames, self._start = 0, time.perf_counter()
