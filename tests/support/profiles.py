"""Frames worth looking at: solvers with device time, pooled tasks, failures and awkward names."""

import time

from treadle.tasks import Solver

AWKWARD_NAMES = [
    'say "hi"',
    "back\\slash\\",
    'a"b\\',
    "\\N \\G \\n",
    "<b>bold</b>",
    "</script><img src=x onerror=alert(1)>",
    "<!--<script>",
    "a &amp; b & c",
    "a:b",
    "it's",
    "$x^2$",
    "$data ${script}",
    "布 é",
]


class TimedFence:
    """Work that lasts `seconds` on a lane. Like a device's, its span is soon forgotten."""

    def __init__(self, lane, seconds):
        self.lane, self.start = lane, time.perf_counter()
        self.end = self.start + seconds

    def query(self):
        return time.perf_counter() >= self.end

    def synchronize(self):
        while not self.query():
            time.sleep(0)

    def span(self):
        return self.lane and (self.lane, self.start, self.end)


class TimedSolver(Solver):
    def __init__(self, name, seconds=2e-4, lane=None):
        super().__init__(name)
        self.seconds, self.lane, self.fence = seconds, lane or f"{name} stream", None

    def launch(self, dt):
        if self.fence:
            self.fence.lane = None
        self.fence = TimedFence(self.lane, self.seconds)
        return self.fence


def add_game(pipeline, failing_frames=()):
    """Two solvers, with tasks before, beside and after them."""

    def work(frame):
        time.sleep(1e-5)

    def play_sound(frame):
        if frame.index in failing_frames:
            raise OSError("no <audio> device")

    pipeline.add_solver(TimedSolver("cloth", 6e-4))
    pipeline.add_solver(TimedSolver("rigid", 3e-4))
    pipeline.add_task("input", work)
    pipeline.add_task("animate", work, after="input", before="cloth.begin_frame")
    pipeline.add_task("steer", work, after="input", before="dispatcher.pre_launch")
    pipeline.add_task("cull", work, after="rigid.kernel")
    pipeline.add_task("sound", play_sound, after="rigid.end_frame")
    pipeline.add_task("upload", work, after=["cloth.end_frame", "cull"])


def step(pipeline, frames=1):
    for _ in range(frames):
        pipeline.simulate(1 / 60).wait()
