"""Pickles of the first release open. The file stands for users' own, and is never written again."""

import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest

import treadle
from contract.pickled import DT, assets, errors, motion, scene
from treadle import World, cuda

FILE = Path(__file__).parents[1] / "world" / "saved" / "version_3.pickles.xz"
PICKLES = pickle.loads(lzma.decompress(FILE.read_bytes()))
SOLID = "volume centre_of_mass inertia"
VALUES = {
    "fabric": "vertices triangles pinned uvs area report",
    "distance_field": "values low high vertices triangles",
    "wind_field": "values low high",
    "box": f"{SOLID} half_extents vertices triangles",
    "sphere": f"{SOLID} radius",
    "capsule": f"{SOLID} radius half_height",
    "hull": f"{SOLID} vertices triangles",
    "mesh": "vertices triangles",
    "plane": "normal offset",
}


def load(name):
    return pickle.loads(PICKLES[name])


def edges_of(triangles):
    return sorted(sorted(zip(corners, np.roll(corners, 1), strict=True)) for corners in triangles)


def check_goes_on(world):
    np.testing.assert_allclose(motion(world), load("motion"), atol=1e-6)
    for _ in range(3):
        world.step(DT)
    np.testing.assert_allclose(motion(world), load("later_motion"), atol=1e-3)


@pytest.mark.parametrize("name", VALUES)
def test_an_asset_has_its_values(name):
    old, new = load(name), assets()[name]
    assert type(old) is type(new)
    for attribute in VALUES[name].split():
        kept, made = getattr(old, attribute), getattr(new, attribute)
        if attribute in SOLID.split():  # the release's last bits came from the BLAS and the C library at hand
            np.testing.assert_allclose(kept, made, rtol=1e-15, atol=0, err_msg=attribute)
        elif (name, attribute) == ("hull", "triangles"):  # and their order from Qhull's rounding
            assert edges_of(kept) == edges_of(made)
        else:
            np.testing.assert_array_equal(kept, made, attribute)


def test_a_skin_poses_its_capsules():
    np.testing.assert_allclose(
        load("skin").posed_capsules([np.eye(4)]), [[(0, -1, 0, 0.05), (0, -1, 0.1, 0.05)]]
    )


def test_old_assets_simulate_as_new_ones_do():
    with scene({name: load(name) for name in assets()})["world"] as world:
        world.step(DT)
        with pickle.loads(pickle.dumps(world)) as copy:
            np.testing.assert_allclose(motion(copy), load("motion"), atol=1e-3)


def test_a_world_opens_with_its_handles():
    handles = load("handles")
    cloth, cloths, body, bodies, joint = map(handles.get, ("cloth", "cloths", "body", "bodies", "joint"))
    with handles["world"] as world:
        assert (world.cloths, world.bodies[2:], world.joints[1]) == ([cloths, cloth], [bodies, body], joint)
        assert (handles["cloth_member"], handles["body_member"]) == (cloths[1], bodies[1])
        assert (*world.gravity, *world.wind, world.max_dt, world.rigid_frequency) == (
            0,
            -8,
            0,
            1,
            0,
            0,
            0.05,
            300,
        )
        assert (cloth.damping, *cloths.frequency) == pytest.approx((0.7, 240, 360))
        assert (body.mass, *bodies.friction) == pytest.approx((3, 0.1, 0.2, 0.3))
        assert (joint.kind, joint.bodies, joint.limits) == ("hinge", (body, None), pytest.approx((-1, 0.5)))
        check_goes_on(world)
        assert "count" in world.frame_graph()["cloth.end_frame"]
        world.remove(body)
        world.step(DT)
        assert world.joints == []


def test_a_snapshot_is_restored(device):
    with World(device, max_dt=0.05) as world:
        world.restore(load("snapshot"))
        check_goes_on(world)


def test_a_fixed_step_goes_on():
    stepper, world = load("stepper")
    with world:
        cloth = world.cloths[1]
        before = cloth.world_positions
        assert (stepper.dt, stepper.alpha) == pytest.approx((DT, 0.5))
        assert stepper.advance(DT) == 1
        np.testing.assert_allclose(
            stepper.interpolate(cloth), (before + cloth.world_positions) / 2, atol=1e-6
        )
        assert stepper.advance(1) == 2


def test_results_keep_their_values(tmp_path):
    events, graph, report = load("contact_events"), load("frame_graph"), load("report")
    assert type(events) is treadle.ContactEvents
    assert (events.began[["a", "b"]].tolist(), len(events.ended)) == ([(2, 0)], 0)
    assert type(graph) is treadle.FrameGraph
    assert graph.has_edge("cloth.end_frame", "count")
    assert graph.critical_path
    graph.save(tmp_path / "frame.dot")
    assert "rigid.kernel" in (tmp_path / "frame.dot").read_text(encoding="utf-8")
    assert type(report) is treadle.CookReport
    assert (report.particles, report.triangles, report.pins) == (16, 18, 4)


def test_errors_keep_their_classes_and_details():
    old, new = load("errors"), errors()
    assert len(old) == 10
    for name, error in old.items():
        assert (type(error), str(error), vars(error)) == (type(new[name]), str(new[name]), vars(new[name]))


@pytest.mark.parametrize("name", ["In", "Out", "InOut"])
def test_a_wrapped_array_is_found_where_the_release_had_it(name):
    assert pickle.loads(f"ctreadle.cuda.host_argument\n{name}\n.".encode()) is getattr(cuda, name)
