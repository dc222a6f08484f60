import copy

import numpy as np
import pytest

from support.cloth import run
from treadle import Fabric, MeshError, Skin, World
from treadle.apps import scenes

NAN = float("nan")
POINTS = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]
FACE = [(0, 1, 2)]
SMALL = Fabric.grid(4, 4, pinned=[0])


@pytest.mark.parametrize(
    ("vertices", "faces", "options", "error", "message"),
    [
        ([], [], {}, MeshError, "empty"),
        (POINTS, [], {}, MeshError, "no faces"),
        ([(0, 0, 0), (1, NAN, 0), (0, 1, 0)], FACE, {}, ValueError, r"vertices\[1, 1\] must be finite"),
        (np.multiply(POINTS, 1e39), FACE, {}, ValueError, r"vertices\[1, 0\] must be between"),
        (np.multiply(POINTS, 1e-20), FACE, {}, MeshError, "across"),
        ([(0, 0), (1, 0), (0, 1)], FACE, {}, ValueError, r"vertices must have shape \(n, 3\)"),
        ([(0, 0, 0), (1, 0), (0, 1, 0)], FACE, {}, ValueError, "vertices.*differ in length"),
        ("cape.obj", FACE, {}, TypeError, "vertices must be"),
        (np.broadcast_to(0.0, (2**25 + 1, 3)), FACE, {}, MeshError, "at most 33,554,432 vertices"),
        (POINTS, [(0, 1, 3)], {}, ValueError, "faces has the index 3"),
        (POINTS, [(0, 1, -1)], {}, ValueError, "faces has the index -1"),
        (POINTS, [(0, 1, 2**32 + 2)], {}, ValueError, "faces has the index"),
        (POINTS, [(0.0, 1.0, 2.0)], {}, TypeError, "faces must be"),
        (POINTS, [0, 1, 2], {}, ValueError, "faces must have shape"),
        (POINTS, [(0, 1, 2), (0, 1)], {}, ValueError, "faces must be rows of 3 or more"),
        (POINTS, [(0, 1, 1)], {}, MeshError, "any area"),
        (POINTS, FACE, {"pinned": [3]}, ValueError, "pinned has the index 3"),
        (POINTS, FACE, {"pinned": [0.5]}, TypeError, "pinned must be"),
        (POINTS, FACE, {"pinned": [True]}, ValueError, "pinned must have one flag"),
        (POINTS, FACE, {"pinned": [0, 0, 1]}, ValueError, "pass booleans"),
        (POINTS, FACE, {"pinned": "up"}, ValueError, "pinned must be one of 'top'"),
        (POINTS, FACE, {"uvs": [(0, 0)]}, ValueError, "uvs must have shape"),
        (POINTS, FACE, {"weld": "no"}, TypeError, "weld must be True or False"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_mesh_is_refused(vertices, faces, options, error, message):
    with pytest.raises(error, match=message):
        Fabric.from_mesh(vertices, faces, **options)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Fabric.grid(1, 4), ValueError, "columns must be between 2"),
        (lambda: Fabric.grid(4, 4.0), TypeError, "rows must be a whole number"),
        (lambda: Fabric.grid(10**6, 10**6), MeshError, "at most"),
        (lambda: Fabric.grid(4, 4, size=0), ValueError, "size must be between"),
        (lambda: Fabric.grid(4, 4, size=(1, 1, 1)), ValueError, "size must be one number"),
        (lambda: Fabric.grid(4, 4, plane="xw"), ValueError, "plane must be one of"),
        (lambda: Fabric.load("absent.obj"), MeshError, "absent.obj"),
        (lambda: Fabric.load("absent.obj", scale=-1), ValueError, "scale must be between"),
        (lambda: Fabric.load("absent.obj", up="w"), ValueError, "up must be one of"),
        (lambda: Fabric(POINTS, FACE), TypeError, "Fabric.from_mesh"),
    ],
)
def test_a_bad_fabric_is_refused(make, error, message):
    with pytest.raises(error, match=message):
        make()


