"""Adds and lists cloths, and the characters that wear them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Unpack

from treadle.base import limits
from treadle.base.checks import as_count, as_flag
from treadle.characters.handles import Character, CharacterBatch, Garment, add_characters, list_characters
from treadle.characters.rig import Rig
from treadle.cloth.cooking.pins import Pins
from treadle.cloth.fabric import Fabric
from treadle.cloth.handles import Cloth, ClothBatch, WorldColliders, add_cloths, list_cloths, prepare_cloths
from treadle.cloth.typed import ClothBatchSettings, ClothSettings
from treadle.core.runtime import DeviceSolver


class WorldCloths:
    __slots__ = ()

    _cloth: DeviceSolver[Any]

    @property
    def colliders(self) -> WorldColliders:
        """Colliders for all cloths, in world space."""
        return WorldColliders(self._cloth)

    @property
    def cloths(self) -> list[Cloth | ClothBatch]:
        """The cloths and batches, in the order in which they were added."""
        return list_cloths(self._cloth)

    @property
    def characters(self) -> list[Character | CharacterBatch]:
        """In the order in which they were added. Their garments are among the `cloths`."""
        return list_characters(self._cloth)

    def add_cloth(self, fabric: Fabric, **settings: Unpack[ClothSettings]) -> Cloth:
        """Adds a cloth at rest in its fabric's shape. Any attribute that can be set is a keyword here."""
        return add_cloths(Cloth, self._cloth, fabric, (), settings)

    def add_cloths(self, fabric: Fabric, count: int, **settings: Unpack[ClothBatchSettings]) -> ClothBatch:
        """Adds `count` cloths. Each setting is one value for all, or has a leading axis of that length."""
        shape = (as_count("count", count, 1, limits.MAX_WORLD_CLOTHS),)
        return add_cloths(ClothBatch, self._cloth, fabric, shape, settings)

    def add_character(self, rig: Rig, garments: Sequence[Garment], **settings: Any) -> Character:
        """Dresses a rig, from the inside out, in meshes of its own by their names, or in fabrics.

        A garment may be a pair of that and a dict of its cloth's settings and of choices for its fitting.
        `settings` are such for all the garments, or the character's `bones`, `origin` and `rotation`.
        """
        return add_characters(Character, self._cloth, rig, garments, (), settings)

    def add_characters(
        self, rig: Rig, garments: Sequence[Garment], count: int, **settings: Any
    ) -> CharacterBatch:
        """Adds `count` characters in one outfit. A cloth's setting is one for all, or one for each."""
        shape = (as_count("count", count, 1, limits.MAX_WORLD_CLOTHS),)
        return add_characters(CharacterBatch, self._cloth, rig, garments, shape, settings)

    def prepare(self, fabric: Fabric, *, count: int = 1, pinned: Pins = None, tearable: bool = False) -> None:
        """Does the slow part of adding `count` such cloths, of their settings, and of giving them `pinned`.

        Call it while a level loads. It changes no result, and what it makes is kept as long as `fabric`.
        """
        count = as_count("count", count, 1, limits.MAX_WORLD_CLOTHS)
        prepare_cloths(self._cloth, fabric, count, pinned, as_flag("tearable", tearable))
