import pickle
from contextlib import closing

import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial.transform import Rotation, Slerp

from support.armatures import FORMS, PIVOTS, POINTS, Armature, matrix, with_props, with_several_skins
from support.gltf import Gltf
from support.rigged import CLIPS, NAMES, cape_mesh, humanoid, vertex_normals, write_rigged
from treadle import FormatError, MeshError, Rig, Skin
from treadle.characters.device_posing import DevicePosing
from treadle.characters.posing import checked_layers
from treadle.characters.saving import read_rig, rig_tree
from treadle.core.assets import Assets
from treadle.device.opening import open_device
from treadle.files.archive import archive_bytes, read_archive


@pytest.fixture(scope="module")
def hero(tmp_path_factory):
    path = tmp_path_factory.mktemp("rigs") / "hero.glb"
    return Rig.load(write_rigged(path, cape="hung", skirt="skinned", colours=True))


def one_bone(path, *clips):
    """Each clip is one channel's (path, times, values, interpolation)."""
    file = Gltf()
    file.node(mesh=file.mesh(file.primitive(POSITION=np.eye(3))))
    for clip in clips:
        file.animation(None, [(0, *clip)])
    return Rig.load(file.write(path / "bone.glb"))


def test_what_a_rig_holds(hero):
    assert list(hero.names) == NAMES
    assert (hero.parents < np.arange(len(NAMES))).all()
    assert hero.clips == pytest.approx(CLIPS)
    assert list(hero.meshes) == ["Body", "Cape", "Skirt"]
    cape, (points, triangles, uvs) = hero.meshes["CapeMesh"], cape_mesh()
    assert cape is hero.meshes["Cape"]
    assert np.allclose(cape.vertices, points, atol=1e-6)
    assert np.array_equal(cape.triangles, triangles)
    assert np.allclose(cape.uvs, uvs * (1, -1) + (0, 1))
    assert np.allclose(cape.colours, np.column_stack([uvs[:, [1, 1, 1]], np.ones(len(uvs))]))
    assert (cape.bone_indices[:, 0] == NAMES.index("chest")).all()
    assert (cape.weights == (1, 0, 0, 0)).all()
    assert cape.tangents is None
    assert hero.meshes["Body"].colours is None


def test_a_rig_cannot_be_changed(hero):
    for array in (hero.points, hero.parents, hero.meshes["Body"].vertices, hero.meshes["Body"].weights):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    with pytest.raises(AttributeError):
        hero.names = ()
    with pytest.raises(TypeError):
        hero.clips["Run"] = 1


def test_a_skin_of_a_meshs_weights_agrees_with_it(hero):
    body, bones = hero.meshes["Body"], hero.pose("Run", 0.2)
    assert np.allclose(
        Skin(body.bone_indices, body.weights)._posed(body.vertices, bones), body.posed(bones), atol=1e-6
    )


def test_posed_normals_stay_square_to_the_surface(hero):
    body, cape = hero.meshes["Body"], hero.meshes["Cape"]
    bones = hero.pose("Spin", [0.3, 0.6])
    for pose, normals in zip(bones, body.posed_normals(bones), strict=True):
        assert np.allclose(normals, vertex_normals(body.posed(pose), body.triangles), atol=1e-4)
    squashed = np.diag([2, 0.5, 1, 1]) @ hero.pose("Run", 0.2)
    expected = vertex_normals(cape.posed(squashed), cape.triangles)
    assert np.allclose(cape.posed_normals(squashed), expected, atol=1e-4)
    assert not cape.posed_normals(0 * squashed).any()


def test_a_rig_with_no_clips_says_so(tmp_path):
    file = humanoid()
    del file.json["animations"]
    rig = Rig.load(file.write(tmp_path / "still.glb"))
    for clip in (0, "Run"):
        with pytest.raises(ValueError, match="has no clips"):
            rig.pose(clip, 0)


@pytest.mark.parametrize("form", FORMS)
def test_the_rest_pose_is_the_bind_pose_upright_and_in_metres(tmp_path, form):
    rig = Rig.load(FORMS[form]().write(tmp_path / "rig.glb"))
    assert np.allclose(rig.meshes["Body"].vertices, POINTS, atol=1e-5)
    assert np.allclose(rig.points[[rig.names.index(f"j{bone}") for bone in range(5)]], PIVOTS, atol=1e-5)
    assert (rig.parents < np.arange(len(rig.names))).all()


