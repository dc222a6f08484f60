"""What is chosen for a garment, and how a user overrides it."""

import gc
import weakref

import numpy as np
import pytest

from support.looks import clearance
from support.rigged import BONES, NAMES, PIVOTS, body_mesh, cape_mesh, grid_triangles, humanoid, skirt_mesh
from support.tailoring import skinned, tube
from treadle import Fabric, Rig, Skin, World
from treadle.characters.dressing import dress
from treadle.characters.dressing.body import body_meshes

CAPE = Fabric.from_mesh(*cape_mesh(9, 13)[:2])
SKIRT = Fabric.from_mesh(*skirt_mesh()[:2])
DOWN = cape_mesh()[2][:, 1]


def loaded(file, folder):
    return Rig.load(file.write(folder / "hero.glb"))


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    return loaded(humanoid(cape="skinned", skirt="loose"), tmp_path_factory.mktemp("rig"))


def one(rig, garment, **choices):
    return dress(rig, [garment], **choices)[0]


def share(dressed, *bones):
    """For each vertex, of the bones whose names begin so."""
    chosen = [index for index, name in enumerate(NAMES) if name.startswith(bones)]
    return (dressed.skin.weights * np.isin(dressed.skin.bone_indices, chosen)).sum(axis=1)


def hang(file, name, bone, points, triangles, **attributes):
    joint = next(index for index, node in enumerate(file.json["nodes"]) if node["name"] == bone)
    primitive = file.primitive(
        triangles.astype(np.uint32), POSITION=points - PIVOTS[NAMES.index(bone)], **attributes
    )
    file.node(name, joint, mesh=file.mesh(primitive))


@pytest.mark.parametrize("fabric", [CAPE, SKIRT])
def test_a_fabric_keeps_its_vertices_and_is_pinned_along_its_top(rig, fabric):
    worn, skin, _ = one(rig, fabric)
    heights = fabric.vertices[:, 1]
    assert np.array_equal(worn.vertices, fabric.vertices)
    assert np.array_equal(worn.triangles, fabric.triangles)
    assert np.array_equal(worn.pinned, heights == heights.max())
    assert not skin.travel[worn.pinned].any()
    assert skin.travel[heights == heights.min()].min() > 0.5 * np.ptp(heights)


def test_a_fabric_with_pins_keeps_them(rig):
    fabric = Fabric.from_mesh(CAPE.vertices, CAPE.triangles, pinned=[0, 8])
    assert one(rig, fabric).fabric is fabric
    finer = one(rig, fabric, spacing=0.04).fabric
    assert finer.render_mesh is fabric.render_mesh
    assert np.sort(finer.vertices[finer.pinned, 0]) == pytest.approx([-0.17, 0.17], abs=0.01)


def test_a_dress_rests_on_the_shoulders_and_swings_from_the_hips(rig):
    heights = [1.52, 1.49, 1.46, 1.4, 1.3, 1.2, 1.1, 1, 0.9, 0.8, 0.7, 0.6]
    radii = [0.07, 0.11, 0.14, 0.16, 0.165, 0.165, 0.165, 0.18, 0.22, 0.26, 0.29, 0.32]
    worn = one(rig, tube([(y, radius, radius, 0) for y, radius in zip(heights, radii, strict=True)], 20))
    pinned, travel = worn.fabric.pinned.reshape(12, 20), worn.skin.travel.reshape(12, 20)
    assert pinned[0].all()
    assert pinned[1].any()
    assert not pinned[3:].any()
    assert travel[6].max() < 0.2 < 0.3 < travel[-1].min()
    assert share(worn, "thigh")[-20:].min() > 0.4


def test_a_sleeve_hangs_from_its_upper_end_and_follows_its_arm(rig):
    straight = tube([(y, 0.065, 0.065, 0) for y in np.linspace(1.3, 0.98, 7)], 10)
    x, y, z = straight.vertices.T
    sleeve = Fabric.from_mesh(
        np.column_stack([x + 0.24 + 0.36 * (1.3 - y), y + 0.36 * x, z]), straight.triangles
    )
    worn = one(rig, sleeve)
    assert np.flatnonzero(worn.fabric.pinned).tolist() == list(range(10))
    assert share(worn, "upper_arm.L", "forearm.L", "hand.L").mean() > 0.9


