"""A rig's meshes."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treadle.base.checks import read_only
from treadle.base.exact import dots_of, transformed, units_of
from treadle.base.hints import Array, Doubles, Floats
from treadle.base.limits import MAX_LENGTH
from treadle.base.names import SuggestsNames
from treadle.base.rotations import cross
from treadle.cloth.layout import INFLUENCES
from treadle.device.inputs import as_floats


class RigMesh(SuggestsNames):
    """One of `rig.meshes`, in the rest pose and in the file's order of vertices. It is immutable."""

    __slots__ = ("__weakref__", "_arrays", "_name")

    def __init__(self, name: str, arrays: Mapping[str, Array]) -> None:
        self._name = name
        self._arrays = {key: read_only(np.ascontiguousarray(array)) for key, array in arrays.items()}
        # The file's `all_bones` and `all_weights` have the heaviest first, and may be more than a Skin takes.
        bones, weights = (self._arrays[key][:, :INFLUENCES].copy() for key in ("all_bones", "all_weights"))
        weights /= dots_of(weights, np.ones(INFLUENCES, np.float32))[:, None]
        self._arrays |= {"bone_indices": read_only(bones), "weights": read_only(weights)}

    @property
    def name(self) -> str:
        """Its key in `rig.meshes`."""
        return self._name

    @property
    def vertices(self) -> Floats:
        """(n, 3), in metres."""
        return self._arrays["vertices"]

    @property
    def triangles(self) -> NDArray[np.int32]:
        """(m, 3), anticlockwise from the front."""
        return self._arrays["triangles"]

    @property
    def normals(self) -> Floats:
        """(n, 3). Where the file has none, they are the triangles', averaged by area."""
        return self._arrays["normals"]

    @property
    def tangents(self) -> Floats | None:
        """(n, 4), with the bitangent's sign last, as in glTF."""
        return self._arrays.get("tangents")

    @property
    def uvs(self) -> Floats | None:
        """(n, 2), with v pointing up."""
        return self._arrays.get("uvs")

    @property
    def colours(self) -> Floats | None:
        """(n, 4): linear red, green, blue and alpha."""
        return self._arrays.get("colours")

    @property
    def bone_indices(self) -> NDArray[np.int32]:
        """(n, 4): each vertex's four heaviest bones, the heaviest first."""
        return self._arrays["bone_indices"]

    @property
    def weights(self) -> Floats:
        """(n, 4). Each row sums to 1."""
        return self._arrays["weights"]

    def posed(self, bones: ArrayLike) -> Floats:
        """The vertices under `bones` (b, 4, 4) or (k, b, 4, 4), with all of the file's weights."""
        return self._skinned(bones, transformed, self.vertices).astype(np.float32)

    def posed_normals(self, bones: ArrayLike) -> Floats:
        """Likewise the normals, of length 1. They are zero where the bones shrink the mesh to nothing."""
        return units_of(self._skinned(bones, _turned, self.normals)).astype(np.float32)

    def _skinned(self, bones: ArrayLike, moved: Callable[[Array, Array], Array], values: Array) -> Doubles:
        indices, weights = self._arrays["all_bones"], self._arrays["all_weights"]
        matrices, needed = as_floats("bones", bones, -MAX_LENGTH, MAX_LENGTH), int(indices.max()) + 1
        if matrices.ndim not in (3, 4) or matrices.shape[-2:] != (4, 4) or matrices.shape[-3] < needed:
            raise ValueError(
                f"bones must have shape (b, 4, 4), with b at least {needed}, not {matrices.shape}"
            )
        total = np.zeros((*matrices.shape[:-3], *self.vertices.shape))
        for bone, weight in zip(indices.T, weights.T, strict=True):
            if weight.any():
                total += weight[:, None] * moved(matrices[..., bone, :3, :], values)
        return total

    def _given(self) -> dict[str, Array]:
        """What it was made from."""
        return {key: array for key, array in self._arrays.items() if key not in ("bone_indices", "weights")}

    def __reduce__(self) -> tuple[Any, ...]:
        return RigMesh, (self._name, self._given())

    def __repr__(self) -> str:
        sizes = f"{len(self.vertices):,} vertices and {len(self.triangles):,} triangles"
        return f"<RigMesh {self._name!r} of {sizes}>"


def _turned(matrices: Array, normals: Array) -> Array:
    """By the cofactors, which keep them square to a surface that is scaled unevenly."""
    cofactors = cross(matrices[..., [1, 2, 0], :3], matrices[..., [2, 0, 1], :3])
    return units_of(dots_of(cofactors, normals[:, None]))


class RigMeshes(Mapping[str, RigMesh]):
    """It lists nodes' names, and also finds a mesh by one of the `aliases` for those."""

    def __init__(self, meshes: list[RigMesh], aliases: Mapping[str, str]) -> None:
        self._meshes, self._aliases = {mesh.name: mesh for mesh in meshes}, dict(aliases)

    def __getitem__(self, name: str) -> RigMesh:
        if (mesh := self._meshes.get(self._aliases.get(name, name))) is None:
            raise KeyError(f"the rig has no mesh {name!r}; it has {', '.join(self) or 'none'}")
        return mesh

    def __iter__(self) -> Iterator[str]:
        return iter(self._meshes)

    def __len__(self) -> int:
        return len(self._meshes)

    def __repr__(self) -> str:
        return repr(self._meshes)
