"""The objects through which users move dressed characters."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from treadle.base.checks import as_flag
from treadle.base.hints import Doubles, Floats, Numbers
from treadle.characters.posing import ClipChoice, Layer, checked_layers
from treadle.characters.rig import Rig
from treadle.characters.simulation import CharacterIdentity, DressedSimulation
from treadle.cloth.attributes import CLOTH
from treadle.cloth.fabric import Fabric
from treadle.cloth.handles import Cloth, ClothBatch
from treadle.core.attribute import Accessor, Shape
from treadle.core.handle import Batch, Handle, handle_in
from treadle.core.runtime import DeviceSolver
from treadle.device.inputs import as_array
from treadle.tasks.interrupts import run_whole

Garment: TypeAlias = str | Fabric | tuple[str | Fabric, Mapping[str, Any]]
Added = TypeVar("Added", bound="CharacterHandle")

PLACING = ("bones", "origin", "rotation")


class CharacterHandle(Handle[DressedSimulation, CharacterIdentity]):
    """What a character and a batch have in common."""

    __slots__ = ()
    _targets = PLACING
    bones: Accessor[Floats, Numbers | None] = Accessor(CLOTH)
    origin: Accessor[Doubles, Numbers] = Accessor(CLOTH)
    rotation: Accessor[Doubles, Numbers] = Accessor(CLOTH)

    @property
    def rig(self) -> Rig:
        """What it was made from."""
        return self._identity.rig

    def pose(self, clip: ClipChoice, seconds: Numbers, *, loop: bool = True) -> None:
        """Sets `bones` to `rig.pose(clip, seconds)`, worked out on the world's device."""
        self.blend([(clip, seconds, 1.0)], loop=loop)

    def blend(self, layers: Sequence[Layer], *, loop: bool = True) -> None:
        """Likewise for `rig.blend(layers)`."""
        records, shape = checked_layers(self.rig, layers, loop)
        if shape not in ((), self._shape):
            each = f", or one for each of {self._shape[0]:,} characters" if self._shape else ""
            raise ValueError(f"clips, seconds and weights must each be one value{each}, not {shape[0]:,}")
        if shape != self._shape:
            records = np.repeat(records, self._shape[0], axis=0)
        self._solver.use(lambda cloths: cloths.pose(self._identity, records, self._rows, self._shape))

    def teleport(
        self,
        origin: ArrayLike | None = None,
        rotation: ArrayLike | None = None,
        *,
        keep_velocity: bool = True,
    ) -> None:
        """Moves it with no jolt, as for a cloth."""
        as_flag("keep_velocity", keep_velocity)
        self._for_each(lambda garment: garment.teleport(origin, rotation, keep_velocity=keep_velocity))

    def reset(self) -> None:
        """Puts its garments in their skinned pose, and still: for a cut or a respawn."""
        self._for_each(lambda garment: garment.reset())

    def _garments(self) -> list[Any]:
        solver: Any = self._solver
        identities = solver.use(lambda cloths: cloths.garments_of(self._identity))
        if self._shape != self._identity.shape:
            return [Cloth(solver, each, self._rows.start) for each in identities]
        return [(ClothBatch if self._shape else Cloth)._of(solver, each) for each in identities]

    def _for_each(self, change: Callable[[Any], object]) -> None:
        garments = self._garments()
        self._solver.use(lambda _: run_whole(lambda: list(map(change, garments))))

    def _fetch(self, name: str) -> Any:
        return self._solver.use(
            lambda cloths: cloths.get(cloths.garments_of(self._identity)[0], name, self._rows)
        )

    def _set(self, name: str, value: object) -> None:
        if name == "bones":
            value = _checked_bones(self.rig, value)
        self._solver.use(
            lambda cloths: cloths.set_on_all(self._identity, name, value, self._rows, self._shape)
        )

    def _remove(self) -> None:
        def remove(cloths: DressedSimulation) -> None:
            cloths.garments_of(self._identity)
            if self._shape != self._identity.shape:
                raise ValueError(
                    "a character cannot leave its batch: remove the batch, or add them one by one"
                )
            cloths.remove_garments(self._identity)

        self._solver.use(remove)

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        """It is pickled together with its world."""

        def place(cloths: DressedSimulation) -> int:
            cloths.garments_of(self._identity)
            return cloths.characters.index(self._identity)

        member = None if self._shape == self._identity.shape else self._rows.start
        return handle_in, (self._solver.runtime.world, "characters", self._solver.use(place), member)


class Character(CharacterHandle):
    """A rig in its garments, from `World.add_character` or out of a batch."""

    __slots__ = ()

    @property
    def garments(self) -> list[Cloth]:
        """The cloths, in the order in which they were given, but for any that were removed."""
        return self._garments()

    def __repr__(self) -> str:
        return f"<Character of {len(self.rig.names):,} bones>"


class CharacterBatch(CharacterHandle, Batch[DressedSimulation, CharacterIdentity, Character]):
    """Characters of one rig and outfit, from `World.add_characters`. Its attributes have a leading axis."""

    __slots__ = ()
    _member = Character

    @property
    def garments(self) -> list[ClothBatch]:
        """A batch of cloths for each garment."""
        return self._garments()

    def __repr__(self) -> str:
        return f"<CharacterBatch of {len(self):,} characters of {len(self.rig.names):,} bones>"


def add_characters(
    kind: type[Added],
    solver: DeviceSolver[DressedSimulation],
    rig: Rig,
    garments: Sequence[Garment],
    shape: Shape,
    settings: Mapping[str, Any],
) -> Added:
    from treadle.characters.dressing import dress

    solver.runtime.check_open()
    dressed = dress(rig, garments, **{name: each for name, each in settings.items() if name not in PLACING})
    if not dressed:
        raise ValueError("garments must have at least one")
    placing = {name: settings[name] for name in PLACING if name in settings}
    placing["bones"] = _checked_bones(rig, placing.get("bones"))
    outfit = [(each.fabric, {**each.settings, "skin": each.skin, **placing}) for each in dressed]
    return kind._of(solver, solver.use(lambda cloths: cloths.add_character(rig, shape, outfit)))


def list_characters(solver: DeviceSolver[DressedSimulation]) -> list[Character | CharacterBatch]:
    identities: list[CharacterIdentity] = solver.peek(lambda cloths: cloths.characters, [])
    return [(CharacterBatch if each.shape else Character)._of(solver, each) for each in identities]


def _checked_bones(rig: Rig, bones: Any) -> object:
    """Only their number: the garments check the rest. None is the rest pose."""
    count = len(rig.names)
    if bones is None:
        return np.tile(np.eye(4, dtype=np.float32), (count, 1, 1))
    shape = (
        tuple(bones.shape) if hasattr(bones, "shape") else as_array("bones", bones, "iuf", "matrices").shape
    )
    if shape[-3:] != (count, 4, 4):
        raise ValueError(
            f"bones must be a 4 by 4 matrix for each of the rig's {count:,}, not of shape {shape}"
        )
    return bones
