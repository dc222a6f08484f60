"""That stage times add up to their kernel's, and what timing them costs. The worlds take turns."""

from contextlib import ExitStack
from functools import partial
from statistics import median

import pytest

from harness.recording import open_world, record_times
from treadle.apps import scenes
from treadle.apps.scenes.game import Game
from treadle.apps.scenes.measuring import Frames, stepper, time_frames

pytestmark = pytest.mark.benchmark(group="stages")

MOST_MISS, MOST_COST_WHEN_OFF = 0.10, 1.05
ROUNDS, TURN = 20, Frames(1, 4)  # a turn counts as its quickest frame
SCENES = {
    "cape": partial(scenes.cape, base={}),
    "batch": scenes.batch,
    "garment": partial(scenes.garment, base={}),
    "fold": partial(scenes.fold, count=1),
    "drop": partial(scenes.drop, side=24),
    "pile": partial(scenes.pile, side=8),
    "game": Game,
}


def frame_of(world, scene):
    built = SCENES[scene](world)
    return built.frame if scene == "game" else stepper(world)


def kernel_figures(profile):
    """For each kernel task: its stages' sum over its time on the device, and the stages' medians in µs."""
    graphs = [profile.graph(index) for index in profile.times["index"]]
    for task in ("cloth.kernel", "rigid.kernel"):
        nodes = [graph.nodes[task] for graph in graphs if task in graph and graph.nodes[task]["device_time"]]
        if nodes:
            ratio = median(sum(node["stages"].values()) / node["device_time"] for node in nodes)
            stages = {
                name: median(node["stages"].get(name, 0) for node in nodes) for name in nodes[-1]["stages"]
            }
            yield task, ratio, ", ".join(f"{name} {1e6 * time:.0f}" for name, time in stages.items())


@pytest.mark.parametrize("scene", SCENES)
def test_sum_and_cost(benchmark, device, scene):
    with ExitStack() as stack:
        worlds = {state: stack.enter_context(open_world(device)) for state in ("never", "off", "plain", "on")}
        frames = {state: frame_of(world, scene) for state, world in worlds.items()}
        for state, frame in frames.items():
            with worlds[state].profile(stages=state in ("off", "on")):
                time_frames(frame, TURN)
        stack.enter_context(worlds["plain"].profile())
        profile = stack.enter_context(worlds["on"].profile(stages=True))
        turns = [
            {state: min(time_frames(frame, TURN)) for state, frame in frames.items()} for _ in range(ROUNDS)
        ]
    record_times(benchmark, [turn["on"] for turn in turns])
    off = median(turn["off"] / turn["never"] for turn in turns)
    on = median(turn["on"] / turn["plain"] for turn in turns)
    benchmark.extra_info.update({"off / never": off, "on / plain profile": on})
    figures = list(kernel_figures(profile))
    for task, ratio, stages in figures:
        benchmark.extra_info.update({f"{task} sum / time": ratio, f"{task} µs": stages})
    assert figures
    assert all(abs(ratio - 1) <= MOST_MISS for _, ratio, _ in figures)
    assert off <= MOST_COST_WHEN_OFF
