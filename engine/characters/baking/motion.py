"""Nodes that move, and the one animation that moves them."""

import numpy as np

from treadle.base.hints import Array, Doubles
from treadle.base.rotations import IDENTITY, inverse, quaternions_of
from treadle.files.gltf.document import Json
from treadle.files.gltf.writing import Writer

ROUNDING = 2e-6  # of a value's size: what float32 bones leave between equal values
LEAST_SHEAR = 2e-5  # of the scale
FLAT = 1e-3  # a parent's least scale, as a share of its largest, under which its children hang on the root


class Motion:
    """A node's values have a row for its default, then one for each frame. Constants have no track."""

    def __init__(self, writer: Writer, times: Array) -> None:
        self._writer = writer
        self._times, self._weights = writer.accessor(times, bounded=True), writer.identity(len(times))
        self._animation: Json = {"name": "Bake", "samplers": [], "channels": []}
        writer.add("animations", self._animation)

    def morph(self, node: int) -> None:
        """Shows each of its mesh's morph targets in turn."""
        self._track(node, "weights", self._weights)

    def placed(self, name: str, poses: Doubles, shown: Array | None = None) -> int:
        """A root of the scene, which follows (frames, 7) origins and rotations. `shown` may hide it."""
        values = np.vstack([poses[:1], poses])
        scale = {} if shown is None else {"scale": np.outer(np.append(shown[0], shown), np.ones(3))}
        return self._node(name, None, translation=values[:, :3], rotation=values[:, 3:], **scale)

    def skeleton(self, root: int, names: tuple[str, ...], parents: Array, worlds: Doubles) -> list[int]:
        """The joints under `root`, given their (1 + frames, b, 4, 4) matrices in its space."""
        joints: list[int] = []
        sizes = np.linalg.svd(worlds[..., :3, :3], compute_uv=False)
        is_flat = sizes.min(axis=(0, 2)) <= FLAT * sizes.max(axis=(0, 2))
        for bone, (name, parent) in enumerate(zip(names, parents.tolist(), strict=True)):
            if parent < 0 or is_flat[parent]:
                joints.append(self._joint(name, root, worlds[:, bone]))
            else:
                local = np.linalg.solve(worlds[:, parent], worlds[:, bone])
                joints.append(self._joint(name, joints[parent], local))
        return joints

    def _joint(self, name: str, parent: int, matrices: Array) -> int:
        """Each matrix is a rotation after a stretch along three axes. A node scales only along its own."""
        left, scales, right = np.linalg.svd(matrices[:, :3, :3])
        left_sign, right_sign = (np.sign(np.linalg.det(each))[:, None, None] for each in (left, right))
        left, right, scales = left * left_sign, right * right_sign, scales * (left_sign * right_sign)[:, 0]
        moved = {"translation": matrices[:, :3, 3], "rotation": quaternions_of(left @ right)}
        stretches = right.swapaxes(1, 2) @ (scales[..., None] * right)
        if np.abs(stretches * (1 - np.eye(3))).max() <= LEAST_SHEAR * np.abs(scales).max():
            return self._node(name, parent, **moved, scale=stretches.diagonal(axis1=1, axis2=2))
        axes = quaternions_of(right)
        parent = self._node(f"{name} place", parent, **moved)
        parent = self._node(f"{name} stretch", parent, rotation=inverse(axes), scale=scales)
        return self._node(name, parent, rotation=axes)

    def _node(self, name: str, parent: int | None, **paths: Array) -> int:
        node = self._writer.node(name, parent)
        for path, values in paths.items():
            if path == "rotation":
                values = _short_way(values)
            self._writer.json["nodes"][node][path] = values[0].tolist()
            # An origin may be far away and still move a little.
            noise = 0 if parent is None else ROUNDING * np.abs(values).max()
            if np.ptp(values, axis=0).max() > noise:
                self._track(node, path, self._writer.accessor(values[1:]))
        return node

    def _track(self, node: int, path: str, values: int) -> None:
        samplers = self._animation["samplers"]
        self._animation["channels"].append({"sampler": len(samplers), "target": {"node": node, "path": path}})
        samplers.append({"input": self._times, "output": values})


def _short_way(rotations: Array) -> Doubles:
    """q and -q are one rotation, but Blender blends each number by itself."""
    flips = np.einsum("ij,ij->i", rotations, np.vstack([IDENTITY, rotations[:-1]])) < 0
    return np.asarray(rotations * np.where(flips, -1.0, 1.0).cumprod()[:, None]).clip(-1, 1)