def test_which_nodes_become_bones(tmp_path):
    joints = tuple(f"j{bone}" for bone in range(5))
    props = Rig.load(with_props().write(tmp_path / "props.glb"))
    assert props.names == (*joints, "Sword", "Spell", "scene")
    assert np.ptp(props.meshes["Spell"].vertices) > 0.1
    assert Rig.load(with_several_skins().write(tmp_path / "skins.glb")).names == (*joints, "j3#4")


def test_unnamed_and_doubled_bones_and_clips(tmp_path):
    armature = Armature()
    nodes = armature.file.json["nodes"]
    nodes[2]["name"] = "j0"
    del nodes[3]["name"]
    for name in (None, None, "STEP"):
        armature.file.animation(name, [(1, "scale", [0], [(1.0, 1, 1)], "STEP")])
    rig = Rig.load(armature.write(tmp_path / "rig.glb"))
    assert rig.names == ("j0", "j0#2", "node#3", "j3", "j4")
    assert list(rig.clips) == ["clip", "clip#1", "STEP", "STEP#3", "LINEAR", "CUBICSPLINE"]


def test_eight_influences(tmp_path):
    armature = Armature()
    armature.skinned("Face", list(range(5)), np.eye(4), influences=8)
    rig = Rig.load(armature.write(tmp_path / "rig.glb"))
    (joints, weights), face, bones = armature.influences, rig.meshes["Face"], rig.pose("LINEAR", 1.0)
    expected = np.einsum(
        "vk,vkij,vj->vi", weights, bones[joints], np.pad(POINTS, [(0, 0), (0, 1)], constant_values=1)
    )
    assert np.allclose(face.posed(bones), expected[:, :3], atol=1e-5)
    by_bone = np.einsum("vk,vkb->vb", weights, np.eye(5)[joints])
    heaviest = -np.sort(-by_bone)[:, :4]
    assert np.allclose(face.weights, heaviest / heaviest.sum(axis=1, keepdims=True), atol=1e-6)
    assert np.array_equal(face.bone_indices[:, 0], by_bone.argmax(axis=1))


@pytest.mark.parametrize("has_normals", [False, True])
def test_a_mirrored_mesh_keeps_its_front_and_its_tangent_space(tmp_path, has_normals):
    armature, normal = Armature(), np.ones(3) / 3**0.5
    file, linear = armature.file, np.diag([-1, 2, 3])
    tangents = np.tile([-(0.5**0.5), 0.5**0.5, 0, 1], (3, 1))
    primitive = file.primitive(
        POSITION=np.eye(3), NORMAL=[normal] * 3 if has_normals else None, TANGENT=tangents
    )
    file.node("Patch", mesh=file.mesh(primitive), matrix=matrix(scale=linear.diagonal()))
    patch = Rig.load(armature.write(tmp_path / "rig.glb")).meshes["Patch"]
    a, b, c = patch.vertices[patch.triangles[0]]
    front = np.cross(b - a, c - a)
    assert front @ linear @ normal > 0
    assert np.allclose(patch.normals, front / np.linalg.norm(front))
    assert np.allclose(patch.tangents, (1 / 5**0.5, 2 / 5**0.5, 0, -1))


@pytest.mark.parametrize("angle", [1e-5, 0.02, 0.62, 0.65, 1.0, 3.1, 4.0])
def test_linear_rotations_turn_evenly_and_the_short_way(tmp_path, angle):
    ends = Rotation.from_rotvec((0.3, -1, 0.2)) * Rotation.from_rotvec(np.outer([0, angle], (0.6, 0, 0.8)))
    rig, times = one_bone(tmp_path, ("rotation", [1, 3], ends.as_quat(), "LINEAR")), np.linspace(1, 3, 41)
    assert (
        np.abs(rig.pose(0, times, loop=False)[:, 0, :3, :3] - Slerp([1, 3], ends)(times).as_matrix()).max()
        < 3e-6
    )


