"""Poses agree with three.js, which shares no code with Treadle."""

import numpy as np
import pytest

from support.armatures import FORMS
from support.meshes import real_mesh
from support.node import packed_by_gltfpack, posed_by_three_js
from support.rigged import write_rigged
from treadle import Rig

POSES = [[(clip, seconds, 1.0)] for clip in range(3) for seconds in (0.0, 0.37, 0.81, 1.23, 1.7, 2.5)]
POSES += [[(1, 0.6, 0.3), (2, 1.1, 0.7)], [(0, 0.9, 0.5), (1, 1.4, 0.5)]]


def largest_error(path, poses, expected):
    rig, errors = Rig.load(path), []
    nodes = {source.node: name for name, source in rig._source.meshes.items()}
    for layers, by_node in zip(poses, expected, strict=True):
        assert by_node.keys() == nodes.keys()
        bones = rig.blend(layers, loop=False)
        errors += [
            np.abs(rig.meshes[name].posed(bones) - by_node[node]).max() for node, name in nodes.items()
        ]
    return np.max(errors)


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    paths = [make().write(folder / f"{number}.glb") for number, make in enumerate(FORMS.values())]
    expected = posed_by_three_js([(path, POSES) for path in paths])
    return dict(zip(FORMS, zip(paths, expected, strict=True), strict=True))


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_rig_in_each_interpolation_and_blended(forms, form):
    path, expected = forms[form]
    assert largest_error(path, POSES, expected) < 2e-5


def test_a_character_that_gltfpack_has_quantised_and_compressed(tmp_path):
    source = write_rigged(tmp_path / "hero.glb", cape="hung", skirt="skinned")
    packed = packed_by_gltfpack(source, tmp_path / "packed.glb", "-cc")
    poses = [[(2, 0.3, 1.0)], [(1, 0.2, 0.25), (3, 0.7, 0.5), (4, 0.4, 0.25)]]
    assert largest_error(packed, poses[:1], posed_by_three_js([(packed, poses[:1])])[0]) < 2e-4

    def bounds(rig, bones):
        points = np.vstack([mesh.posed(bones) for mesh in rig.meshes.values()])
        return points.min(axis=0), points.max(axis=0)

    before, after = Rig.load(source), Rig.load(packed)
    assert "EXT_meshopt_compression" in after._source.document.json["extensionsRequired"]
    at_rest = np.tile(np.eye(4), (len(before.names), 1, 1))
    assert np.allclose(bounds(before, at_rest), bounds(after, at_rest), atol=3e-4)
    assert np.allclose(*(bounds(rig, rig.blend(poses[1])) for rig in (before, after)), atol=1e-2)


@pytest.mark.parametrize("name", ["kaykit_mage_cape.glb", "mannequin.glb"])
def test_every_clip_of_a_real_character(name):
    path = real_mesh(name)
    poses = [[(clip, 0.43 * seconds, 1.0)] for clip, seconds in enumerate(Rig.load(path).clips.values())]
    assert largest_error(path, poses, posed_by_three_js([(path, poses)])[0]) < 2e-5
