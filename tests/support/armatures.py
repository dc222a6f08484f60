"""Small rigs in the forms that exporters write them in, each with three random clips."""

import numpy as np
from scipy.spatial.transform import Rotation

from support.gltf import Gltf

PIVOTS = np.array([(0, 1.0, 0), (0, 1.3, 0), (0.3, 1.5, 0), (0.7, 1.5, 0), (0.1, 0.2, 0)])
PARENTS = [-1, 0, 1, 2, 0]
POINTS = np.random.default_rng(0).uniform((-0.4, 0, -0.2), (0.8, 1.8, 0.2), (30, 3))  # at rest
INTERPOLATIONS = ["STEP", "LINEAR", "CUBICSPLINE"]
Z_UP = Rotation.from_euler("x", -90, degrees=True)


def matrix(translation=(0, 0, 0), rotation=None, scale=1.0):
    result = np.eye(4)
    result[:3, :3] = (np.eye(3) if rotation is None else rotation.as_matrix()) * scale
    result[:3, 3] = translation
    return result


def moved(transform, points):
    return points @ transform[:3, :3].T + transform[:3, 3]


class Armature:
    """Joints under a node at `space`, and "Body", which is `POINTS` at rest but is stored in `mesh_space`.

    With `posed`, the joints' defaults are turned by up to that angle from the bind pose.
    """

    def __init__(self, space=None, mesh_space=None, mesh_node=None, posed=0.0, order=range(5)):
        space, mesh_space, mesh_node = (np.eye(4) if m is None else m for m in (space, mesh_space, mesh_node))
        self.file, self.random = Gltf(), np.random.default_rng(1)
        self.root = self.file.node("Armature", matrix=space)
        self.unit = 1 / np.linalg.norm(space[:3, 0])
        turns = Rotation.from_rotvec(self.random.normal(size=(5, 3)))
        pivots = moved(np.linalg.inv(space), PIVOTS)
        binds = [matrix(pivot, turn) for pivot, turn in zip(pivots, turns, strict=True)]
        self.joints = []
        for bone, parent in enumerate(PARENTS):
            local = binds[bone] if parent < 0 else np.linalg.inv(binds[parent]) @ binds[bone]
            lean = Rotation.from_rotvec(posed * Rotation.random(random_state=bone).apply((1, 0, 0)))
            rotation = (Rotation.from_matrix(local[:3, :3]) * lean).as_quat()
            above = self.root if parent < 0 else self.joints[parent]
            self.joints.append(self.file.node(f"j{bone}", above, translation=local[:3, 3], rotation=rotation))
        self.rests = space @ np.array(binds)
        self.body = self.skinned("Body", list(order), mesh_space, matrix=mesh_node)
        self.animated = list(self.joints)

    def skinned(self, name, bones, mesh_space, rests=None, influences=4, **node):
        """Another mesh with a skin of its own."""
        rests = self.rests if rests is None else rests
        skin = self.file.skin([self.joints[bone] for bone in bones], np.linalg.inv(rests[bones]) @ mesh_space)
        weights = self.random.dirichlet(np.ones(influences), len(POINTS))
        joints = self.random.integers(len(bones), size=weights.shape, dtype=np.uint8)
        sets = {}
        for number in range(influences // 4):
            columns = slice(4 * number, 4 * number + 4)
            sets |= {f"JOINTS_{number}": joints[:, columns], f"WEIGHTS_{number}": weights[:, columns]}
        self.influences = np.array(bones)[joints], weights
        primitive = self.file.primitive(POSITION=moved(np.linalg.inv(mesh_space), POINTS), **sets)
        return self.file.node(name, mesh=self.file.mesh(primitive), skin=skin, **node)

    def rigid(self, name, parent, **node):
        mesh = self.file.mesh(self.file.primitive(POSITION=0.2 * self.unit * POINTS))
        return self.file.node(name, parent, mesh=mesh, **node)

    def write(self, path):
        """The clips are named for `INTERPOLATIONS`. Tracks have their own times, and some are missing."""
        for kind in INTERPOLATIONS:
            channels = []
            for node in self.animated:
                for target in ("translation", "rotation", "scale"):
                    if self.random.random() < 0.8:
                        channels.append((node, target, *self._keys(node, target, kind), kind))
            self.file.animation(kind, channels)
        return self.file.write(path)

    def _keys(self, node, target, kind):
        count = self.random.integers(1, 7)
        times = np.sort(self.random.uniform(0.1, 2, count))
        noise = self.random.normal(size=(count, 3, 4 if target == "rotation" else 3))
        if target == "rotation":
            noise[:, 1] /= np.linalg.norm(noise[:, 1], axis=1, keepdims=True)
        else:
            noise *= 0.1 if target == "scale" else 0.1 * self.unit
            noise[:, 1] += 1 if target == "scale" else self.file.json["nodes"][node].get(target, 0)
        return times, noise.reshape(3 * count, -1) if kind == "CUBICSPLINE" else noise[:, 1]


CENTIMETRES = matrix(scale=0.01)
Z_UP_CENTIMETRES = matrix((0, 0.2, 0), Z_UP, 0.01)
QUANTISED = matrix((-0.4, 0, -0.2), scale=1.8 / 16383)


def with_props():
    """Meshes on a joint, on still and moving nodes under one, hidden by default, and on nothing."""
    rig = Armature(CENTIMETRES, posed=0.5)
    rig.rigid("Hat", rig.joints[1], translation=(0, 20, 0))
    socket = rig.file.node("Socket", rig.joints[3], matrix=matrix((5, 0, 0), Z_UP, (1, 2, 1)))
    rig.animated.append(rig.rigid("Sword", socket, translation=(0, 0, 10)))
    rig.rigid("Gem", rig.animated[-1], scale=(-1, 1, 1))
    rig.animated.append(rig.rigid("Spell", rig.joints[2], scale=(0, 0, 0)))
    rig.rigid("Floor", None, scale=(0.01, 0.01, 0.01))
    return rig


def with_nodes_between():
    """An armature that clips move, and still and moving nodes between joints."""
    rig = Armature()
    nodes = rig.file.json["nodes"]
    del nodes[rig.root]["matrix"]
    nodes[rig.joints[1]]["children"] = []
    still = rig.file.node("Still", rig.joints[1], matrix=matrix((0, 0.1, 0), Z_UP))
    moving = rig.file.node("Moving", still, children=[rig.joints[2]], translation=(0, 0, -0.1))
    nodes[moving]["rotation"] = Z_UP.inv().as_quat().tolist()
    rig.animated += [rig.root, moving]
    return rig


def with_several_skins():
    """One bound alike but stored in another space, and one bound in another pose."""
    rig = Armature(posed=0.4)
    rig.skinned("Shirt", [2, 1, 3], Z_UP_CENTIMETRES)
    rests = rig.rests.copy()
    rests[3] = rests[3] @ matrix((0, 0.1, 0), Z_UP)
    rig.skinned("Glove", [2, 3], np.eye(4), rests)
    return rig


FORMS = {
    "plain": Armature,
    "joints out of order": lambda: Armature(order=[3, 1, 4, 0, 2]),
    "scaled armature": lambda: Armature(CENTIMETRES, mesh_node=CENTIMETRES),
    "centimetres": lambda: Armature(CENTIMETRES, CENTIMETRES),
    "z up": lambda: Armature(Z_UP_CENTIMETRES, Z_UP_CENTIMETRES),
    "mirrored": lambda: Armature(matrix(scale=(-1, 1, 1)), matrix(scale=(-1, 1, 1))),
    "quantised": lambda: Armature(mesh_space=QUANTISED),
    "posed": lambda: Armature(posed=1.0),
    "posed, scaled armature": lambda: Armature(Z_UP_CENTIMETRES, posed=0.6),
    "posed, z up": lambda: Armature(Z_UP_CENTIMETRES, Z_UP_CENTIMETRES, posed=0.6),
    "posed, mesh's space": lambda: Armature(None, Z_UP_CENTIMETRES, Z_UP_CENTIMETRES, posed=0.6),
    "posed, quantised": lambda: Armature(mesh_space=QUANTISED, posed=0.6),
    "props": with_props,
    "nodes between": with_nodes_between,
    "several skins": with_several_skins,
}