def test_a_spline_scales_its_tangents_by_each_span(tmp_path):
    keys, (values, slopes) = [0, 0.1, 2.5], np.random.default_rng(0).normal(size=(2, 3, 3))
    stored = np.stack([slopes, values, slopes], axis=1).reshape(-1, 3)
    rig, times = one_bone(tmp_path, ("translation", keys, stored, "CUBICSPLINE")), np.linspace(0, 2.5, 101)
    expected = CubicHermiteSpline(keys, values, slopes)(times)
    assert np.allclose(rig.pose(0, times, loop=False)[:, 0, :3, 3], expected, atol=1e-5)


def test_steps_loops_and_ends(tmp_path):
    heights = np.outer([1.0, 2, 3], (0, 1, 0))
    rig = one_bone(
        tmp_path, ("translation", [0.5, 1, 2], heights, "STEP"), ("translation", [0], heights[2:], "LINEAR")
    )
    times = [-0.5, 0, 0.99, 1, 2, 3.5, 2e9 + 1.25]
    assert rig.pose(0, times, loop=False)[:, 0, 1, 3].tolist() == [1, 1, 1, 2, 3, 3, 3]
    assert rig.pose(0, times)[:, 0, 1, 3].tolist() == [2, 1, 1, 2, 1, 2, 2]
    assert rig.pose(1, times)[:, 0, 1, 3].tolist() == [3] * 7


def test_a_blend_keeps_the_lengths_of_bones(hero):
    bones = hero.blend([("Spin", 0.75, 1), ("Run", 0.2, 2), ("Jump", 0.5, 1)])
    assert np.allclose(bones[:, :3, :3] @ bones[:, :3, :3].swapaxes(1, 2), np.eye(3), atol=1e-5)
    pivots = np.pad(hero.points, [(0, 0), (0, 1)], constant_values=1)[1:, :, None]
    assert np.allclose(bones[1:] @ pivots, bones[hero.parents[1:]] @ pivots, atol=1e-5)


def test_each_character_has_its_own_clip_time_and_weight(hero):
    clips, times, weights = ["Run", 0, "Jump"], [0.1, 5.2, -0.3], [1, 0.25, 0]
    crowd = hero.blend([(clips, times, weights), ("Walk", 0.4, 1 - np.array(weights))])
    assert (crowd.shape, crowd.dtype) == ((3, len(NAMES), 4, 4), np.float32)
    assert np.array_equal(crowd[0], hero.pose("Run", 0.1))
    assert np.array_equal(crowd[1], hero.blend([("Idle", 5.2, 1), ("Walk", 0.4, 3)]))
    assert np.array_equal(crowd[2], hero.pose(1, 0.4))
    assert np.array_equal(hero.pose(np.array(["Walk", "Run"]), 0.3), hero.pose(np.array([1, 2]), [0.3, 0.3]))
    assert np.array_equal(hero.meshes["Cape"].posed(crowd)[1], hero.meshes["Cape"].posed(crowd[1]))
    assert hero.pose("Run", []).shape == (0, len(NAMES), 4, 4)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda rig: rig.pose("Fly", 0), ValueError, "no clip 'Fly'; it has Idle, Walk"),
        (lambda rig: rig.pose([0, 5], 0), ValueError, "no clip 5"),
        (lambda rig: rig.pose(-1, 0), ValueError, "no clip -1"),
        (lambda rig: rig.pose(0.5, "Run"), TypeError, "clip must be a name"),
        (lambda rig: rig.pose(0, np.nan), ValueError, "seconds must be finite"),
        (lambda rig: rig.pose([0, 1], [0, 1, 2]), ValueError, r"each character, not \(2,\) and \(3,\)"),
        (lambda rig: rig.pose(0, [[0]]), ValueError, "one for each character"),
        (lambda rig: rig.pose(0, 0, loop="no"), TypeError, "loop must be True or False"),
        (lambda rig: rig.blend([]), TypeError, "one or more"),
        (lambda rig: rig.blend(("Run", 0, 1)), TypeError, "one or more"),
        (lambda rig: rig.blend([(0, 0, -1)]), ValueError, "weight must be between"),
        (lambda rig: rig.blend([(0, 0, [1, 0])]), ValueError, "weights of character 1 are all zero"),
        (lambda rig: rig.meshes["Hat"], KeyError, "no mesh 'Hat'; it has Body, Cape, Skirt"),
        (lambda rig: rig.meshes["Body"].posed(np.eye(4)[None]), ValueError, "at least 17"),
        (lambda rig: Rig("hero.glb"), TypeError, "Rig.load"),
    ],
)
def test_bad_calls(hero, call, error, message):
    with pytest.raises(error, match=message):
        call(hero)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda file: file["skins"][0]["joints"].__delitem__(slice(3, None)),
            "joint 16 of a skin that has 3",
        ),
        (lambda file: file["accessors"][0].update(count=2), "2 inverse bind matrices for 17 joints"),
        (lambda file: file["accessors"][-1].update(count=3), "clip Jump has 3 values for 17 times"),
        (lambda file: file["animations"][0]["samplers"][0].update(interpolation="BEZIER"), "BEZIER"),
        (lambda file: file["meshes"][0]["primitives"][0]["attributes"].pop("WEIGHTS_0"), "no weights"),
        (lambda file: file["nodes"][1].update(translation=[1e60, 0, 0]), "too large"),
        (lambda file: file["nodes"][0]["children"].append(3), "two parents"),
        (lambda file: file.update(skins=[], animations=[], nodes=[]), "it has no skin"),
    ],
)
def test_bad_files(tmp_path, damage, message):
    file = humanoid()
    damage(file.json)
    with pytest.raises(MeshError, match=rf"hero\.glb: .*{message}"):
        Rig.load(file.write(tmp_path / "hero.glb"))


