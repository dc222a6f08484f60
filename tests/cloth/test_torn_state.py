"""All that follows a torn mesh: snapshots, files, failures, and what is drawn."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from support.cloth import distances, irregular, run
from support.failing import stand_in_for_the_gpu
from support.tears import CURTAIN, across, most_stretch, notched_strip, pull, torn
from treadle import DeviceWarning, Fabric, FormatError, RenderMesh, World
from treadle.cloth import upkeep


@pytest.fixture
def world(device):
    with World(device) as world:
        yield world


def state_of(world):
    names = ("positions", "velocities", "triangles_now", "vertex_sources", "topology_version", "tears")
    return [np.asarray(getattr(cloth, name)).tobytes() for cloth in world.cloths for name in names]


def halved(world, fabric=CURTAIN, frames=15):
    cloth = world.add_cloth(fabric, tearable=True)
    cloth.cut(*across(0.05))
    run(world, frames)
    return cloth


def test_a_snapshot_from_mid_tear_replays_bit_for_bit(world):
    strip, frame = world.add_cloth(notched_strip(rows=21), tear_strain=0.2), 0
    whole = world.snapshot()
    while not strip.topology_version:
        pull(world, strip, frame, frame := frame + 1, speed=0.2)
    assert strip.pieces == 1
    middle = world.snapshot()
    pull(world, strip, frame, frame + 50, speed=0.2)
    assert strip.pieces == 2
    expected = state_of(world)
    for snapshot, first in [(middle, frame), (whole, 0), (middle, frame)]:
        world.restore(snapshot)
        assert strip.pieces == 1
        pull(world, strip, first, frame + 50, speed=0.2)
        assert state_of(world) == expected


def test_files_and_pickles_go_on_alike_with_cuts_and_resets_that_are_due(world, tmp_path):
    torn(world)
    world.cloths[1][0].reset()
    world.cloths[1].cut(*across(-0.2, 0, 4))
    world.save(tmp_path / "torn.treadle")
    copies = [World.load(tmp_path / "torn.treadle", world.device), pickle.loads(pickle.dumps(world))]
    run(world, 8)
    assert world.cloths[1].pieces.tolist() == [2, 3, 3]
    for copy in copies:
        with copy:
            run(copy, 8)
            assert state_of(copy) == state_of(world)


def test_a_version_7_world_opens_with_its_tears_its_gas_and_a_cut_that_is_due(device):
    with World.load(Path(__file__).parents[1] / "world/saved/version_7_torn.treadle", device) as world:
        curtain, ball = world.cloths
        assert (curtain.pieces, curtain.vertex_count) == (2, 156)
        run(world, 10)
        assert curtain.pieces == 3 and most_stretch(curtain) < 1.02
        assert ball.volume == pytest.approx(0.01366, rel=0.01)


def test_another_timeline_of_the_same_version_is_not_mistaken_for_it(world):
    cloth = world.add_cloth(CURTAIN, tearable=True)
    run(world, 1)
    start, ends = world.snapshot(), []
    for height in (0.2, -0.2):
        world.restore(start)
        cloth.cut(*across(height))
        run(world, 1)
        snapshot = world.snapshot()
        run(world, 4)
        ends.append((snapshot, state_of(world)))
    for snapshot, expected in ends:
        world.restore(snapshot)
        run(world, 4)
        assert state_of(world) == expected


def test_any_number_of_threads_tears_alike(monkeypatch):
    states = []
    for particles in (10**9, 100):
        monkeypatch.setattr(upkeep, "LEAST_PARTICLES_TO_SHARE", particles)
        with World("cpu", workers=3) as world:
            strip = world.add_cloth(notched_strip(seed=2), tear_strain=0.1, angle_stiffness=0.1)
            strip.cut([(0.3, -1, 0), (0.3, 1, 0)], [(0.4, -1, 1), (0.4, 1, 1)])
            pull(world, strip, 0, 20, speed=1.5)
            assert strip.topology_version > 1
            states.append((world._cloth.simulation._tearing.members, state_of(world)))
    assert states[0][0] == 1 < states[1][0] and states[0][1] == states[1][1]


@pytest.mark.gpu
def test_a_torn_cloth_moves_between_devices():
    with World("cpu") as world, World("cpu") as stays:
        cloths = [halved(each, frames=2) for each in (world, stays)]
        for device in ("cuda", "cpu"):
            world.migrate(device)
            for cloth, each in zip(cloths, (world, stays), strict=True):
                cloth.cut([(0, -1, -1), (0, -1, 1)], [(0, 1, -1), (0, 1, 1)])
                run(each, 4)
        assert np.array_equal(cloths[0].triangles_now, cloths[1].triangles_now)
        assert distances(cloths[0].positions, cloths[1].positions).max() < 1e-3


@pytest.mark.parametrize("failure", ["refuse", "fault_at"])
def test_cuts_outlast_a_device_that_fails(monkeypatch, failure):
    gpus = stand_in_for_the_gpu(monkeypatch)
    with World("cuda") as world:
        cloth = halved(world, frames=3)
        cloth.cut(*across(0.3))
        setattr(gpus[0], failure, "launch")
        with pytest.warns(DeviceWarning):
            run(world, 10)
        assert cloth.pieces == 3 and most_stretch(cloth) < 1.02


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [
        ("triangles", None, 1000),
        ("triangles", None, 7),
        ("torn", None, 1),
        ("added", "parent", 150),
        ("added", "parent", 3),
        ("added", "particle", 9000),
        ("tear_status", "vertex_count", 10**6),
        ("tear_status", "particle_count", 200),
    ],
)
def test_a_file_with_impossible_tears_is_refused(tmp_path, monkeypatch, name, field, value):
    with World("cpu") as world:
        cloth = halved(world, frames=1)
        simulation = world._cloth.simulation
        state = simulation.capture()
        group = state.groups[cloth._identity]
        array = cloth._identity.layout().arrays(motion := group.motion.copy())[name]
        (array[field] if field else array).flat[0] = value
        spoilt = replace(state, groups={cloth._identity: replace(group, motion=motion)})
        monkeypatch.setattr(simulation, "capture", lambda: spoilt)
        world.save(tmp_path / "bad.treadle")
    with pytest.raises(FormatError, match="tears do not match"):
        World.load(tmp_path / "bad.treadle", "cpu")


def test_reset_makes_it_as_new(world):
    cloth = halved(world)
    cloth.cut(*across(0.3))
    cloth.reset()
    assert (cloth.pieces, cloth.topology_version) == (1, 2) and np.array_equal(
        cloth.positions, CURTAIN.vertices
    )
    assert np.array_equal(cloth.triangles_now, CURTAIN.triangles) and cloth.normals[:, 2] == pytest.approx(1)
    fresh = world.add_cloth(CURTAIN, tearable=True)
    run(world, 5)
    assert cloth.topology_version == 2 and np.array_equal(cloth.positions, fresh.positions)


def seamed_curtain():
    """Its left and right halves have vertices and UVs of their own, and are welded down the middle."""
    half = Fabric.grid(5, 9, (0.5, 1), plane="xy")
    vertices = np.vstack([half.vertices - (0.25, 0, 0), half.vertices + (0.25, 0, 0)])
    faces, uvs = np.vstack([half.triangles, half.triangles + 45]), np.vstack([half.uvs, half.uvs + 2])
    return Fabric.from_mesh(vertices, faces, uvs=uvs, pinned="top")


def test_a_cut_across_a_seam_keeps_both_the_weld_and_the_uvs(world):
    fabric = seamed_curtain()
    cloth = halved(world, fabric)
    assert (cloth.pieces, cloth.vertex_count) == (2, 90 + 10)
    assert np.array_equal(cloth.uvs_now[cloth.triangles_now], fabric.uvs[fabric.triangles])
    assert len(np.unique(cloth.positions, axis=0)) == 81 + 9 and most_stretch(cloth) < 1.02


def test_normals_rays_and_bounds_follow_the_pieces(world):
    batch = world.add_cloths(CURTAIN, 2, tearable=True, origin=[(0, 0, 0), (0, 0, -1)], gravity_scale=0)
    batch[0].cut(*across(0.05))
    run(world, 1)
    cloth, lower = batch[0], batch[0].vertex_pieces == 1
    cloth.positions = np.where(lower[:, None], cloth.positions[:, [0, 2, 1]] - (0, 1, 0), cloth.positions)
    for _ in range(4):
        assert np.abs(cloth.normals[lower, 1]) == pytest.approx(1) and cloth.normals[
            ~lower, 2
        ] == pytest.approx(1)
        hits = batch.cast_rays([(0.1, 0.3, 1), (0.1, -0.3, 1), (0.1, -0.8, 1)], (0, 0, -1))
        assert hits["cloth"].tolist() == [0, 1, -1] and hits["distance"][:2] == pytest.approx([1, 2])
        assert np.array_equal(batch.normals[0], cloth.normals) and cloth.crossings == 0
        run(world, 1)
    assert cloth.bounds[:, 1] == pytest.approx([-1, 0.5])
    assert batch.device_array("normals").shape == (2, 144 + cloth.spare_vertices, 3)


def test_render_vertices_are_by_corner_and_no_tear_changes_their_number(world):
    plain = world.add_cloth(CURTAIN)
    cloth = world.add_cloth(CURTAIN, tearable=True)
    assert np.abs(cloth.render_vertices - plain.render_vertices[CURTAIN.triangles.ravel()]).max() < 1e-6
    cloth.cut(*across(0.05))
    cloth.wind = (1, 0, 2)
    run(world, 15)
    assert distances(cloth.render_positions, cloth.positions[cloth.triangles_now.ravel()]).max() < 1e-6
    assert distances(cloth.render_normals, cloth.normals[cloth.triangles_now.ravel()]).max() < 1e-5


@pytest.mark.parametrize("side", [7, 31])
def test_a_render_mesh_parts_where_its_fabric_does(world, side):
    rough = irregular(side)
    drawn = RenderMesh(rough.vertices[:, [0, 2, 1]] * (0.9, 0.9, 0.2), rough.triangles)
    cloth = world.add_cloth(CURTAIN.driving(drawn), tearable=True)
    rest = drawn.vertices[drawn.triangles]
    assert distances(cloth.render_positions, rest.reshape(-1, 3)).max() < 1e-6
    cloth.cut(*across(0.05))
    run(world, 30)
    now = cloth.render_positions.reshape(-1, 3, 3)
    assert now[..., 1].min() < -1.3
    assert (distances(now, np.roll(now, 1, axis=1)) / distances(rest, np.roll(rest, 1, axis=1))).max() < 1.1


def test_pictures_and_debug_lines_do_not_span_a_tear(world, tmp_path):
    batch = world.add_cloths(CURTAIN, 2, tearable=True, origin=[(0, 0, 0), (2, 0, 0)])
    batch.motion_constraints = np.tile((0, 0, 0, 100), (144, 1))
    view = {"size": (32, 32), "eye": (0, -0.3, 3), "target": (0, -0.3, 0), "radius": 0.1}
    before = np.asarray(world.picture(**view))
    with world.record(size=(32, 32)) as recording:
        run(world, 1)
        batch[0].cut(*across(0.05))
        run(world, 25)
    recording.save(tmp_path / "tear.glb")
    after = np.asarray(world.picture(**view))
    assert np.ptp(before[16, 16]) > 100 and np.ptp(after[16, 16]) < 30  # red, and then the backdrop
    lines = world.debug_geometry("strain").lines
    assert len(lines) == 2 * 264 + 11 and distances(lines[:, 0], lines[:, 1]).max() < 0.1
    assert np.isfinite(world.debug_geometry().lines).all()


def test_a_grip_is_held_back_by_pins_until_its_piece_is_cut_off(world):
    cloth = world.add_cloth(CURTAIN, tearable=True, gravity_scale=0)
    grip = cloth._grip(np.array([0, -0.5, 0]))
    for frame in range(70):
        if frame == 10:
            assert cloth.positions[:, 1].min() > -0.55
            cloth.cut(*across(0.05))
        grip.pull(np.array([0, -3.0, 0]), 1 / 60)
        run(world, 1)
    grip.release()
    upper = cloth.vertex_pieces == 0
    assert cloth.positions[~upper, 1].max() < -2 and cloth.positions[upper, 1].min() > 0
    assert not len(cloth.motion_constraints)
