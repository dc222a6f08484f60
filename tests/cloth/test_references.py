"""Both devices against NvCloth's results. Each file in references/ states its source and its tolerance."""

import json
from pathlib import Path

import numpy as np
import pytest

from support.cloth import distances, run
from treadle import Fabric, World, scenes


def reference(name):
    return json.loads((Path(__file__).parent / "references" / f"{name}.json").read_text())


def assert_matches(positions, expected):
    errors = distances(positions, expected["final_positions"])
    assert np.sqrt((errors**2).mean(axis=-1)).max() <= expected["tolerance"]["rms"]
    assert errors.max() <= expected["tolerance"]["max"]


@pytest.mark.parametrize("name", ["two_corners", "cape_swing_15", "cape_sphere_rest", "capsule_friction"])
def test_matches_the_reference(device, name):
    expected = reference(name)
    given = expected["parameters"]
    settings = {
        **scenes.PLAIN,
        "frequency": given["substeps"] / given["frame_dt"],
        "mass": given["total_mass"],
        "damping": given["damping_rate"],
        "friction": given["friction"],
        "spheres": [(*sphere["centre"], sphere["radius"]) for sphere in given.get("spheres", [])],
        "capsules": [
            [(*capsule["a"], capsule["radius_a"]), (*capsule["b"], capsule["radius_b"])]
            for capsule in given.get("capsules", [])
        ],
    }
    with World(device, gravity=given["gravity"]) as world:
        cloth = world.add_cloth(Fabric.grid(32, 32, pinned=given["pinned"]), **settings)
        run(world, given["frames"], given["frame_dt"])
        assert_matches(cloth.positions, expected)


@pytest.mark.parametrize("scene", ["cape", "crowd"])
def test_the_timed_capes_match_the_reference(device, scene):
    with World(device) as world:
        capes = scenes.SCENES[scene](world)
        run(world, 15)
        assert_matches(capes.positions, reference("cape_swing_15"))