def test_other_formats_are_refused(tmp_path):
    (tmp_path / "hero.fbx").write_text("anything")
    with pytest.raises(MeshError, match=r"a rig file must end in one of \.glb, \.gltf"):
        Rig.load(tmp_path / "hero.fbx")


@pytest.mark.gpu
def test_the_gpu_poses_as_the_host_does(tmp_path):
    """With more bones than a block has threads, and more characters than there are blocks."""
    armature = with_props()
    for link in range(70):
        armature.animated.append(armature.rigid(None, armature.animated[-1 if link % 10 else 0]))
    rig, random = Rig.load(armature.write(tmp_path / "rig.glb")), np.random.default_rng(0)
    layers = [(random.integers(3, size=3000), random.uniform(0, 2, 3000), weight) for weight in (1, 2)]
    with closing(open_device("cuda", None)) as device:
        device.prepare_kernels()
        posing = DevicePosing(Assets(device), device.create_queue("characters"))
        bones = posing.read(rig, checked_layers(rig, layers, True)[0])
        # Where two rotations are half a turn apart, rounding decides which way a blend goes round.
        assert np.isclose(bones, rig.blend(layers), atol=1e-3).all(axis=(1, 2, 3)).mean() > 0.999


def reopened(tree):
    return read_archive(archive_bytes("rig", tree), "rig", read_rig)


@pytest.mark.parametrize(
    "copy", [lambda rig: pickle.loads(pickle.dumps(rig)), lambda rig: reopened(rig_tree(rig))]
)
def test_pickled_and_saved(tmp_path, hero, copy):
    for rig in (hero, Rig.load(with_props().write(tmp_path / "props.glb"))):
        other = copy(rig)
        assert (other.names, other.clips, list(other.meshes)) == (rig.names, rig.clips, list(rig.meshes))
        assert np.array_equal(other.pose([0, 1, 2], 0.6), rig.pose([0, 1, 2], 0.6))
        for name, mesh in rig.meshes.items():
            np.testing.assert_equal(other.meshes[name]._arrays, mesh._arrays)
    assert copy(hero).meshes["CapeMesh"].name == "Cape"


@pytest.mark.parametrize("field", ["first_time", "first_value", "keys", "interpolation"])
@pytest.mark.parametrize("value", [-1, 2**31 - 1])
def test_a_saved_track_that_points_outside_is_refused(hero, field, value):
    tree = rig_tree(hero)
    tree["tracks"][field] = np.full_like(tree["tracks"][field], value)
    with pytest.raises(FormatError, match=field):
        reopened(tree)
