import numpy as np
import pytest
import trimesh

from support.cloth import CALM, LIMP, box_mesh, box_planes, distances, placed, run, turned
from support.meshes import real_mesh
from treadle import DistanceField, Fabric, World

KINDS = ["convexes", "triangles", "fields"]
PATCH = Fabric.grid(5, 5, size=0.2)


def box(kind, low, high):
    vertices, faces = box_mesh(low, high)
    if kind == "fields":
        return [DistanceField.from_mesh(vertices, faces, resolution=48 if high[1] - low[1] > 0.1 else 128)]
    return [box_planes(low, high)] if kind == "convexes" else vertices[faces]


@pytest.mark.parametrize("kind", KINDS)
def test_a_solid_has_thickness_and_friction_and_ends(device, kind):
    table = {kind: box(kind, (-0.4, -0.5, -0.4), (0.4, -0.05, 0.4))}
    with World(device, gravity=(2, -9.81, 0)) as world:
        rough = world.add_cloth(PATCH, thickness=0.02, **table)
        slippery = world.add_cloth(PATCH, friction=0, **table)
        run(world, 90)
        np.testing.assert_allclose(rough.positions[:, 1], -0.03, atol=1e-4)
        assert np.abs(rough.velocities).max() < 1e-3
        assert slippery.bounds[1, 1] < -0.5


@pytest.mark.parametrize("kind", KINDS)
def test_a_solid_is_blended_across_the_substeps(device, kind):
    low, high = np.array([-0.4, -0.5, -0.4]), np.array([0.4, 0, 0.4])
    with World(device, gravity=(0, 0, 0)) as world:
        cloth = world.add_cloth(PATCH, thickness=0, **{kind: box(kind, low, high)}, **CALM)
        run(world, 1)
        if kind == "fields":
            cloth.field_poses = [(0, 0.05, 0, 0, 0, 0, 1)]
        else:
            setattr(cloth, kind, box(kind, low + (0, 0.05, 0), high + (0, 0.05, 0)))
        run(world, 1)
        np.testing.assert_allclose(cloth.positions[:, 1], 0.05, atol=1e-4)
        np.testing.assert_allclose(cloth.velocities[:, 1], 3, atol=0.02)


def test_a_turning_field_carries_cloth_round(device):
    with World(device) as world:
        cloth = world.add_cloth(
            PATCH, fields=box("fields", (-0.4, -0.5, -0.4), (0.4, -0.005, 0.4)), friction=2
        )
        for degrees in range(91):
            cloth.field_poses = [(0, 0, 0, *turned(degrees))]
            run(world, 1)
        assert distances(cloth.positions, PATCH.vertices[:, ::-1] * (1, 1, -1)).max() < 0.005


