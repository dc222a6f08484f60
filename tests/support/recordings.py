"""Profiles of a game with 25 tasks, run against a clock that only its tasks move, so every time is known."""

import contextlib
import random
from unittest import mock

from treadle.profiling.breakdown import Breakdown, Stage
from treadle.profiling.profile import Profile
from treadle.tasks import Pipeline, Solver, TaskError

STAGES = (
    Stage("links", "Keeps the cloth's lengths.", ("substeps",), "Lower frequency."),
    Stage("contact", "Pushes layers apart.", ("substeps", "pairs"), "Lower `thickness`."),
    Stage("air", "Drag and lift.", (), "Set drag to 0."),
)
SYSTEMS = ("input", "animation", "navigation", "particles", "network", "interface", "visibility", "scripts")
USUAL_PAIRS, PAIR_SECONDS = 4000, 1e-6


class Clock:
    def __init__(self):
        self.now = 100.0

    def __call__(self):
        return self.now

    def advance(self, seconds):
        self.now += seconds

    @contextlib.contextmanager
    def installed(self):
        with contextlib.ExitStack() as stack:
            for module in ("run", "replay", "frame", "pipeline", "wiring"):
                stack.enter_context(mock.patch(f"treadle.tasks.{module}.perf_counter", self))
            yield self


class Work:
    def __init__(self, clock, lane, seconds):
        self.clock, self.lane, self.start, self.end = clock, lane, clock.now, clock.now + seconds

    def query(self):
        return self.clock.now >= self.end

    def synchronize(self):
        self.clock.now = max(self.clock.now, self.end)

    def span(self):
        return self.lane, self.start, self.end


class StagedSolver(Solver):
    def __init__(self, name, clock):
        super().__init__(name)
        self.clock, self.pairs, self.noise = clock, USUAL_PAIRS, random.Random(0)
        self.substeps = 5

    def launch(self, dt):
        seconds = (3e-3 * self.noise.uniform(0.95, 1.05), self.pairs * PAIR_SECONDS, 0.0)
        seconds = tuple(each * (self.substeps / 5) for each in seconds)
        self._breakdown = Breakdown(STAGES, seconds, {"substeps": self.substeps, "pairs": self.pairs})
        self.clock.advance(4e-5)
        return Work(self.clock, f"{self.name} stream", sum(seconds))


def record_game(
    frames, *, crowded=(), finer=(), hitch=None, failing=(), held_up=None, pairs=USUAL_PAIRS, scene="arena"
):
    """A frame takes 12 ms. `crowded` ones take 60, and the `hitch` 102, in "stream level".

    `finer` ones have four times the substeps.
    """

    def play_sound(frame):
        if frame.index in failing:
            raise OSError("no <audio> device")

    with Clock().installed() as clock, Pipeline() as pipeline:
        pipeline.add_solver(solver := StagedSolver("cloth", clock))
        for number, system in enumerate(SYSTEMS):
            work = lambda frame, seconds=7e-5 * (number + 1): clock.advance(seconds)  # noqa: E731
            pipeline.add_task(f"{system}.update", work, before="dispatcher.pre_launch")
            pipeline.add_task(f"{system}.publish_results", work, after="cloth.end_frame")
        pipeline.add_task(
            "stream level",
            lambda frame: clock.advance(0.09 * (frame.index == hitch)),
            before="dispatcher.pre_launch",
        )
        pipeline.add_task("sound", play_sound, after="cloth.end_frame")
        for name in ("camera", "weather", "save game", "telemetry"):
            pipeline.add_task(name, lambda frame: clock.advance(2e-6), after="input.update")
        with Profile(pipeline, scene=scene) as profile:
            for index in range(frames):
                solver.pairs = 52_000 if index in crowded else pairs
                solver.substeps = 20 if index in finer else 5
                frame = pipeline.simulate(1 / 60)
                clock.advance(0.05 * (index == held_up))
                with contextlib.suppress(TaskError):
                    frame.wait()
    return profile