def test_a_cape_follows_no_limb_and_a_skirt_is_not_torn_between_the_legs(rig):
    assert not share(one(rig, CAPE), "upper_arm", "forearm", "hand", "thigh", "shin", "head").any()
    skirt = one(rig, "Skirt")  # the file leaves it loose in the scene
    x, y, _ = skirt.fabric.vertices.T
    assert not share(skirt, "upper_arm", "forearm", "hand").any()
    assert (share(skirt, "thigh.L") > 2 * share(skirt, "thigh.R"))[(x > 0.2) & (y < 0.7)].all()
    a, b, _ = skirt.fabric.triangles.T
    striding = skinned(skirt, rig.pose("Run", rig.clips["Run"] / 4))
    lengths = [np.linalg.norm(each[a] - each[b], axis=1) for each in (striding, skirt.fabric.vertices)]
    assert (lengths[0] / lengths[1]).max() < 2


def test_a_named_mesh_is_respaced_and_keeps_its_weights(rig):
    worn, mesh, bones = one(rig, "Cape"), rig.meshes["Cape"], rig.pose("Run", 0.2)
    assert 150 <= len(worn.fabric.vertices) <= 1000
    assert np.array_equal(worn.fabric.render_mesh.vertices, mesh.vertices)
    down = (1.45 - worn.fabric.vertices[:, 1]) / 0.85
    assert share(worn, "spine") == pytest.approx(down / 2, abs=0.01)
    with World("cpu") as world:
        cloth = world.add_cloth(worn.fabric, skin=worn.skin, bones=bones, **worn.settings)
        assert np.abs(cloth.render_positions - mesh.posed(bones)).max() < 0.005


def coloured(folder, red, green, blue):
    file = humanoid()
    hang(file, "Cape", "chest", *cape_mesh()[:2], COLOR_0=np.column_stack([red, green, blue]))
    return loaded(file, folder)


@pytest.mark.parametrize("is_grey", [True, False])
def test_paint_gives_pins_and_travel(tmp_path, is_grey):
    red = 0.5 * np.clip(2 * DOWN - 0.5, 0, 1)
    rig = coloured(tmp_path, red, red * is_grey, red * is_grey)
    worn, plain = one(rig, "Cape"), one(rig, "Cape", painted=False)
    down = (1.45 - worn.fabric.vertices[:, 1]) / 0.85
    assert worn.fabric.pinned[down < 0.24].all()
    assert not worn.fabric.pinned[down > 0.3].any()
    assert np.ptp(worn.skin.travel[down > 0.76]) < 0.01
    assert 0.1 < worn.skin.travel.max() < 0.5 * plain.skin.travel.max()


def test_tints_and_shading_are_not_taken_for_paint(tmp_path):
    folds = np.abs(np.sin(np.arange(len(DOWN)) % 7 * np.pi / 3))
    cases = [
        (0 * DOWN, 0 * DOWN + 0.3, 0 * DOWN + 1),
        (DOWN, 0 * DOWN, 1 - DOWN),
        (0.2 + 0.8 * DOWN,) * 3,
        (1 - DOWN,) * 3,
        (folds,) * 3,
    ]
    for colours in cases:
        rig = coloured(tmp_path, *colours)
        choices = {"capsules": np.zeros((0, 2, 4)), "capsule_bones": np.zeros(0, int)}
        plain = one(rig, "Cape", painted=False, **choices)
        assert np.array_equal(one(rig, "Cape", **choices).skin.travel, plain.skin.travel)
    assert one(rig, "Cape", painted=True, **choices).fabric.pinned.sum() > plain.fabric.pinned.sum()


