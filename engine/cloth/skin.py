"""What binds a fabric to a skeleton."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treadle.base.checks import read_only
from treadle.base.exact import dots_of, lengths_of, transformed
from treadle.base.hints import Floats
from treadle.base.limits import MAX_LENGTH
from treadle.cloth.cooking.cook import Cooked
from treadle.cloth.influences import checked_bones, checked_influences
from treadle.cloth.rows import checked_items
from treadle.cloth.skinned_body import SkinnedBody, SkinnedMesh
from treadle.core.assets import Asset
from treadle.device.inputs import as_float, as_floats

Probes = tuple[Floats, NDArray[np.int32]]


class Skin:
    """Up to four bones and weights for each vertex of a fabric. It is immutable, and any cloths can share it.

    The fabric's pins follow their skinned positions. `travel` is how far each other particle may go from
    its own, and `backstop` how far behind it, against the fabric's normal; each is one value or one for each
    vertex. A backstop is a sphere of `backstop_radius`, by default the fabric's size. `capsules` (c, 2, 4)
    are colliders in the rest pose, carried by `capsule_bones`: one bone for each, or one for each end.
    `body` is a collider too: a mesh with `vertices`, `triangles`, `bone_indices` and `weights`.

    A cloth's `cut_speed` is measured at two `probes` (2, 3) on `probe_bones`, and at a cut it jumps with the
    first bone. By default they are at its pins and its middle. Garments that touch must have the same.
    """

    __slots__ = (
        "_backstop",
        "_backstop_radius",
        "_body",
        "_bone_count",
        "_bones",
        "_capsule_bones",
        "_capsules",
        "_probes",
        "_travel",
        "_weights",
    )

    def __init__(
        self,
        bone_indices: ArrayLike,
        weights: ArrayLike,
        *,
        travel: ArrayLike | None = None,
        backstop: ArrayLike | None = None,
        backstop_radius: float | None = None,
        capsules: ArrayLike | None = None,
        capsule_bones: ArrayLike | None = None,
        body: SkinnedMesh | None = None,
        probes: ArrayLike | None = None,
        probe_bones: ArrayLike | None = None,
    ) -> None:
        self._bones, self._weights = checked_influences(bone_indices, weights)
        self._travel = _by_vertex("travel", travel, 0, len(self._bones))
        self._backstop = _by_vertex("backstop", backstop, -MAX_LENGTH, len(self._bones))
        if backstop_radius is not None:
            backstop_radius = as_float("backstop_radius", backstop_radius, 0, MAX_LENGTH)
        self._backstop_radius = backstop_radius
        self._capsules = checked_items("capsules", capsules, ()).copy()
        count = len(self._capsules)
        bones_of_ends = checked_bones("capsule_bones", () if capsule_bones is None else capsule_bones)
        if bones_of_ends.shape not in ((count,), (count, 2)):
            raise ValueError(
                f"capsule_bones must have shape ({count},) or ({count}, 2), not {bones_of_ends.shape}"
            )
        self._capsule_bones = np.broadcast_to(bones_of_ends.T, (2, count)).T
        self._body = body if body is None or isinstance(body, SkinnedBody) else SkinnedBody(body)
        of_body = 0 if self._body is None else self._body.bone_indices.max()
        self._probes = (
            None if probes is None and probe_bones is None else _checked_probes(probes, probe_bones)
        )
        of_probes = 0 if self._probes is None else self._probes[1].max()
        self._bone_count = 1 + int(max(self._bones.max(), bones_of_ends.max(initial=0), of_body, of_probes))

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        for name, value in {"_body": None, "_probes": None, **state[1]}.items():  # older pickles lack them
            setattr(self, name, value)

    @property
    def bone_indices(self) -> NDArray[np.int32]:
        """(n, 4), the heaviest first."""
        return read_only(self._bones.view())

    @property
    def weights(self) -> Floats:
        """(n, 4), summing to 1."""
        return read_only(self._weights.view())

    @property
    def travel(self) -> Floats | None:
        """(n,), or None if it is unlimited."""
        return None if self._travel is None else read_only(self._travel.view())

    @property
    def backstop(self) -> Floats | None:
        """(n,), or None."""
        return None if self._backstop is None else read_only(self._backstop.view())

    @property
    def backstop_radius(self) -> float | None:
        """None stands for the fabric's size."""
        return self._backstop_radius

    @property
    def capsules(self) -> Floats:
        """(c, 2, 4), in the rest pose."""
        return read_only(self._capsules.view())

    @property
    def capsule_bones(self) -> NDArray[np.int32]:
        """(c, 2): the bone of each end."""
        return read_only(self._capsule_bones.view())

    @property
    def body(self) -> SkinnedBody | None:
        """The mesh that is a collider, or None."""
        return self._body

    @property
    def probes(self) -> Floats | None:
        """(2, 3), if they were given."""
        return None if self._probes is None else read_only(self._probes[0])

    @property
    def probe_bones(self) -> NDArray[np.int32] | None:
        """(2,), likewise."""
        return None if self._probes is None else read_only(self._probes[1])

    def posed_capsules(self, bones: ArrayLike) -> Floats:
        """The capsules under `bones` (b, 4, 4), worked out on the host, as for drawing them."""
        matrices = checked_items("bones", bones, ())
        check_bones(len(matrices), self._bone_count)
        posed = self._capsules.copy()
        if len(matrices):
            posed[..., :3] = transformed(matrices[self._capsule_bones], posed[..., :3])
        return posed

    def _posed(self, vertices: Floats, bones: Floats) -> Floats:
        if not len(bones):
            return vertices
        by_bone = transformed(bones[self._bones], vertices[:, None])
        return np.asarray(dots_of(self._weights[:, None], by_bone.swapaxes(1, 2)))

    def _own_probes(self, cooked: Cooked) -> Probes:
        """The pins' centre and the fabric's middle, both on the bone that has most of the pins' weight."""
        held = cooked.pinning.pinned if cooked.pinning.pinned.any() else slice(None)
        vertices, points = cooked.vertex_of_particle[held], cooked.points[held]
        bone = np.bincount(self._bones[vertices].ravel(), self._weights[vertices].ravel()).argmax()
        centre = np.cumsum(points, axis=0)[-1] / len(points)
        return np.array([centre, cooked.points[_middle_of(cooked)]], np.float32), np.full(2, bone, np.int32)

    def _parts(self, cooked: Cooked, body: Asset | None) -> dict[str, Any]:
        """The skin as the kernels read it, by particle."""
        firsts, size = cooked.vertex_of_particle, lengths_of(np.ptp(cooked.points, axis=0))
        backstops = None
        if self._backstop is not None:
            backstops = np.column_stack([cooked.normals(), self._backstop[firsts]]).astype(np.float32)
        probes, probe_bones = self._probes or self._own_probes(cooked)
        return {
            "probes": probes,
            "probe_bones": probe_bones,
            "bones": self._bones[firsts],
            "weights": self._weights[firsts],
            "travel": None if self._travel is None else self._travel[firsts],
            "backstops": backstops,
            "capsules": self._capsules,
            "capsule_bones": self._capsule_bones,
            "body": None if body is None else body.record,
            "middle": _middle_of(cooked),
            "capsule_rows": self._capsule_bones.size,
            "backstop_radius": size if self._backstop_radius is None else self._backstop_radius,
        }


