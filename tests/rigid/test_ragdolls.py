import pickle

import numpy as np
import pytest

from support.cloth import run
from treadle import ClosedError, Skeleton, Sphere, World
from treadle.apps.scenes import figure
from treadle.apps.scenes.figure.skeleton import BONE, JOINTS

PARTS = {
    "parents": figure.PARENTS,
    "points": figure.POINTS,
    "names": list(JOINTS),
    "capsules": figure.CAPSULES,
    "capsule_bones": figure.CAPSULE_BONES,
}
FIGURE = Skeleton(**PARTS)
STRIDE = figure.bones(0.1)
TILTED = (0.3, 0.2, 0.1, 0.9)


@pytest.fixture
def world(device):
    with World(device) as world:
        yield world


def chain(names, bare=()):
    """Upright, with a capsule for each bone that is not `bare`."""
    points = np.arange(len(names))[:, None] * (0, 0.3, 0)
    bones = [bone for bone, name in enumerate(names) if name not in bare]
    capsules = [[(0, 0.3 * bone, 0, 0.05), (0, 0.3 * bone + 0.3, 0, 0.05)] for bone in bones]
    return Skeleton(np.arange(len(names)) - 1, points, names=names, capsules=capsules, capsule_bones=bones)


def strains(ragdolls):
    """The widest gap in any joint, and the furthest that any has turned past a limit."""
    gaps, excesses = [], []
    for joint in ragdolls.joints:
        now = joint.coordinates
        low, high = np.array([(0, 0), (0, 0), joint.limits] if joint.kind == "hinge" else joint.limits[3:]).T
        gaps.append(np.linalg.norm(now[:3]))
        excesses.append(np.maximum(low - now[3:], now[3:] - high).max())
    return max(gaps), max(excesses)


def angles(ragdoll):
    return np.array([joint.coordinates[3:] for joint in ragdoll.joints])


def test_a_figure_has_a_body_for_each_bone_and_hinges_at_its_knees_and_elbows(world):
    ragdoll = world.add_ragdoll(FIGURE, mass=70)
    assert FIGURE.body_bones == tuple(range(len(JOINTS)))
    hinges = [
        name for name, joint in zip(FIGURE.names[1:], ragdoll.joints, strict=True) if joint.kind == "hinge"
    ]
    assert hinges == ["left forearm", "left shin", "right forearm", "right shin"]
    assert sum(body.mass for body in ragdoll.bodies) == pytest.approx(70)
    assert all(0.099 < joint.bodies[0].mass / joint.bodies[1].mass < 10.1 for joint in ragdoll.joints)
    assert world.ragdolls == [ragdoll]


def test_parts_that_overlap_at_rest_do_not_push_each_other(world):
    world.gravity = (0, 0, 0)
    capsules = [[(x, y, 0, 0.1), (x, y + 0.4, 0, 0.1)] for x, y in ((0, 0), (0.05, 0.4), (-0.05, 0.4))]
    fork = Skeleton([-1, 0, 0], np.array(capsules)[:, 0, :3], capsules=capsules, capsule_bones=[0, 1, 2])
    ragdolls = [world.add_ragdoll(fork, (3, 0, 0)), world.add_ragdoll(FIGURE)]
    before = np.concatenate([each.bones for each in ragdolls])
    run(world, 20)
    assert np.concatenate([each.bones for each in ragdolls]) == pytest.approx(before, abs=1e-4)
    assert ragdolls[0].body(1).ignored == [ragdolls[0].body(2)]


@pytest.mark.parametrize(("bone", "sign"), [("left shin", -1), ("right forearm", 1), ("left thigh", 1)])
def test_limbs_bend_further_the_way_that_people_do(world, bone, sign):
    world.gravity = (0, 0, 0)
    ragdoll, turns = world.add_ragdoll(FIGURE, collision_mask=0), []
    ragdoll.joints[BONE[bone] - 1].bodies[1].kind = "static"
    for way in (sign, -sign):
        for _ in range(60):
            ragdoll.body(bone).apply_torque((-10 * way, 0, 0))  # which swings what hangs towards +z
            world.step(1 / 60)
        turns.append(np.abs(angles(ragdoll)[BONE[bone] - 1]).max())
    assert turns[0] > 1.5
    assert turns[1] < 0.8


def test_a_neck_of_many_bones_turns_no_further_than_a_neck_of_one(world):
    short, long = (
        world.add_ragdoll(chain(["Hips", *names])) for names in (["Head"], ["Neck", "Neck1", "Head"])
    )
    assert sum(joint.limits[5][1] for joint in long.joints) == pytest.approx(short.joints[0].limits[5][1])


def test_other_conventions_of_names_are_understood(world):
    leg = world.add_ragdoll(chain(["rig:Hips", "rig:LeftUpLeg", "rig:LeftLeg", "rig:LeftFoot"]))
    arm = world.add_ragdoll(chain(["Spine", "LeftShoulder", "LeftArm", "lowerarm_l"]))
    assert [joint.kind == "hinge" for joint in leg.joints + arm.joints] == [0, 1, 0, 0, 0, 1]
    assert arm.joints[0].limits[3][1] < 0.3 < 1.5 < arm.joints[1].limits[3][1]