def test_capsules_cover_the_body_closely_and_leave_a_tight_garment_clear(rig):
    capsules, body = one(rig, CAPE).skin.capsules, rig.meshes["Body"].vertices
    assert max(clearance(point[None], capsules) for point in body[::7]) < 0.025
    assert capsules[..., 3].max() < 0.17
    tight = tube([(y, 0.14, 0.14, 0) for y in np.linspace(1.25, 1.05, 5)], 24)
    for fabric, skin, settings in one(rig, tight), one(rig, SKIRT, thickness=0.04):
        assert clearance(fabric.vertices, skin.capsules) > 0.98 * settings["thickness"]
        assert NAMES.index("spine") in skin.capsule_bones


def test_capsules_that_cannot_reach_are_left_out(rig):
    bones = {
        NAMES[bone]
        for bone in one(
            rig, tube([(1.1, 0.16, 0.16, 0), (1, 0.18, 0.18, 0)], 12), travel=0.02
        ).skin.capsule_bones[:, 0]
    }
    assert {"hips", "hand.L"} <= bones
    assert "head" not in bones


def test_props_and_other_garments_are_not_the_body(tmp_path):
    file = humanoid(cape="skinned", skirt="skinned")
    hat = tube([(2.0, 0.01, 0.01, 0), (1.78, 0.11, 0.11, 0), (1.76, 0.4, 0.4, 0)], 12)
    staff = tube([(1.8, 0.02, 0.02, 0), (0.1, 0.02, 0.02, 0)], 6)
    hang(file, "Hat", "head", hat.vertices, hat.triangles)
    hang(file, "Staff", "hand.L", staff.vertices + (0.42, 0, 0), staff.triangles)
    assert [mesh.name for mesh in body_meshes(loaded(file, tmp_path), ())] == ["Body"]


def test_a_robot_of_rigid_parts_is_a_body(tmp_path):
    file, (points, triangles, joints, _) = humanoid(), body_mesh()
    del file.json["nodes"][-1]["mesh"], file.json["nodes"][-1]["skin"]
    for index, bone in enumerate(BONES):
        used, faces = np.unique(triangles[joints[triangles[:, 0], 0] == index], return_inverse=True)
        hang(file, f"{bone} part", bone, points[used], faces.reshape(-1, 3))
    staff = tube([(1.8, 0.02, 0.02, 0), (0.1, 0.02, 0.02, 0)], 6)
    hang(file, "Staff", "hand.L", staff.vertices + (0.42, 0, 0), staff.triangles)
    names = {mesh.name for mesh in body_meshes(loaded(file, tmp_path), ())}
    assert names == {f"{bone} part" for bone in BONES}


def test_a_file_with_only_a_garment_needs_no_body(tmp_path):
    file = humanoid(cape="skinned")
    del file.json["nodes"][-2]["mesh"], file.json["nodes"][-2]["skin"]
    fabric, skin, _ = one(loaded(file, tmp_path), "Cape")
    assert not len(skin.capsules)
    assert fabric.vertices[fabric.pinned, 1] == pytest.approx(1.45, abs=0.001)
    assert skin.travel.max() > 0.4


def test_garments_that_can_meet_are_layered_surfaces(rig):
    inner, outer = (each.settings for each in dress(rig, [SKIRT, CAPE]))
    assert inner["layer"] < outer["layer"]
    assert inner["contact"] == outer["contact"] == "surface"
    collar = tube([(1.56, 0.07, 0.07, 0), (1.5, 0.1, 0.1, 0)], 12)
    assert [each.settings["contact"] for each in dress(rig, [SKIRT, collar])] == ["particles"] * 2


@pytest.mark.parametrize("radius", [0, 0.25])
def test_a_backstops_radius_is_kept(rig, radius):
    assert one(rig, CAPE, backstop_radius=radius).skin.backstop_radius == radius


@pytest.mark.parametrize("settings", [{"contact": "surface"}, {"material": "silk"}])
def test_a_skirt_of_any_kind_feels_the_hands(rig, settings):
    assert {"hand.L", "hand.R"} <= {
        NAMES[bone] for bone in one(rig, SKIRT, **settings).skin.capsule_bones.flat
    }


def test_a_body_is_not_for_one_garment(rig):
    with pytest.raises(TypeError, match="body is the character's"):
        dress(rig, [(CAPE, {"body": "Body"})])