def _middle_of(cooked: Cooked) -> int:
    return int(
        lengths_of(cooked.points - (cooked.points.min(axis=0) + cooked.points.max(axis=0)) / 2).argmin()
    )


def _checked_probes(points: object, bones: object) -> Probes:
    if points is None or bones is None:
        raise ValueError("give both probes and probe_bones, or neither")
    places, numbers = (
        as_floats("probes", points, -MAX_LENGTH, MAX_LENGTH),
        checked_bones("probe_bones", bones),
    )
    if (places.shape, numbers.shape) != ((2, 3), (2,)):
        raise ValueError(
            f"probes and probe_bones must have shapes (2, 3) and (2,), not {places.shape}, {numbers.shape}"
        )
    return places.astype(np.float32), numbers


def check_bones(count: int, needed: int) -> None:
    """With none at all, a skin is in its rest pose."""
    if 0 < count < needed:
        raise ValueError(f"bones has {count} matrices, but the skin uses {needed}")


def _by_vertex(name: str, value: object, low: float, count: int) -> Floats | None:
    if value is None:
        return None
    array = as_floats(name, value, low, MAX_LENGTH)
    if array.shape not in ((), (count,)):
        raise ValueError(
            f"{name} must be one value or one for each of {count:,} vertices, not of shape {array.shape}"
        )
    return np.broadcast_to(array, count).astype(np.float32)
