"""A few frames through every solver kernel and launch shape: short enough to run under compute-sanitizer."""

import numpy as np
import pytest

from support.short_scenes import SHORT_SCENES
from support.surfaces import SURFACE_SCENES
from treadle import World


@pytest.mark.gpu
@pytest.mark.parametrize("fill", SHORT_SCENES + SURFACE_SCENES)
def test_a_few_frames_end_finite(fill):
    with World("cuda", on_device_error="raise", checkpoint_interval=0) as world:
        fill(world)
        for _ in range(3):
            world.step(1 / 60)
            results = [each.positions for each in (*world.cloths, *world.bodies)]
        results += [cloth.normals for cloth in world.cloths]
        assert all(np.isfinite(result).all() for result in results)
