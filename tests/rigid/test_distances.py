"""Distance, depth and normal on 10,000 convex pairs, against exact answers and against MuJoCo's.

MuJoCo's are kept in references/, for machines without it. To write them again, run this file with
tests/ on PYTHONPATH.
"""

import functools
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import ConvexHull as Qhull

from support.convex_pairs import seeded_pairs, turned
from treadle import Box, Capsule, Sphere, World

MUJOCO_ANSWERS = Path(__file__).parent / "references" / "mujoco_distances.npy"


def for_each_pose(measure):
    return np.concatenate([np.full(len(pairs.positions), measure(pairs)) for pairs in seeded_pairs()])


def sizes():
    return for_each_pose(lambda pairs: pairs.body.size + pairs.query.size)


def gaps_along(normals):
    each = normals.astype(np.float64).reshape(len(seeded_pairs()), -1, 3)
    return np.concatenate([pairs.gaps_along(own) for pairs, own in zip(seeded_pairs(), each, strict=True)])


@functools.cache
def exact_answers():
    return [np.concatenate(each) for each in zip(*(pairs.exact() for pairs in seeded_pairs()), strict=True)]


@functools.cache
def our_answers(device):
    hits = []
    with World(device) as world:
        for pairs in seeded_pairs():
            body = world.add_body(pairs.body.shape, pairs.body_position, rotation=pairs.body_rotation)
            hits.append(world.overlaps(pairs.query.shape, pairs.positions, pairs.rotations, margin=100))
            world.remove(body)
    return np.concatenate(hits)


def ask_mujoco(mujoco, pairs):
    """(n, 4): each pose's distance and normal."""
    spec, kinds = mujoco.MjSpec(), mujoco.mjtGeom
    spec.option.ccd_tolerance, spec.option.ccd_iterations = 1e-10, 200
    for name, shape in [("body", pairs.body.shape), ("query", pairs.query.shape)]:
        if isinstance(shape, Sphere):
            geom = {"type": kinds.mjGEOM_SPHERE, "size": (shape.radius, 0, 0)}
        elif isinstance(shape, Capsule):
            geom = {
                "type": kinds.mjGEOM_CAPSULE,
                "size": (shape.radius, shape.half_height, 0),
                "quat": (1, 1, 0, 0),
            }
        elif isinstance(shape, Box):
            geom = {"type": kinds.mjGEOM_BOX, "size": shape.half_extents}
        else:
            spec.add_mesh(name=name, uservert=shape.vertices.ravel())
            geom = {"type": kinds.mjGEOM_MESH, "meshname": name}
        spec.worldbody.add_body(mocap=True).add_geom(**geom)
    model = spec.compile()
    data, answers, ends = mujoco.MjData(model), [], np.zeros(6)
    for position, rotation in zip(pairs.positions, pairs.rotations, strict=True):
        data.mocap_pos[:] = pairs.body_position, position
        data.mocap_quat[:] = np.array([pairs.body_rotation, rotation])[:, [3, 0, 1, 2]]
        mujoco.mj_kinematics(model, data)
        distance = mujoco.mj_geomDistance(model, data, 0, 1, 100, ends)
        line = ends[3:] - ends[:3]
        answers.append([distance, *np.sign(distance) * line / (np.linalg.norm(line) or 1)])
    return answers


def mujoco_answers(mujoco, all_pairs):
    return np.concatenate([ask_mujoco(mujoco, pairs) for pairs in all_pairs]).astype(np.float32)


def tolerances():
    """Cores within a thousandth of the thinner shape count as touching, and a face then beats a slightly
    better edge. Beyond that there is only float32, whose rounding grows with the pair's size."""
    inner = for_each_pose(lambda pairs: min(each.shape._geometry.inner for each in (pairs.body, pairs.query)))
    return 1e-3 * inner + 1e-5 * sizes()


def assert_within(errors, allowed):
    failing = np.flatnonzero(~(np.abs(errors) <= allowed))
    assert not len(failing), f"pairs {failing[:10]} are off by {errors[failing[:10]]}"


def test_the_pairs_are_apart_touching_and_deep():
    shares = exact_answers()[0] / for_each_pose(lambda pairs: min(pairs.body.size, pairs.query.size))
    assert len(shares) == 10_000
    assert min(np.sum(shares > 0.05), np.sum(np.abs(shares) < 2e-4), np.sum(shares < -0.5)) > 1500


def test_exact_depths_are_those_of_the_minkowski_difference():
    checked = 0
    for pairs in seeded_pairs()[::7]:
        if pairs.body.radius and pairs.query.radius:
            continue  # the difference of their cores is flat
        positions, turns = pairs.in_the_body_frame()
        placed = turned(turns, pairs.query.corners) + positions[:, None]
        for corners, distance in zip(placed[::3], pairs.exact()[0][::3], strict=True):
            depth = Qhull((corners[:, None] - pairs.body.corners).reshape(-1, 3)).equations[:, 3].max()
            if depth < 0:
                assert depth - pairs.body.radius - pairs.query.radius == pytest.approx(distance, abs=1e-9)
                checked += 1
    assert checked > 100


def test_distances_and_depths_are_exact(device):
    errors = our_answers(device)["distance"] - exact_answers()[0]
    assert_within(errors, tolerances())
    assert np.percentile(np.abs(errors) / sizes(), 95) < 1e-6


def test_each_normal_has_the_widest_gap(device):
    """That is what makes a normal right, even where several are."""
    normals = our_answers(device)["normal"]
    np.testing.assert_allclose(np.linalg.norm(normals, axis=1), 1, atol=1e-5)
    assert_within(gaps_along(normals) - exact_answers()[0], tolerances())


def test_agreement_with_mujoco(device):
    ours, theirs, (distances, _) = our_answers(device), np.load(MUJOCO_ANSWERS), exact_answers()
    # Its iterations stop short on a few, such as a small hull deep in a ball. The exact answer judges those.
    their_gaps, slack = gaps_along(theirs[:, 1:]), 1e-5 * sizes()
    is_sound = (np.abs(theirs[:, 0] - distances) < slack) & (np.abs(their_gaps - distances) < slack)
    assert is_sound.sum() > 9_900
    allowed = np.where(is_sound, tolerances(), np.inf)
    assert_within(ours["distance"] - theirs[:, 0], allowed)
    assert_within(gaps_along(ours["normal"]) - their_gaps, allowed)
    # Shapes that are apart have one normal. MuJoCo's own slack lets that turn by a hundredth.
    is_unique = is_sound & (distances > 1e-3 * sizes())
    assert is_unique.sum() > 1500
    assert_within(np.linalg.norm(ours["normal"] - theirs[:, 1:], axis=1), np.where(is_unique, 1e-2, np.inf))


def test_the_kept_answers_are_those_of_mujoco():
    """Every third pair of shapes, which still has each shape on each side."""
    fresh = mujoco_answers(pytest.importorskip("mujoco"), seeded_pairs()[::3])
    kept = np.load(MUJOCO_ANSWERS).reshape(len(seeded_pairs()), -1, 4)[::3]
    # Where its iterations stop short, or normals tie, another build of it may answer otherwise.
    is_same = np.isclose(fresh.reshape(kept.shape), kept, rtol=1e-6, atol=1e-6)
    assert is_same[..., 0].mean() > 0.99
    assert is_same[kept[..., 0] > 1e-3].mean() > 0.99


if __name__ == "__main__":
    import mujoco

    np.save(MUJOCO_ANSWERS, mujoco_answers(mujoco, seeded_pairs()))
