"""A skin's body as a collider."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest

from support.limbs import curtain, joined, limb, mesh_of, shifted, skin_of
from treadle import Fabric, MeshError, World

DT = 1 / 60
CONTACTS = pytest.mark.parametrize("contact", ["particles", "surface"])
TOWEL = Fabric.grid(7, 15, size=(0.16, 0.4))
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def world(device):
    with World(device) as world:
        yield world


def play(world, cloth, frames, offset=lambda seconds: (0, 0, 0)):
    """Moves bone 1, and returns the top speed."""
    top = 0
    for frame in range(1, frames + 1):
        cloth.bones = shifted((0, 0, 0), offset(frame * DT))
        world.step(DT)
        top = max(top, np.linalg.norm(cloth.velocities, axis=-1).max())
    return top


def drape(world, body, **settings):
    return world.add_cloth(TOWEL, skin=skin_of(TOWEL, body=body), **{"damping": 4} | settings)


def from_axis(cloth, y, z=0):
    return np.hypot(cloth.positions[:, 1] - y, cloth.positions[:, 2] - z)


BELOW = (0, -0.06, 0)
BODIES = {
    "closed": limb(at=BELOW),
    "open": limb(at=BELOW, closed=False),
    "overlapping": joined(*(limb(half=0.06, at=(x, -0.06, 0)) for x in (-0.05, 0.05)), limb(0.04, at=BELOW)),
    "inside out": mesh_of(limb(at=BELOW).vertices.reshape(-1, 3, 3)[:, ::-1], 1),
}


@CONTACTS
@pytest.mark.parametrize("body", BODIES)
def test_cloth_comes_to_rest_on_it(world, contact, body):
    cloth = drape(world, BODIES[body], contact=contact)
    play(world, cloth, 90)
    assert 0.05 < from_axis(cloth, -0.06).min() < 0.057 and cloth.bounds[1, 1] > -0.012
    assert play(world, cloth, 5) < 0.1


@CONTACTS
@pytest.mark.parametrize(("friction", "carried"), [(0, 0), (1, 0.03)])
def test_friction_carries_cloth_along(world, contact, friction, carried):
    cloth = drape(world, limb(half=0.3, at=BELOW), contact=contact, friction=friction, damping=0, drag=0)
    play(world, cloth, 20, lambda seconds: (0.27 * seconds**2, 0, 0))
    assert cloth.positions[:, 0].mean() == pytest.approx(carried, abs=0.008)


@CONTACTS
@pytest.mark.parametrize("radius", [0.025, 0.06])
@pytest.mark.parametrize("start", [0.3, 0.317])
def test_a_fast_limb_does_not_pass_through(world, contact, radius, start):
    fabric = curtain(25)
    skin = skin_of(fabric, body=limb(radius, 0.35, at=(0, -0.1, -start)))
    cloth = world.add_cloth(fabric, skin=skin, bones=shifted((0, 0, 0), (0, 0, 0)), contact=contact)
    world.step(DT)
    assert play(world, cloth, 3, lambda seconds: (0, 0, 10 * seconds)) < 30
    # From its pin to the hem, each column still goes around the limb's front.
    x, y, _ = fabric.vertices.T
    columns = cloth.positions[np.lexsort((-y, x))].reshape(25, 25, 3) - (0, -0.1, 0.5 - start)
    angles = np.unwrap(np.arctan2(columns[..., 2], columns[..., 1]))
    assert (angles[:, -1] - angles[:, 0] > np.pi).all()
    assert from_axis(cloth, -0.1, 0.5 - start).min() > 0.95 * radius


@CONTACTS
def test_cloth_that_starts_inside_comes_out_gently(world, contact):
    world.gravity = (0, 0, 0)
    cloth = drape(world, limb(at=(0, -0.03, 0)), contact=contact)
    assert play(world, cloth, 30) < 2  # to leave in one substep would take 7.5 m/s
    assert from_axis(cloth, -0.03).min() > 0.05


@CONTACTS
@pytest.mark.parametrize("facing", [1, -1])
def test_a_sheet_holds_cloth_on_either_side(world, contact, facing):
    plate = Fabric.grid(5, 5)
    cloth = drape(world, mesh_of(plate.vertices[plate.triangles[:, ::facing]] + BELOW, 1), contact=contact)
    play(world, cloth, 30)
    assert np.abs(cloth.bounds[:, 1] + 0.054).max() < 0.002


@CONTACTS
def test_cloth_beside_a_hole_is_not_sucked_in(world, contact):
    world.gravity = (0, 0, 0)
    fabric = Fabric.grid(9, 9, size=(0.2, 0.2), plane="xy")
    tube = limb(at=(0.16, 0, 0), closed=False)
    body = mesh_of((tube.vertices[:, ::-1] * (-1, 1, 1)).reshape(-1, 3, 3), 1)
    cloth = world.add_cloth(fabric, skin=skin_of(fabric, body=body), contact=contact)
    assert play(world, cloth, 5) < 1e-3


def test_virtual_particles_feel_it(world):
    fabric = Fabric.grid(2, 2, size=(0.3, 0.3))
    skin = skin_of(fabric, body=limb(0.08, 0.05, at=(0, -0.1, 0)))
    cloths = world.add_cloths(fabric, 2, skin=skin)
    cloths[1].virtual_particles = [(1 / 3, 1 / 3, 1 / 3)]
    play(world, cloths, 20)
    assert cloths.bounds[1, 1, 1] > -0.1 > cloths.bounds[0, 1, 1]


@CONTACTS
def test_far_parts_and_other_cloths_change_nothing(device, contact):
    def draped(body, count, speed=1):
        with World(device) as world:
            skin, origins = skin_of(TOWEL, body=body), np.arange(count)[:, None] * (3, 0, 0)
            cloths = world.add_cloths(TOWEL, count, skin=skin, contact=contact, origin=origins)
            play(world, cloths, 12, lambda seconds: (0, speed * seconds, 0))
            return cloths.positions

    alone = draped(BODIES["closed"], 1)
    assert (draped(BODIES["closed"], 9) == alone).all()
    crowded = joined(BODIES["closed"], limb(at=(0, 5, 0), sides=60, rings=60))
    # Other triangles break ties otherwise, and a hard blow buckles the towel by any such difference.
    assert np.abs(draped(crowded, 1, 0.3) - draped(BODIES["closed"], 1, 0.3)).max() < 0.0005


def test_a_cloth_that_a_team_shares_feels_it(world):
    fabric = Fabric.grid(121, 121, size=(0.6, 0.6))
    cloth = world.add_cloth(fabric, skin=skin_of(fabric, body=limb(half=0.35, at=BELOW)))
    play(world, cloth, 4, lambda seconds: (0, seconds, 0))
    assert 0.05 < from_axis(cloth, 4 * DT - 0.06).min() < 0.056


@CONTACTS
def test_it_is_saved_with_the_skin(world, contact):
    body = limb(at=BELOW)
    body.bone_indices = np.tile([0, 1], (len(body.vertices), 1))
    body.weights = np.abs(body.vertices[:, :1] + [0.5, -0.9])
    cloth = drape(world, body, contact=contact)
    play(world, cloth, 8)
    with pickle.loads(pickle.dumps(world)) as copy:
        for each in (world, copy):
            play(each, each.cloths[0], 5, lambda seconds: (0, seconds, 0))
        assert np.array_equal(copy.cloths[0].positions, cloth.positions)
    assert np.array_equal(pickle.loads(pickle.dumps(cloth.skin)).body.weights, cloth.skin.body.weights)


def test_it_can_be_put_on_and_taken_off(world):
    cloth = drape(world, None)
    play(world, cloth, 1)
    cloth.skin = skin_of(TOWEL, body=BODIES["closed"], backstop=1.0)
    play(world, cloth, 20)
    assert cloth.bounds[1, 1] > -0.012
    cloth.skin = None
    play(world, cloth, 20)
    assert cloth.bounds[1, 1] < -0.1


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"triangles": [(0, 1, 9999)]}, ValueError, "triangles"),
        ({"triangles": [(0, 1, 2, 3)]}, ValueError, "shape"),
        ({"triangles": [(0, 1, 1)]}, MeshError, "no triangle"),
        ({"triangles": np.zeros((0, 3), int)}, MeshError, "no triangle"),
        ({"vertices": np.full((576, 3), np.nan)}, ValueError, "vertices"),
        ({"bone_indices": [[0]], "weights": [[1]]}, ValueError, "weights for 1"),
    ],
)
def test_a_bad_body_is_refused(change, error, words):
    with pytest.raises(error, match=words):
        skin_of(TOWEL, body=SimpleNamespace(**vars(limb()) | change))


def test_a_body_needs_its_arrays_and_its_bones(world):
    with pytest.raises(TypeError, match="bone_indices"):
        skin_of(TOWEL, body=TOWEL)
    with pytest.raises(ValueError, match="uses 2"):
        drape(world, limb(), bones=shifted((0, 0, 0)))