def test_order_prevails_unless_one_garment_hangs_over_the_pins_of_another(rig):
    wider = Fabric.from_mesh(CAPE.vertices - (0, 0, 0.02), CAPE.triangles)
    assert [each.settings["layer"] for each in dress(rig, [wider, CAPE])] == [0, 1]
    with pytest.warns(UserWarning, match=r"garments\[1\] is fastened under garments\[0\]"):
        assert [each.settings["layer"] for each in dress(rig, [CAPE, SKIRT])] == [1, 0]


def test_each_choice_can_be_overridden(rig):
    count, capsule = len(CAPE.vertices), [[(0, 1, 0, 0.3), (0, 1.3, 0, 0.3)]]
    own = {"pinned": [0, 8], "travel": np.linspace(0, 1, count), "friction": 0.9, "mass": 2.0}
    own |= {"bone_indices": np.full((count, 1), 4), "weights": np.ones((count, 1))}
    fabric, skin, settings = one(rig, (CAPE, own), capsules=capsule, capsule_bones=[1], friction=0.2, drag=3)
    assert np.flatnonzero(fabric.pinned).tolist() == [0, 8]
    assert skin.travel == pytest.approx(own["travel"])
    assert (skin.bone_indices[:, 0] == 4).all()
    assert skin.capsules == pytest.approx(np.array(capsule))
    with World("cpu") as world:
        cloth = world.add_cloth(fabric, skin=skin, **settings)
        assert (cloth.friction, cloth.drag, cloth.mass) == pytest.approx((0.9, 3, 2))
    skin = one(rig, CAPE, collider="body", body="Body").skin
    assert (len(skin.capsules), len(skin.body.vertices)) == (0, len(rig.meshes["Body"].vertices))
    given = Skin(own["bone_indices"], own["weights"])
    assert one(rig, CAPE, skin=given).skin is given


def test_a_second_character_shares_the_work_which_goes_with_the_rig(tmp_path):
    rig = loaded(humanoid(cape="hung"), tmp_path)
    first, second = one(rig, "Cape", travel=[0.1] * 63), one(rig, "Cape", travel=[0.1] * 63, friction=1)
    assert first.fabric is second.fabric
    assert first.skin is second.skin
    assert one(rig, "Cape", travel=[0.2] * 63).skin is not first.skin
    fabric = weakref.ref(first.fabric)
    del rig, first, second
    gc.collect()
    assert fabric() is None


@pytest.mark.parametrize(
    ("garment", "choices", "error", "message"),
    [
        ("Hood", {}, ValueError, "no mesh named 'Hood'; it has Body, Cape, Skirt"),
        (3, {}, TypeError, r"garments\[0\] must be a mesh's name or a Fabric"),
        (CAPE, {"collider": "mesh"}, ValueError, "collider"),
        (CAPE, {"spacing": -1}, ValueError, "spacing"),
        (CAPE, {"travel": [1, 2]}, ValueError, "one for each of 117 vertices"),
        (CAPE, {"travel": np.nan}, ValueError, "travel"),
        (CAPE, {"travle": 0.1}, TypeError, "did you mean 'travel'"),
        (CAPE, {"backstop_radius": np.ones(3)}, ValueError, "backstop_radius must"),
        (CAPE, {"pinned": [117]}, ValueError, "pinned"),
        (CAPE, {"painted": True}, ValueError, "no vertex colours"),
        (CAPE, {"weights": [[1]]}, ValueError, "both bone_indices and weights"),
        (CAPE, {"weights": [[1]] * 117, "bone_indices": [[99]] * 117}, ValueError, "bone 99"),
        (CAPE, {"capsules": np.ones((1, 2, 4)), "capsule_bones": [99]}, ValueError, "bone 99"),
        (CAPE, {"body": []}, TypeError, "body must be the names"),
        ("Cape", {"body": ["Body", "Cape"]}, ValueError, "both a garment and a part of the body"),
        (Fabric.from_mesh(100 * cape_mesh()[0], grid_triangles(7, 9)), {}, ValueError, "must be in metres"),
    ],
)
def test_bad_input_is_refused(rig, garment, choices, error, message):
    with pytest.raises(error, match=message):
        one(rig, garment, **choices)
