"""A character's bones and flesh, posed on the device for what other solvers hang on it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from treadle.base.errors import TreadleError
from treadle.base.exact import lengths_of, units_of
from treadle.base.hints import Array, Doubles, Records
from treadle.base.rotations import IDENTITY, cross, quaternions_of
from treadle.base.structs import lay_out
from treadle.characters.rig import Rig
from treadle.characters.rig_mesh import RigMesh
from treadle.cloth.layout import FRAME_INPUT, ClothStage
from treadle.core.meeting import Guest
from treadle.device.interface import Device, Kernels, Queue, Team
from treadle.geometry.layout import BODY_PROXY
from treadle.geometry.meeting_layout import LIMB, LIMB_BLOCK, LIMB_JUMP, LIMB_LAUNCH, POSED_CHARACTER
from treadle.geometry.records import ShapeAsset
from treadle.geometry.shapes import Capsule, Shape, Sphere

MOST_STEPS = 4  # even capsules for a tapered one
STEP = 0.15  # of its radius, between those
UP = np.array([0.0, 1.0, 0.0])
POINT = Sphere(1e-3)  # a bone's shape


class Limbs(NamedTuple):
    """A rig's bones, and then capsules that stand for its body. The records lack their shapes."""

    records: Records
    shapes: list[Shape]


_LIMBS: WeakKeyDictionary[Rig, dict[tuple[int, ...], Limbs]] = WeakKeyDictionary()


def limbs_of(rig: Rig, bare: Sequence[RigMesh]) -> Limbs:
    """The body is among the `bare` meshes, which are not worn as cloth."""
    known, key = _LIMBS.setdefault(rig, {}), tuple(map(id, bare))
    if key not in known:
        limbs: list[tuple[object, ...]] = [
            (IDENTITY, point, bone, 0, False) for bone, point in enumerate(rig.points)
        ]
        shapes: list[Shape] = [POINT] * len(limbs)
        for tapered, bone in zip(*_flesh(rig, bare), strict=True):
            for start, end, radius in _even(tapered):
                half = float(lengths_of(end - start)) / 2
                limbs.append((_turn_to(end - start), (start + end) / 2, bone, 0, True))
                shapes.append(Capsule(radius, half) if half > 0.01 * radius else Sphere(radius))
        known[key] = Limbs(np.array(limbs, LIMB), shapes)
    return known[key]


def _flesh(rig: Rig, bare: Sequence[RigMesh]) -> tuple[Array, Array]:
    from treadle.characters.dressing.body import Body, body_meshes  # every world imports this module

    meshes = body_meshes(rig, [mesh for mesh in rig.meshes.values() if mesh not in bare])
    return Body(rig, meshes).capsules if meshes else (np.zeros((0, 2, 4)), np.zeros(0, int))


def _even(tapered: Doubles) -> list[tuple[Doubles, Doubles, float]]:
    """Each is as thick as its part is in the middle."""
    radii = tapered[:, 3]
    steps = min(int(np.ptp(radii) / (STEP * radii.max())) + 1, MOST_STEPS)
    ends = tapered[0] + (np.arange(steps + 1) / steps)[:, None] * (tapered[1] - tapered[0])
    return [(a[:3], b[:3], float(a[3] + b[3]) / 2) for a, b in pairwise(ends)]


def _turn_to(axis: Doubles) -> Doubles:
    """Takes y along the line of `axis`."""
    along = units_of(axis if axis[1] >= 0 else -axis)
    turn = np.append(cross(UP, along), 1 + along[1])
    return np.asarray(turn / np.sqrt(np.square(turn).sum()))


class LimbsAsset:
    """On a device. Dropping it frees them."""

    def __init__(self, limbs: Limbs, device: Device) -> None:
        self._shapes = {shape: ShapeAsset(device, shape._geometry) for shape in dict.fromkeys(limbs.shapes)}
        records = limbs.records.copy()
        records["shape"] = [self._shapes[shape].address for shape in limbs.shapes]
        self.memory, self.count = device.allocate(records.nbytes), len(records)
        device.write(self.memory, records)


class PosedLimbs:
    """The `Posing` of the characters whose poses are in the cloths' `records`."""

    def __init__(
        self,
        device: Device,
        kernels: Kernels,
        guest: Guest,
        records: Sequence[int],
        assets: Sequence[LimbsAsset],
        first_slot: int,
    ) -> None:
        self._guest, self._assets, self._mark = guest, assets, None
        characters = np.zeros(len(records), POSED_CHARACTER)
        characters["record"], characters["limbs"] = records, [each.memory.address for each in assets]
        counts = characters["count"] = np.array([each.count for each in assets])
        characters["first"] = np.cumsum(counts) - counts
        self.first_slots: list[int] = (first_slot + characters["first"]).tolist()
        self.slots = first_slot + int(counts.sum())
        offsets, size = lay_out(
            {
                "characters": characters.nbytes,
                "proxies": self.slots * BODY_PROXY.itemsize,
                "jumps": int(counts.sum()) * LIMB_JUMP.itemsize,
            }
        )
        self._memory = device.allocate(size)
        device.write(self._memory, characters)
        table, self.proxies, self.jumps = (self._memory.address + offset for offset in offsets.values())
        launch = np.array((table, self.proxies, self.jumps, len(characters), first_slot), LIMB_LAUNCH)
        with kernels.record(guest.queue) as self._program:
            self._program.stage = ClothStage.SKINNING
            self._program.launch("pose_limbs", Team(len(characters) + 1, LIMB_BLOCK), launch, FRAME_INPUT)

    def replay(self, block: bytes) -> None:
        self._program.replay(block)
        self._mark = self._guest.queue.mark()

    def wait_in(self, queue: Queue) -> None:
        if not self._guest.has_arrived:
            raise TreadleError("the characters' frame has failed, so nothing can follow their bones")
        self._guest.advance()
        queue.wait(self._mark)


def rotation_of(matrix: Doubles) -> Array:
    """Of a bone, which may also scale, as kernels/cloth/limbs.h takes it."""
    x = units_of(matrix[:3, 0])
    z = units_of(cross(x, matrix[:3, 1]))
    return quaternions_of(np.column_stack([x, cross(z, x), z]))
