"""Times a scene and measures its quality, for `treadle bench` and the benchmarks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from treadle.apps.scenes import FRAME_DT
from treadle.apps.scenes.game import Game
from treadle.cloth.handles import Cloth, ClothBatch
from treadle.rigid.handles import BodyBatch
from treadle.world import World

Action = Callable[[], object]
Added = Cloth | ClothBatch | BodyBatch
Figures = dict[str, float]
Seconds = NDArray[np.float64]

FRAMES_IN_A_TURN = 10  # enough that few frames start with another action's data in the caches
MOST_PARTICLES_SAMPLED_ALWAYS = 100_000
SPARSE_SAMPLING = 8  # frames


@dataclass(frozen=True)
class Frames:
    warm_up: int = 60
    timed: int = 240


STANDARD_FRAMES = Frames()


def stepper(world: World) -> Action:
    return partial(world.step, FRAME_DT)


def seconds_of(action: Action) -> float:
    start = perf_counter()
    action()
    return perf_counter() - start


def time_frames(frame: Action, frames: Frames = STANDARD_FRAMES) -> Seconds:
    for _ in range(frames.warm_up):
        frame()
    return np.array([seconds_of(frame) for _ in range(frames.timed)])


def time_game(game: Game, frames: Frames = STANDARD_FRAMES) -> dict[str, Seconds]:
    """The times of each part of its frames."""
    parts: dict[str, Action] = {"set": game.move, "queries": game.query, "step": game.step, "read": game.read}
    rows = [[seconds_of(part) for part in parts.values()] for _ in range(frames.warm_up + frames.timed)]
    return dict(zip(parts, np.transpose(rows[frames.warm_up :]), strict=True))


def time_in_turns(
    rivals: Mapping[str, Action], frames: Frames = STANDARD_FRAMES, between: Action = lambda: None
) -> dict[str, Seconds]:
    """Times several actions in alternation, so that a busy machine slows them all alike.

    `between` is called after each round, and is not timed.
    """
    for frame in rivals.values():
        time_frames(frame, Frames(frames.warm_up, 0))
    turns: dict[str, list[Seconds]] = {name: [] for name in rivals}
    for done in range(0, frames.timed, FRAMES_IN_A_TURN):
        for name, frame in rivals.items():
            turns[name].append(time_frames(frame, Frames(0, min(FRAMES_IN_A_TURN, frames.timed - done))))
        between()
    return {name: np.concatenate(seconds) for name, seconds in turns.items()}


def summary(seconds: Seconds) -> Figures:
    median, tail, worst = 1e3 * np.percentile(seconds, [50, 99, 100])
    return {"median_ms": float(median), "p99_ms": float(tail), "worst_ms": float(worst)}


def strain_summary(strain: NDArray[np.floating]) -> Figures:
    magnitudes = np.abs(strain)
    return {"mean_strain": float(magnitudes.mean()), "p99_strain": float(np.percentile(magnitudes, 99))}


def averaged(samples: list[Figures]) -> Figures:
    return {name: float(np.mean([sample[name] for sample in samples])) for name in samples[0]}


def present_quality(added: Added) -> Figures:
    """The height of the highest body, or the strain of the first cloth."""
    if isinstance(added, BodyBatch):
        return {"top": float(added.positions[:, 1].max())}
    return strain_summary((added[0] if isinstance(added, ClothBatch) else added).strain())


def game_quality(game: Game) -> Figures:
    """The garments' strain in the last frame."""
    return averaged([present_quality(garment) for garment in game.garments])


def quality(
    timed: Added, device: str, build: Callable[[World], Added], frames: Frames = STANDARD_FRAMES
) -> Figures:
    """Returns the final height of a timed scene's bodies, or its cloth's strain over the timed frames.

    Reading between frames would disturb their times, so strain comes from a second run, which repeats the
    first bit for bit.
    """
    if isinstance(timed, BodyBatch):
        return present_quality(timed)
    stride = 1 if timed.fabric.report.particles <= MOST_PARTICLES_SAMPLED_ALWAYS else SPARSE_SAMPLING
    samples = []
    with World(device, on_device_error="raise") as world:
        added = build(world)
        for frames_left in reversed(range(frames.warm_up + frames.timed)):
            world.step(FRAME_DT)
            if frames_left < frames.timed and frames_left % stride == 0:
                samples.append(present_quality(added))
    return averaged(samples)