BAD_SETTINGS = [
    ("frequency", 0, ValueError, "frequency must be between"),
    ("frequency", 200_000, ValueError, "at most 10,000 substeps"),
    ("damping", NAN, ValueError, "damping must be finite"),
    ("damping", -1, ValueError, "damping must be between"),
    ("damping", [1, 2, 3], ValueError, "damping must be one value"),
    ("damping", [], ValueError, "damping must be one value"),
    ("damping", None, TypeError, "damping must be numeric"),
    ("friction", "0.5", TypeError, "friction must be numeric"),
    ("bend_stiffness", 1.5, ValueError, "bend_stiffness must be between 0 and 1"),
    ("mass", 0, ValueError, "mass must be between"),
    ("tethers", 1, TypeError, "tethers must be True or False"),
    ("spheres", [(0, 0, NAN, 1)], ValueError, r"spheres\[0, 2\] must be finite"),
    ("spheres", [(0, 0, 0)], ValueError, r"spheres must have shape \(k, 4\)"),
    ("spheres", (0, 0, 0, 1), ValueError, "spheres must have shape"),
    ("spheres", np.ones((3, 1, 4)), ValueError, "spheres must have shape"),
    ("spheres", [(0, 0, 0, -1)], ValueError, "negative radius"),
    ("spheres", np.broadcast_to(1.0, (10**9, 4)), ValueError, "at most 65,536 spheres"),
    ("capsules", [(0, 0, 0, 1)], ValueError, r"capsules must have shape \(k, 2, 4\)"),
    ("origin", 1, ValueError, "origin must be 3 numbers"),
    ("rotation", (0, 0, 0, 0), ValueError, "quaternion of zero length"),
    ("wind", (0, NAN, 0), ValueError, r"wind\[1\] must be finite"),
    ("iterations", 1.5, TypeError, "iterations must be a whole number"),
    ("self_collision_distance", 10, ValueError, "at most .* mean edges"),
    ("self_collision_subset", [5000], ValueError, "self_collision_subset has the index 5000"),
    ("pinned", [5000], ValueError, "pinned has the index 5000"),
    ("masses", [1, 2], ValueError, "masses must be one for each"),
    ("pin_targets", np.ones((5, 3)), ValueError, "pin_targets must have shape"),
    ("motion_constraints", np.ones((5, 4)), ValueError, "motion_constraints must have shape"),
    ("positions", np.ones((5, 3)), ValueError, "positions must have shape"),
    ("velocities", (NAN, 0, 0), ValueError, "must be finite"),
    ("bones", [np.ones((4, 4))], ValueError, "transpose them"),
    ("skin", Skin([[0]], [[1]]), ValueError, "skin has 1 vertices"),
    ("skin", "leather", TypeError, "skin must be a Skin"),
    ("convexes", [(0, 1, 0, 0)], ValueError, r"convexes\[0\] must be planes"),
    ("convexes", [[(0, 0, 0, 1)]], ValueError, "normal of zero length"),
    ("triangles", np.ones((3, 3)), ValueError, "triangles must have shape"),
    ("fields", [SMALL], TypeError, "list of DistanceField"),
    ("field_poses", np.ones((1, 7)), ValueError, "field_poses must have shape"),
    ("virtual_particles", [(1, 1, 1)], ValueError, "sum to 1"),
    ("planes", [(0, 0, 0, 0)], ValueError, "normal of zero length"),
]


def test_a_rejected_change_leaves_the_world_as_it_was(device):
    with World(device) as world, World(device) as untouched:
        added = [scenes.cape(world), scenes.crowd(world, 2)]
        twin = scenes.cape(untouched)
        for name, value, error, message in BAD_SETTINGS:
            for handle in added:
                with pytest.raises(error, match=message):
                    setattr(handle, name, value)
            with pytest.raises(error, match=message):
                world.add_cloth(SMALL, **{name: value})
            run(world, 1)
            run(untouched, 1)
        assert world.cloths == added
        assert all((handle.positions == twin.positions).all() for handle in added)


