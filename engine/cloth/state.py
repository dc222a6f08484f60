"""All that the cloth solver knows, on the host and free of addresses. Nothing in it is ever changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.hints import Doubles, Floats, Mask
from treadle.cloth.fabric import Fabric
from treadle.cloth.storage import output_layout
from treadle.core.outputs import OutputLayout
from treadle.core.simulation import Identity
from treadle.core.vacated import NO_BALLS
from treadle.geometry.fields import WindField

Objects = NDArray[np.object_]
# Positions or velocities, where None stands for the rest pose; or a blade's corners, or mending.
Placement = tuple[str, slice, NDArray[np.floating[Any]] | None]


@dataclass(frozen=True, eq=False)
class ClothIdentity(Identity):
    fabric: Fabric
    spare: int = 0  # the vertices that tears may add to each cloth

    @property
    def capacity(self) -> int:
        return len(self.fabric.vertices) + self.spare

    def layout(self) -> OutputLayout:
        return output_layout(self.count, len(self.fabric.vertices), self.spare, len(self.fabric.triangles))

    @property
    def vertex_count(self) -> int:
        return len(self.fabric.vertices)


@dataclass(frozen=True, eq=False)
class TrackState:
    counts: NDArray[np.int32]
    renewed: Mask  # such a cloth's starts mean nothing
    targets: Floats
    starts: Floats
    order: NDArray[np.intp] | None = None  # for triangles: which one each of the starts is


@dataclass(frozen=True, eq=False)
class GroupState:
    values: Mapping[str, NDArray[Any]]
    tracks: Mapping[str, TrackState]  # those that have rows
    fields: Objects  # this and the next four have an entry for each cloth
    pinnings: Objects
    skins: Objects
    displaced: Mask
    commands: NDArray[np.int32]
    placements: Sequence[Placement]
    motion: NDArray[np.uint8] | None = None  # one side of its outputs; None before its first frame
    may_sleep: bool = False  # true or not, results are the same; a file leaves it out
    settled: "GroupState | None" = None  # the same but for `motion`, if no frame would change anything else


@dataclass(frozen=True, eq=False)
class SharedState:
    values: Mapping[str, NDArray[Any]]
    tracks: Mapping[str, TrackState]
    fields: Objects
    wind_field: WindField | None
    disturbed: bool
    viewpoint: Doubles | None = None


@dataclass(frozen=True, eq=False)
class PackedMotion:
    """The `motion` of small groups, as views of one block that can be uploaded at once."""

    block: NDArray[np.uint8]
    offsets: Mapping[ClothIdentity, int]


@dataclass(frozen=True, eq=False)
class ClothState:
    groups: Mapping[ClothIdentity, GroupState]
    shared: SharedState
    packed: PackedMotion | None = None
    vacated: Floats = field(default_factory=NO_BALLS.copy)  # balls, in which the next frame wakes cloth
