"""A character as its file has it: bones, meshes and clips."""

import os
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.checks import read_only
from treadle.base.hints import Floats, Numbers
from treadle.base.names import SuggestsNames
from treadle.characters.clips import Clips
from treadle.characters.posing import ClipChoice, Layer, posed_on_host
from treadle.characters.rig_mesh import RigMesh, RigMeshes

if TYPE_CHECKING:
    from treadle.characters.gltf.source import Source


class Rig(SuggestsNames):
    """The bones, meshes and clips of a glTF file. It is immutable, and any characters can share it.

    The rest pose is the bind pose, in the file's world space. Make one with `Rig.load`.
    """

    __slots__ = ("__weakref__", "_clips", "_meshes", "_names", "_parents", "_points", "_source")

    _clips: Clips
    _meshes: RigMeshes
    _names: tuple[str, ...]
    _parents: NDArray[np.int32]
    _points: Floats
    _source: "Source | None"  # neither saved nor pickled

    def __init__(self, *arguments: object, **keywords: object) -> None:
        raise TypeError("make a Rig with Rig.load")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Rig":
        """Reads a .glb or .gltf file. Whatever is wrong with it is a `MeshError`."""
        from treadle.characters.gltf.loading import read_rig_file  # every world imports this module

        return rig_of(*read_rig_file(path))

    @property
    def names(self) -> tuple[str, ...]:
        """The bones': the skins' joints, and other nodes that a clip moves."""
        return self._names

    @property
    def parents(self) -> NDArray[np.int32]:
        """(b,): each bone's parent, which comes before it, or -1 for a root."""
        return self._parents

    @property
    def points(self) -> Floats:
        """(b, 3): what the bones turn about, in the rest pose."""
        return self._points

    @property
    def clips(self) -> Mapping[str, float]:
        """Each clip's length in seconds, in the file's order."""
        return MappingProxyType(self._clips.seconds)

    @property
    def meshes(self) -> Mapping[str, RigMesh]:
        """By their nodes' names. A mesh's own name finds it too."""
        return self._meshes

    def pose(self, clip: ClipChoice, seconds: Numbers, *, loop: bool = True) -> Floats:
        """The `bones` (b, 4, 4) at a time in a clip, which is a name or a number.

        With a clip or a time for each of n characters, they are (n, b, 4, 4). Without `loop`, a clip holds
        its first and last poses.
        """
        return posed_on_host(self, [(clip, seconds, 1.0)], loop)

    def blend(self, layers: Sequence[Layer], *, loop: bool = True) -> Floats:
        """As `pose`, for a mix of `(clip, seconds, weight)`, made in each bone's parent's space.

        Weights are relative, and may also be one for each character.
        """
        return posed_on_host(self, layers, loop)

    def __reduce__(self) -> tuple[Any, ...]:
        return rig_of, (self._names, self._points, self._clips, self._meshes)

    def __repr__(self) -> str:
        return (
            f"<Rig of {len(self._names):,} bones, {len(self._meshes):,} meshes and {len(self.clips):,} clips>"
        )


def rig_of(
    names: Sequence[str], points: Floats, clips: Clips, meshes: RigMeshes, source: "Source | None" = None
) -> Rig:
    rig = object.__new__(Rig)
    rig._names, rig._clips, rig._meshes, rig._source = tuple(names), clips, meshes, source
    rig._points, rig._parents = read_only(points), read_only(clips.bones["parent"].copy())
    return rig
