"""The recorder that a game loop calls."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from treadle.base.limits import MAX_BAKED_BYTES, MAX_BAKED_FRAMES
from treadle.base.names import SuggestsNames
from treadle.characters.baking.scene import baked_scene
from treadle.characters.baking.takes import CharacterTake, ClothTake
from treadle.characters.handles import Character, CharacterBatch
from treadle.cloth.handles import Cloth, ClothBatch
from treadle.device.inputs import as_float
from treadle.files.outputs import check_output, replacing
from treadle.tasks.interrupts import run_whole

Baked: TypeAlias = Character | CharacterBatch | Cloth | ClothBatch

SUFFIXES = (".glb", ".gltf")
MAX_SECONDS = 1e12  # a clock that counts from 1970 fits


class Bake(SuggestsNames):
    """Records characters and cloths, or batches of them, and saves them as an animated glTF file.

    `items` is one of those, or a list. A character brings its garments.
    """

    __slots__ = ("_characters", "_cloths", "_frame_bytes", "_start", "_takes", "_times")

    def __init__(self, items: Baked | Iterable[Baked]) -> None:
        listed = _listed(items)
        self._characters = [
            CharacterTake(each, [ClothTake(garment) for garment in each.garments])
            for each in listed
            if isinstance(each, Character | CharacterBatch)
        ]
        garments = [garment for each in self._characters for garment in each.garments]
        worn = {garment.handle for garment in garments}
        self._cloths = [
            ClothTake(each) for each in listed if isinstance(each, Cloth | ClothBatch) and each not in worn
        ]
        self._takes: list[CharacterTake | ClothTake] = [*self._characters, *garments, *self._cloths]
        self._frame_bytes = sum(take.frame_bytes() for take in self._takes)
        self._times: list[np.float32] = []
        self._start = 0.0
        if not self.max_frames:
            raise self._too_many()

    @property
    def frames(self) -> int:
        """How many have been recorded."""
        return len(self._times)

    @property
    def max_frames(self) -> int:
        """How many it can hold: 900, or as many as fit in 1 GiB."""
        return min(MAX_BAKED_FRAMES, MAX_BAKED_BYTES // self._frame_bytes)

    def record(self, seconds: float) -> None:
        """Keeps the last finished frame, as shown at a time on any clock. Call it before posing the next.

        The animation starts at the first time given. The same time again replaces the last frame.
        """
        seconds = as_float("seconds", seconds, -MAX_SECONDS, MAX_SECONDS)
        start = self._start if self._times else seconds
        time = np.float32(seconds - start)  # as the file has it
        if self._times and time < self._times[-1]:
            raise ValueError(
                f"seconds must not go back, from {start + float(self._times[-1]):g} to {seconds:g}"
            )
        place = self.frames - (self._times[-1:] == [time])
        if place == self.max_frames:
            raise self._too_many()
        frames: list[Any] = [take.read() for take in self._takes]

        def commit() -> None:
            for take, frame in zip(self._takes, frames, strict=True):
                take.frames[place:] = [frame]
            self._times[place:], self._start = [time], start

        run_whole(commit)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the frames so far to a .glb or a .gltf. It needs no world, and recording may go on."""
        check_output("path", Path(path), SUFFIXES)
        if not self._times:
            raise ValueError("there is nothing to save: call record after each step")
        writer = baked_scene(np.array(self._times), self._characters, self._cloths)
        with replacing(Path(path)) as draft:
            writer.write(draft)

    def _too_many(self) -> ValueError:
        return ValueError(
            f"a bake holds at most {MAX_BAKED_FRAMES} frames and {MAX_BAKED_BYTES / 2**30:g} GiB, which is "
            f"{self.max_frames} of these frames of {self._frame_bytes / 2**20:.3g} MiB: "
            "record fewer frames, or fewer cloths"
        )

    def __repr__(self) -> str:
        return f"<Bake with {self.frames} of {self.max_frames} frames>"


def _listed(items: object) -> list[Baked]:
    listed: list[Any] = (
        list(items) if isinstance(items, Iterable) and not isinstance(items, Baked | str) else [items]
    )
    if not listed:
        raise ValueError("items must have at least one character or cloth")
    for each in listed:
        if not isinstance(each, Baked):
            raise TypeError(f"items must be characters, cloths or batches of them, not {type(each).__name__}")
    return list(dict.fromkeys(listed))