@pytest.mark.parametrize(
    ("act", "error", "message"),
    [
        (lambda world: world.add_cloth("cape.obj"), TypeError, "fabric must be a Fabric"),
        (lambda world: world.add_cloth(SMALL, dampning=1), TypeError, "no setting 'dampning'"),
        (lambda world: world.add_cloth(SMALL, mass=1, areal_density=1), TypeError, "not both"),
        (lambda world: world.add_cloths(SMALL, 0), ValueError, "count must be between"),
        (lambda world: world.add_cloths(SMALL, 2**20), ValueError, "at most 1,048,576 cloths"),
        (
            lambda world: world.add_cloths(scenes.cape_fabric(), 10**6),
            ValueError,
            "at most 268,435,456 particles",
        ),
        (
            lambda world: world.add_cloths(SMALL, 999, spheres=np.ones((2**16, 4))),
            ValueError,
            "spheres in all",
        ),
        (lambda world: setattr(world.cloths[0], "dampning", 1), AttributeError, "dampning"),
        (lambda world: setattr(world.cloths[0], "bounds", 1), AttributeError, "bounds"),
        (lambda world: setattr(world, "gravty", (0, 0, 0)), AttributeError, "gravty"),
        (lambda world: setattr(world, "gravity", (0, NAN, 0)), ValueError, r"gravity\[1\] must be finite"),
        (lambda world: world.cloths[0][2], IndexError, "out of range for a batch of 2"),
        (lambda world: world.remove(world.cloths[0][0]), ValueError, "cannot leave its batch"),
        (lambda world: world.remove(SMALL), TypeError, "item must be"),
        (lambda world: world.remove(World("cpu").add_cloth(SMALL)), ValueError, "another world"),
        (lambda world: copy.copy(world.cloths[0]), TypeError, "cloth cannot be copied"),
        (lambda world: world.step(-1e-3), ValueError, "dt must"),
        (lambda world: world.step(NAN), ValueError, "dt must be finite"),
        (lambda world: world.step(float("inf")), ValueError, "dt must be finite"),
        (lambda world: world.step("1/60"), TypeError, "dt must be"),
    ],
)
def test_a_bad_call_is_refused(act, error, message):
    with World("cpu") as world:
        batch = world.add_cloths(SMALL, 2)
        with pytest.raises(error, match=message):
            act(world)
        assert world.cloths == [batch]
        assert world.step(1 / 60).index == 0
        assert np.isfinite(batch.positions).all()


@pytest.mark.filterwarnings("error")
def test_the_largest_values_allowed_stay_finite(device):
    with World(device, gravity=(1e6, -1e6, 1e6)) as world:
        big = 1e9
        colliders = {"spheres": [(big, 0, 0, big)], "capsules": [[(-big, 0, 0, 0), (big, big, big, big)]]}
        cloths = [
            world.add_cloth(
                Fabric.grid(4, 4, size=size, pinned=[0]),
                frequency=frequency,
                friction=1e3,
                drag=0,
                **colliders,
            )
            for size in (1e-8, 1, big)
            for frequency in (10, 1e5)
        ]
        run(world, 3, 0.1)
        assert all(np.isfinite(cloth.positions).all() for cloth in cloths)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([0, 1], [1, 1]), {}, r"shape \(n, 1 to 4\)"),
        (([[-1]], [[1]]), {}, "bone_indices"),
        (([[0], [0]], [[1], [0]]), {}, "weights of vertex 1 are all zero"),
        (([[0]], [[1]]), {"travel": -1}, "travel must be between"),
        (([[0]], [[1]]), {"backstop": [1, 2]}, "backstop must be one value"),
        (([[0]], [[1]]), {"capsules": np.ones((1, 2, 4))}, "capsule_bones must have shape"),
    ],
)
def test_a_bad_skin_is_refused(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        Skin(*arguments, **options)


def test_a_skin_never_reaches_past_its_bones():
    skin = Skin(np.full((16, 1), 2), np.ones((16, 1)))
    with World("cpu") as world:
        skinned, boned = world.add_cloth(SMALL, skin=skin), world.add_cloth(SMALL, bones=[np.eye(4)])
        for cloth, name, value in ((skinned, "bones", [np.eye(4)] * 2), (boned, "skin", skin)):
            with pytest.raises(ValueError, match="but the skin uses 3"):
                setattr(cloth, name, value)