def test_convexes_are_replaced_even_by_as_many_planes(device):
    with World(device) as world:
        cloth = world.add_cloth(PATCH, convexes=[[(0, 1, 0, 0.1), (1, 0, 0, 5)], [(0, 1, 0, 9)]])
        run(world, 1)
        cloth.convexes = [[(0, 1, 0, 0.1)], [(1, 0, 0, 5), (0, 1, 0, 9)]]
        run(world, 40)
        assert [len(planes) for planes in cloth.convexes] == [1, 2]
        np.testing.assert_allclose(cloth.positions[:, 1], -0.095, atol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_fast_cloth_does_not_pass_a_thin_slab(device, kind):
    slab = {kind: box(kind, (-0.15, -0.31, -0.15), (0.15, -0.3, 0.15))}
    with World(device) as world:
        swept, unswept = (
            world.add_cloth(PATCH, velocities=(0, -20, 0), swept=flag, **slab, **CALM)
            for flag in (True, False)
        )
        run(world, 10)
        assert swept.bounds[0, 1] > -0.3
        assert unswept.bounds[1, 1] < -1


@pytest.mark.parametrize("drag", [0, 1], ids=["plain", "full"])
@pytest.mark.parametrize("kind", ["spheres", "capsules"])
def test_a_fast_ball_does_not_pass_through_cloth(device, kind, drag):
    fabric = Fabric.grid(32, 32, plane="xy", pinned="top")
    struck = distances(fabric.vertices, 0) < 0.05
    with World(device) as world:
        cloth = world.add_cloth(fabric, drag=drag, frequency=120)
        for ahead in (-0.63, -0.13, 0.37):  # 30 m/s
            ball = (0, 0, ahead, 0.1)
            setattr(cloth, kind, [ball] if kind == "spheres" else [[ball, (0.01, 0, ahead, 0.1)]])
            run(world, 1)
        assert cloth.positions[struck, 2].min() > 0.37


def test_every_one_of_256_capsules_acts(device):
    fabric = Fabric.grid(32, 32)
    centres = fabric.vertices.reshape(32, 32, 3)[::2, ::2].reshape(-1, 3) - (0, 0.05, 0)
    capsules = np.concatenate(
        [np.stack([centres, centres - (0, 0.1, 0)], 1), np.full((256, 2, 1), 0.02)], axis=2
    )
    with World(device) as world:
        cloth = world.add_cloth(fabric, capsules=capsules, thickness=0, tethers=False, **LIMP)
        run(world, 15)
        gaps = distances(cloth.positions[:, None], centres) - 0.02
        np.testing.assert_allclose(gaps.min(axis=0), 0, atol=1e-3)


@pytest.mark.parametrize("kind", ["triangles", "fields"])
@pytest.mark.parametrize(("name", "scale", "resolution"), [("spot.obj", 0.5, 96), ("mh_body.obj", 0.1, 256)])
def test_cloth_lies_on_a_real_mesh(device, name, scale, resolution, kind):
    field = DistanceField.load(
        real_mesh(name), scale=scale, resolution=resolution if kind == "fields" else 48
    )
    low, high = field.vertices.min(axis=0), field.vertices.max(axis=0)
    top = field.vertices[field.vertices[:, 1].argmax()]
    start = (
        top[0] * (name != "spot.obj"),
        high[1] + 0.02,
        top[2] if name != "spot.obj" else (low[2] + high[2]) / 2,
    )
    solid = [field] if kind == "fields" else field.vertices[field.triangles]
    with World(device) as world:
        cloth = world.add_cloth(placed(Fabric.grid(32, 32), start), friction=1, damping=3, **{kind: solid})
        run(world, 60)
        points = cloth.positions.astype(float)
    corners = field.vertices[field.triangles].astype(float)
    nearest = np.argsort(distances(points[:, None], corners.mean(axis=1)), axis=1)[:, :24]
    candidates = corners[nearest].reshape(-1, 3, 3)
    outward = points.repeat(24, 0) - trimesh.triangles.closest_point(candidates, points.repeat(24, 0))
    best = distances(outward, 0).reshape(-1, 24).argmin(axis=1) + 24 * np.arange(len(points))
    normals = np.cross(*(candidates[best, 1:] - candidates[best, :1]).transpose(1, 0, 2))
    gaps = distances(outward[best], 0)
    inside = (outward[best] * normals).sum(axis=1) < -0.7 * gaps * distances(normals, 0)
    assert not (inside & (gaps > 1e-3)).any()
    assert np.count_nonzero(gaps < 0.008) > 20


def test_virtual_particles_catch_what_slips_between_real_ones(device):
    fabric, ball = Fabric.grid(2, 2), [(-1 / 6, -0.15, -1 / 6, 0.1), (1 / 6, -0.15, 1 / 6, 0.1)]
    with World(device) as world:
        caught = world.add_cloth(fabric, spheres=ball, virtual_particles=[(1 / 3, 1 / 3, 1 / 3)], thickness=0)
        missed = world.add_cloth(fabric, spheres=ball)
        run(world, 30)
        np.testing.assert_allclose(caught.positions[fabric.triangles].mean(axis=1)[:, 1], -0.05, atol=5e-3)
        assert missed.bounds[1, 1] < -0.3


def test_a_particle_that_touches_is_heavier(device):
    """A square's right side tugs its left, which is pressed to the floor. Momentum tells that side's mass."""
    with World(device, gravity=(0, 0, 0)) as world:
        pressed = np.multiply([(0, -9, 0)], [[1], [-0.01], [1], [-0.01]])
        settings = {"planes": [(0, 1, 0, 0)], "accelerations": pressed, "friction": 0, "thickness": 0, **CALM}
        batch = world.add_cloths(Fabric.grid(2, 2), 2, contact_mass_scale=[1, 9], frequency=3000, **settings)
        batch.velocities = np.multiply([(1, 0, 0)], [[0], [1], [0], [1]])
        batch.stretch_stiffness = batch.shear_stiffness = 0.01
        world.step(0.1)
        world.step(0.1)
        left, right = batch.velocities[..., 0] @ [1, 0, 1, 0] / 2, batch.velocities[..., 0] @ [0, 1, 0, 1] / 2
        np.testing.assert_allclose(left * [1, 9] + right, 1, atol=0.05)


ONE_OF_EACH = {
    "spheres": [(0.3, -0.2, 0.3, 0.15)],
    "capsules": [[(-0.4, -0.2, 0, 0.1), (-0.2, -0.2, 0.4, 0.05)]],
    "planes": [(0, 1, 0.2, 0.3)],
    **{kind: box(kind, (0.1, -0.5, -0.5), (0.5, -0.1, -0.1)) for kind in KINDS},
}


@pytest.mark.parametrize("kind", ONE_OF_EACH)
def test_the_worlds_colliders_act_in_any_frame_as_a_cloths_own(device, kind):
    fabric = Fabric.grid(8, 8)
    in_frame = (fabric.vertices - (5, 6, 7))[:, ::-1] * (-1, 1, 1)
    own = {"spheres": [(0, -0.3, 0, 0.1)]}
    with World(device) as world, World(device) as other:
        elsewhere = world.add_cloth(
            fabric, origin=(5, 6, 7), rotation=turned(90), positions=in_frame, spheres=[(7, -6.3, -5, 0.1)]
        )
        here = world.add_cloth(fabric, **own, drag=1)
        setattr(world.colliders, kind, ONE_OF_EACH[kind])
        expected, unhindered = other.add_cloth(fabric, **own), other.add_cloth(fabric, **own)
        setattr(expected, kind, [*getattr(expected, kind), *ONE_OF_EACH[kind]])
        run(world, 20)
        run(other, 20)
        assert distances(expected.positions, unhindered.positions).max() > 0.03
        assert distances(here.positions, expected.positions).max() < 1e-4
        assert distances(elsewhere.world_positions, expected.positions).max() < 3e-3


def test_the_worlds_colliders_move_stop_and_go(device):
    with World(device) as world:
        cloth = world.add_cloth(PATCH, thickness=0, **CALM)
        height = 0
        for dt in [1 / 60, *[0.016, 0.017] * 5]:
            height += 2 * dt * (dt != 1 / 60)
            world.colliders.planes = [(0, 1, 0, -height)]
            world.step(dt)
        np.testing.assert_allclose(cloth.velocities[:, 1], 2, atol=0.01)
        run(world, 60)
        np.testing.assert_allclose(cloth.positions[:, 1], height, atol=1e-5)
        assert np.abs(cloth.velocities).max() < 1e-3
        world.colliders.planes = None
        run(world, 20)
        assert cloth.bounds[1, 1] < height - 0.3


def test_bounding_many_capsules_misses_none(device):
    """With three, a cloth tests them all; a fourth, far away, makes it test their bounds first."""
    capsules = np.array([[(x, -0.2, -0.3, 0.03), (x + 0.1, -0.3, 0.4, 0.12)] for x in (-0.4, 0, 0.3)])
    with World(device) as world:
        tested, bounded, free = (
            world.add_cloth(Fabric.grid(16, 16), velocities=(0, -4, 0)) for _ in range(3)
        )
        for frame in range(12):
            tested.capsules = capsules + (0.02 * frame, 0.04 * frame, 0, 0)
            bounded.capsules = [*tested.capsules, [(9, 9, 9, 1)] * 2]
            run(world, 1)
        assert np.array_equal(tested.positions, bounded.positions)
        assert distances(tested.positions, free.positions).max() > 0.3


def test_a_collider_that_moved_in_an_empty_world_does_not_sweep_through_new_cloth(device):
    with World(device, gravity=(0, 0, 0)) as world:
        world.colliders.spheres = [(0, -2, 0, 0.3)]
        world.add_cloth(PATCH)
        run(world, 1)
        world.clear()
        world.colliders.spheres = [(0, 2, 0, 0.3)]
        cloth = world.add_cloth(PATCH)
        run(world, 1)
        assert np.abs(cloth.velocities).max() < 1e-3


def test_a_batch_takes_back_the_convexes_that_it_gave():
    with World("cpu") as world:
        batch = world.add_cloths(PATCH, 2, convexes=np.array([[[(0, 1, 0, 1)]], [[(0, 1, 0, 2)]]]))
        batch.convexes = batch.convexes[::-1]
        assert [cloth.convexes[0][0, 3] for cloth in batch] == [2, 1]