def test_given_limits_take_the_place_of_the_defaults(world):
    limits = {"head": (0.5, 0.25, 0.125, 1), "chest": (1, 0.5, 0, 0)}
    chest, head = world.add_ragdoll(Skeleton(**PARTS, limits=limits)).joints[:2]
    assert head.limits[3:] == ((-0.25, 0.5), (-0.125, 0.125), (-1, 1))
    assert (chest.kind, chest.limits) == ("hinge", (-0.5, 1))


def test_bones_without_capsules_move_with_a_neighbour(world):
    skeleton = chain(["root", "hips", "belt", "spine", "hat"], bare=("root", "belt", "hat"))
    bones = np.tile(np.eye(4), (5, 1, 1))
    bones[1:, 0, 3] = 2
    ragdoll = world.add_ragdoll(skeleton, bones=bones)
    assert skeleton.body_bones == (1, 3)
    assert [ragdoll.bodies.index(ragdoll.body(name)) for name in skeleton.names] == [0, 0, 0, 1, 1]
    assert ragdoll.bones == pytest.approx(bones[[1] * 5], abs=1e-6)


def test_bones_come_back_as_they_were_placed(world):
    ragdoll = world.add_ragdoll(FIGURE, (5, 1, 2), rotation=TILTED, bones=STRIDE)
    assert ragdoll.bones_in((5, 1, 2), TILTED) == pytest.approx(STRIDE, abs=1e-5)
    run(world, 3)
    ragdoll.place(figure.bones(0.3), velocity=(0, 0, 2))
    assert ragdoll.bones == pytest.approx(figure.bones(0.3), abs=1e-5)
    assert ragdoll.body("head").velocity.tolist() == [0, 0, 2]


@pytest.mark.parametrize("velocity", [(0, 0, 3), (0, 0, -3), (6, 2, 0)])
def test_a_limp_ragdoll_falls_and_rests_within_its_limits(world, velocity):
    world.add_plane()
    ragdoll = world.add_ragdoll(FIGURE, (0, 0.5, 0), bones=STRIDE, velocity=velocity)
    run(world, 420)
    gap, excess = strains(ragdoll)
    assert ragdoll.asleep
    assert all(0 < body.position[1] < 0.7 for body in ragdoll.bodies)
    assert gap < 0.005
    assert excess < 0.03


def test_a_pile_comes_to_sleep(world):
    world.add_plane()
    rotations = np.random.default_rng(1).normal(size=(5, 4))
    pile = world.add_ragdolls(FIGURE, [(0, 2 + 3 * level, 0) for level in range(5)], rotation=rotations)
    run(world, 720)
    gap, excess = strains(pile)
    assert pile.asleep.all()
    assert gap < 0.01
    assert excess < 0.05


def test_a_driven_ragdoll_takes_its_pose_and_hangs_once_relaxed(world):
    wanted = angles(world.add_ragdoll(FIGURE, bones=STRIDE, enabled=False))
    world.gravity = (0, 0, 0)
    ragdoll = world.add_ragdoll(FIGURE, joint_friction=0.01, collision_mask=0)
    ragdoll.body("pelvis").kind = "kinematic"
    run(world, 45)
    for _ in range(180):
        ragdoll.drive(STRIDE)
        world.step(1 / 60)
    wanted[[joint.kind == "hinge" for joint in ragdoll.joints], :2] = 0  # which a hinge cannot follow
    assert angles(ragdoll) == pytest.approx(wanted, abs=0.02)
    assert ragdoll.bones[:, :3, :3] == pytest.approx(STRIDE[0, :3, :3].T @ STRIDE[:, :3, :3], abs=0.2)
    assert ragdoll.asleep
    ragdoll.relax()
    world.gravity = (0, -9.81, 0)
    run(world, 60)
    assert np.abs(angles(ragdoll) - wanted).max() > 0.5


def test_each_of_a_batch_has_its_own_pose_and_settings(world):
    world.gravity = (0, 0, 0)
    places, poses = [(0, 0, 0), (3, 0, 0), (6, 0, 0)], figure.bones([0.1, 0.2, 0.3])
    batch = world.add_ragdolls(FIGURE, places, bones=poses, mass=[50, 60, 70], enabled=[True, True, False])
    assert batch.bones_in(places) == pytest.approx(poses, abs=1e-5)
    assert batch.bodies.mass.reshape(3, -1).sum(axis=1) == pytest.approx([50, 60, 70])
    batch[2].enabled = True
    assert batch.enabled.all()
    batch.place(None, places)
    batch.drive(poses, frequency=[0, 10, 10])
    batch[2].relax()
    run(world, 30)
    assert [np.abs(angles(each)).max() > 0.3 for each in batch] == [False, True, False]
    assert (batch[1].bones == batch.bones[1]).all()
    assert (batch[1].position == batch.positions[1]).all()


