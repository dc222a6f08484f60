"""The standard scenes through `world.step`. A time only counts at the strain that is asserted beside it."""

import time

import numpy as np
import pytest

from treadle import ClothBatch, World, scenes
from treadle.host.library import instruction_set

WARM_UP_FRAMES = 60
TIMED_FRAMES = 240
MOST_MEAN_STRAIN = {"cape": 0.010, "crowd": 0.010, "sheet": 0.013, "fold": 0.015}


def measure_strain(world, scene):
    """Over a second run of the same frames, which repeats the first bit for bit, so as not to disturb it."""
    world.clear()
    added = scenes.SCENES[scene](world)
    cloth = added[0] if isinstance(added, ClothBatch) else added
    means, tails = [], []
    for frame in range(WARM_UP_FRAMES + TIMED_FRAMES):
        world.step(scenes.FRAME_DT)
        if frame >= WARM_UP_FRAMES:
            strain = np.abs(cloth.strain())
            means.append(strain.mean())
            tails.append(np.percentile(strain, 99))
    return float(np.mean(means)), float(np.mean(tails))


def time_frames(benchmark, frame):
    for _ in range(WARM_UP_FRAMES):
        frame()
    benchmark.pedantic(frame, rounds=TIMED_FRAMES)


@pytest.mark.benchmark(group="scenes")
@pytest.mark.parametrize("scene", scenes.SCENES)
def test_step(benchmark, device, scene):
    if device == "cpu" and scene in ("sail", "fold"):
        pytest.skip("it takes minutes on a CPU")
    with World(device) as world:
        added = scenes.SCENES[scene](world)
        time_frames(benchmark, lambda: world.step(scenes.FRAME_DT))
        assert np.isfinite(added.positions).all()
        mean, tail = measure_strain(world, scene)
    benchmark.extra_info.update(mean_strain=mean, p99_strain=tail)
    if scene in MOST_MEAN_STRAIN:
        assert mean <= MOST_MEAN_STRAIN[scene]


@pytest.mark.gpu
@pytest.mark.benchmark(group="scenes")
@pytest.mark.parametrize("scene", ["cape", "crowd"])
def test_step_and_read_positions(benchmark, scene):
    with World("cuda") as world:
        added = scenes.SCENES[scene](world)
        time_frames(benchmark, lambda: world.step(scenes.FRAME_DT) and added.positions.shape)
        assert added.positions[..., 1].min() < -0.1


@pytest.mark.benchmark(group="cpu kernels")
def test_simd_cape_beside_the_scalar_one(benchmark, monkeypatch):
    """The two take turns frame by frame, so that a busy machine slows both alike."""
    benchmark.extra_info["kernels"] = instruction_set()
    with World("cpu", workers=0) as simd:
        monkeypatch.setenv("TREADLE_CPU_KERNELS", "scalar")
        with World("cpu", workers=0) as scalar:
            scenes.cape(simd)
            scenes.cape(scalar)
            scalar_times = []

            def step_scalar():
                start = time.perf_counter()
                scalar.step(scenes.FRAME_DT)
                scalar_times.append(time.perf_counter() - start)

            benchmark.pedantic(
                lambda: simd.step(scenes.FRAME_DT),
                setup=step_scalar,
                warmup_rounds=WARM_UP_FRAMES,
                rounds=TIMED_FRAMES,
            )
    scalar_time = float(np.median(scalar_times[-TIMED_FRAMES:]))
    speed_up = scalar_time / benchmark.stats["median"]
    benchmark.extra_info.update(scalar_ms=1e3 * scalar_time, speed_up=speed_up)
    assert speed_up >= 1.5
