"""Both devices against NvCloth's results. Each file in references/ states its source and its tolerance."""

import json
from pathlib import Path

import numpy as np
import pytest

from support.cloth import distances, run
from treadle import Fabric, World
from treadle.apps import scenes

REFERENCES = Path(__file__).parent / "references"


def reference(name):
    return json.loads((REFERENCES / f"{name}.json").read_text())


def assert_matches(positions, expected):
    errors = distances(positions, expected["final_positions"])
    assert np.sqrt((errors**2).mean(axis=-1)).max() <= expected["tolerance"]["rms"]
    assert errors.max() <= expected["tolerance"]["max"]


@pytest.mark.parametrize("name", sorted(path.stem for path in REFERENCES.glob("*.json")))
def test_matches_the_reference(device, name):
    expected = reference(name)
    given = expected["parameters"]
    settings = {
        **scenes.STRIPPED,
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
    fabric = Fabric.grid(32, 32, pinned=given["pinned"])
    if "convex" in given:
        settings["convexes"] = [[(*plane["normal"], plane["d"]) for plane in given["convex"]["planes"]]]
    if "motion_constraints" in given:
        settings["motion_constraints"] = np.column_stack(
            [fabric.vertices, 0.5 * (np.arange(1024) // 32 / 31) ** 2]
        )
    if air := given.get("wind"):
        settings.update(wind=air["velocity"], air_density=air["air_density"], drag=air["drag_coefficient"])
    with World(device, gravity=given["gravity"]) as world:
        cloth = world.add_cloth(fabric, **settings)
        for frame in range(1, given["frames"] + 1):
            if "frame" in given:
                cloth.origin = 0.5 * np.multiply(
                    given["frame"]["acceleration"], (frame * given["frame_dt"]) ** 2
                )
            world.step(given["frame_dt"])
        assert_matches(cloth.positions, expected)


@pytest.mark.parametrize("scene", ["cape", "crowd"])
def test_the_timed_capes_match_the_reference(device, scene):
    with World(device) as world:
        capes = scenes.SCENES[scene](world)
        run(world, 15)
        assert_matches(capes.positions, reference("cape_swing_15"))