def test_a_cape_follows_the_fall(world):
    world.add_plane()
    ragdoll = world.add_ragdoll(FIGURE, (0, 0.05, 0), velocity=(0, 0, 3), collision_group=2)
    fabric, skin = figure.cape()
    cape = world.add_cloth(
        fabric, skin=skin, origin=ragdoll.position, bones=ragdoll.bones_in(ragdoll.position), collision_mask=1
    )
    for _ in range(90):
        cape.origin, cape.bones = ragdoll.position, ragdoll.bones_in(ragdoll.position)
        world.step(1 / 60)
    assert ragdoll.body("head").position[1] < 0.8
    assert np.linalg.norm(cape.world_positions[16] - ragdoll.body("head").position) < 0.35


def test_a_joint_that_takes_the_slot_of_a_severed_one_is_not_driven(world):
    ragdoll = world.add_ragdoll(FIGURE)
    world.remove(ragdoll.joints[1])
    hinge = world.add_joint("hinge", world.add_body(Sphere(0.1)), anchor=(0, 0, 0), axis=(1, 0, 0))
    ragdoll.drive(STRIDE)
    assert (len(ragdoll.joints), hinge.spring_frequency) == (len(JOINTS) - 2, 0)


def test_removing_takes_the_bodies_and_joints_too(world):
    ragdoll, batch = world.add_ragdoll(FIGURE), world.add_ragdolls(FIGURE, [(2, 0, 0), (4, 0, 0)])
    run(world, 2)
    with pytest.raises(ValueError, match="cannot leave its batch"):
        world.remove(batch[0])
    world.remove(ragdoll)
    world.remove(batch.bodies)
    run(world, 2)
    assert world.ragdolls == world.bodies == world.joints == []
    for use in (lambda: ragdoll.bones, batch.relax, ragdoll.place, lambda: world.remove(ragdoll)):
        with pytest.raises(ClosedError, match="this ragdoll was removed"):
            use()


def test_a_pickled_ragdoll_carries_on_alike(world):
    world.add_plane()
    batch = world.add_ragdolls(pickle.loads(pickle.dumps(FIGURE)), [(0, 0, 0), (2, 0, 0)])
    world.remove(batch[0].joints[1])
    run(world, 10)
    copy, ragdoll = pickle.loads(pickle.dumps((world, batch[1])))
    with copy:
        for each, own in ((world, batch[1]), (copy, ragdoll)):
            own.drive(STRIDE)
            run(each, 10)
        assert (ragdoll.bones == batch[1].bones).all()


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"parents": [0] * 13}, ValueError, r"parents\[0\] must be -1"),
        ({"parents": [-1, *range(1, 13)]}, ValueError, r"parents\[1\] must be an earlier bone"),
        ({"points": np.zeros((12, 3))}, ValueError, "points must have shape"),
        ({"names": ["bone"] * 13}, ValueError, "13 different"),
        ({"names": "abcdefghijklm"}, TypeError, "list of strings"),
        ({"capsules": []}, ValueError, "capsules must have shape"),
        ({"capsules": 0 * figure.CAPSULES}, ValueError, "radius"),
        ({"capsule_bones": figure.CAPSULE_BONES + 1}, ValueError, "capsule_bones.* between 0 and 12"),
        ({"limits": {"hed": (1, 1, 1, 1)}}, ValueError, "did you mean 'head'"),
        ({"limits": {"pelvis": (1, 1, 1, 1)}}, ValueError, "no joint to limit"),
        ({"limits": {"head": (45, 1, 1, 1)}}, ValueError, "between 0 and 3"),
        ({"front": (0, 2, 0)}, ValueError, "parallel"),
    ],
)
def test_a_bad_skeleton_is_refused(change, error, message):
    with pytest.raises(error, match=message):
        Skeleton(**PARTS | change)


def test_bad_arguments_change_nothing(world):
    ragdoll = world.add_ragdoll(FIGURE)
    before = ragdoll.bones
    for call, error, message in [
        (lambda: world.add_ragdoll(None), TypeError, "must be a Skeleton"),
        (lambda: world.add_ragdoll(FIGURE, mas=3), TypeError, "did you mean 'mass'"),
        (lambda: world.add_ragdolls(FIGURE, [(0, 0, 0)], friction=[1, 2]), ValueError, "each of 1 ragdolls"),
        (lambda: ragdoll.place(STRIDE[1:]), ValueError, "bones must have shape"),
        (lambda: ragdoll.place(STRIDE * 2), ValueError, "only turn and move"),
        (lambda: ragdoll.place(STRIDE.swapaxes(1, 2)), ValueError, "column vectors"),
        (lambda: ragdoll.place(STRIDE, velocity=(0, np.nan, 0)), ValueError, "finite"),
        (lambda: ragdoll.drive(STRIDE, -1), ValueError, "frequency must be between"),
        (lambda: ragdoll.body("tail"), ValueError, "no bone 'tail'"),
        (lambda: setattr(ragdoll, "enabled", "no"), TypeError, "True or False"),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert (len(world.bodies), len(world.joints), ragdoll.joints[2].kind) == (1, 12, "six_axis")
    assert (ragdoll.bones == before).all()
    assert not any(ragdoll.joints[2].spring_frequency)
