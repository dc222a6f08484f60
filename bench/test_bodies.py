"""Rigid bodies through `world.step`, with sleeping off. A time only counts if the scene ends as it should."""

import time

import numpy as np
import pytest

from support.bins import count_outside, pour
from treadle import World, scenes

WARM_UP_FRAMES = 60
TIMED_FRAMES = 240


def time_frames(benchmark, world, between=None):
    """`between` runs before each frame, untimed."""
    benchmark.pedantic(
        lambda: world.step(scenes.FRAME_DT), setup=between, warmup_rounds=WARM_UP_FRAMES, rounds=TIMED_FRAMES
    )
    benchmark.extra_info["p99_ms"] = 1e3 * float(np.percentile(benchmark.stats["data"], 99))


@pytest.mark.gpu
@pytest.mark.benchmark(group="bodies")
def test_pile(benchmark):
    with World("cuda") as world:
        boxes = scenes.pile(world)
        time_frames(benchmark, world)
        top = benchmark.extra_info["top"] = float(boxes.positions[:, 1].max())
    assert 15.45 <= top <= 15.51


def count_touching_pairs(count):
    """Over a second run of the same frames, since reading events between them would disturb the first."""
    touching = 0
    with World("cuda") as world:
        pour(world, count, sleep_speed=0)
        for _ in range(WARM_UP_FRAMES + TIMED_FRAMES):
            world.step(scenes.FRAME_DT)
            began, ended = world.contact_events
            touching += len(began) - len(ended)
    return touching


@pytest.mark.gpu
@pytest.mark.benchmark(group="bodies")
def test_mixed_bodies_poured_into_a_bin(benchmark):
    count = 65_536
    with World("cuda") as world:
        bodies, half_width = pour(world, count, sleep_speed=0)
        time_frames(benchmark, world)
        assert count_outside(bodies, half_width) == 0
    benchmark.extra_info["touching_pairs"] = count_touching_pairs(count)


def pile_in_rapier(rapier, positions):
    world = rapier.PhysicsWorld(gravity=(0, -9.81, 0))
    world.set_num_threads(1)
    world.add_collider(rapier.Collider.halfspace((0, 1, 0)).friction(0.5))
    boxes = [
        world.add_body(
            rapier.RigidBody.dynamic().translation(position).can_sleep(False),
            [rapier.Collider.cuboid(0.5, 0.5, 0.5).density(1000).friction(0.5)],
        )
        for position in map(tuple, positions.tolist())
    ]
    return world, boxes


@pytest.mark.benchmark(group="cpu bodies")
def test_pile_beside_rapier(benchmark):
    """The two take turns frame by frame, so that a busy machine slows both alike."""
    rapier = pytest.importorskip("rapier3d")
    with World("cpu", workers=0) as world:
        boxes = scenes.pile(world, 10)
        peer, peer_boxes = pile_in_rapier(rapier, boxes.positions)
        peer_times = []

        def step_peer():
            start = time.perf_counter()
            peer.step()
            peer_times.append(time.perf_counter() - start)

        time_frames(benchmark, world, step_peer)
        top = float(boxes.positions[:, 1].max())
    peer_top = max(peer.rigid_bodies[box].translation.y for box in peer_boxes)
    peer_time = float(np.median(peer_times[-TIMED_FRAMES:]))
    ratio = benchmark.stats["median"] / peer_time
    benchmark.extra_info.update(top=top, rapier_top=peer_top, rapier_ms=1e3 * peer_time, ratio=ratio)
    assert 9.45 <= top <= 9.51
    assert ratio <= 1.5


@pytest.mark.gpu
@pytest.mark.benchmark(group="bodies")
def test_cloth_and_bodies_overlap(benchmark):
    """Alone, each leaves most of the GPU idle. The spans are those that a trace shows."""

    def device_times(world):
        with world.profile() as profile:
            for _ in range(120):
                world.step(scenes.FRAME_DT)
        graph = profile.graph()
        return {
            task["solver"]: (task["device_start"], task["device_time"])
            for task in graph.nodes.values()
            if task["stream"]
        }

    with World("cuda") as world:
        capes = scenes.crowd(world, 16)
        capes.frequency, capes.origin = 2400, (0, 40, 0)
        alone = device_times(world)["cloth"][1]
        pile = scenes.pile(world)
        both = device_times(world)
        benchmark.pedantic(lambda: world.step(scenes.FRAME_DT), rounds=240)
        world.remove(capes)
        alone += device_times(world)["rigid"][1]
        assert np.isfinite(pile.positions).all()
    starts, ends = zip(*((start, start + length) for start, length in both.values()), strict=True)
    benchmark.extra_info.update(
        overlap_ms=1e3 * (min(ends) - max(starts)),
        together_ms=1e3 * (max(ends) - min(starts)),
        in_turn_ms=1e3 * alone,
    )
    assert max(ends) - min(starts) < 0.8 * alone
