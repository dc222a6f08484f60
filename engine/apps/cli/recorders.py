"""Records a run for `--out`, with one recorder for each kind of file."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Protocol

import numpy as np

from treadle.apps.cli.bodies import gathered
from treadle.apps.scenes import FRAME_DT
from treadle.base.hints import Floats
from treadle.base.limits import MAX_BAKED_FRAMES
from treadle.characters.baking import Bake
from treadle.cloth.handles import Cloth, ClothBatch
from treadle.files.export import write_glb, write_obj
from treadle.files.mesh_data import MeshData
from treadle.geometry.drawables import Drawables, Role
from treadle.pictures.exports import whole_mesh
from treadle.pictures.figure import MOST_FRAMES, check_plotly
from treadle.pictures.rows import copies_of, in_a_row
from treadle.pictures.shot import MOST_BYTES, Shot
from treadle.pictures.thinning import Thinner
from treadle.pictures.writing import MOST_GIF_PICTURES, write_shots
from treadle.world import World

Added = Cloth | ClothBatch

MOST_CLOTHS_DRAWN = 3
GIF_VERTICES = 60_000
MOST_KEPT = {".gif": MOST_GIF_PICTURES, ".html": MOST_FRAMES, ".png": 1, ".obj": 1}
MOST_KEPT |= dict.fromkeys((".glb", ".gltf"), MAX_BAKED_FRAMES)


def _remark(cloths: Sequence[Added], shown: int) -> str:
    first = cloths[0] if cloths else None
    return f" ({shown} of {len(first):,} cloths)" if isinstance(first, ClothBatch) else ""


def _remark_on_first(cloths: Sequence[Added]) -> str:
    return f" (the first of {len(cloths)} fabrics)" if len(cloths) > 1 else ""


class Recorder(Protocol):
    remark: str

    def record(self, frame: int) -> None:
        """Called after each frame."""

    def write(self, path: Path) -> None: ...


class Shots:
    """Any world, as `World.record` writes it. It keeps only the frames and the vertices that the file needs.

    With `side_by_side`, it has the first copies of a scene in their own frames.
    """

    def __init__(self, suffix: str, world: World, frames: int, *, side_by_side: bool = False) -> None:
        self._runtime, self._frames, self._side_by_side = world._runtime, frames, side_by_side
        self._dt = min(FRAME_DT, world.max_dt)
        self._stride = max(2 if suffix == ".gif" else 1, -(-frames // MOST_KEPT.get(suffix, frames)))
        self._thinner = Thinner(GIF_VERTICES) if suffix in (".gif", ".html") else None
        self._kept: dict[int, list[Drawables]] = {}
        if suffix == ".html":
            check_plotly()
        copies = self._copies()
        most = MOST_BYTES // max(1, sum(Shot(each).nbytes for each in copies))
        if self._thinner:
            self._stride = max(self._stride, -(-frames // max(most, 1)))
        elif -(-frames // self._stride) > max(most, 1):
            raise ValueError(
                f"only {most} frames of this world fit in a recording: give --frames {most} or fewer"
            )
        self.remark = _remark(world.cloths, len(copies)) if side_by_side else ""

    def record(self, frame: int) -> None:
        if (self._frames - 1 - frame) % self._stride == 0:
            self._kept[frame] = self._copies()

    def write(self, path: Path) -> None:
        from tqdm import tqdm

        rows = zip(self._kept, in_a_row(list(self._kept.values())), strict=True)
        shots = [Shot(drawables, (frame + 1) * self._dt) for frame, drawables in rows]
        write_shots(
            path, shots, progress=partial(tqdm, desc="drawing", unit="picture", leave=False, disable=None)
        )

    def _copies(self) -> list[Drawables]:
        drawables = self._runtime.drawables()
        copies = copies_of(drawables, MOST_CLOTHS_DRAWN) if self._side_by_side else [drawables]
        return list(map(self._thinner.all_thinned, copies)) if self._thinner else copies


class LastMesh:
    """The first cloth in its own frame, or all of a scene that has none."""

    def __init__(self, writer: Callable[[Path, MeshData], None], world: World, frames: int) -> None:
        self._writer, self._runtime = writer, world._runtime
        self.remark = _remark(world.cloths, 1) + _remark_on_first(world.cloths)
        if world.cloths and world.bodies:
            self.remark += " (the cloth, without the bodies)"

    def record(self, frame: int) -> None:
        """Does nothing: `write` reads the last frame from the world."""

    def write(self, path: Path) -> None:
        drawables = self._runtime.drawables()
        if sheet := next((mesh for mesh in drawables.meshes if mesh.role is Role.SHEET), None):
            vertices, faces = sheet.positions[0].astype(np.float64), sheet.triangles.astype(np.int64)
            self._writer(path, MeshData(vertices, faces, sheet.uvs, sheet.corner_uvs))
        else:
            self._writer(path, whole_mesh(Shot(drawables)))


class AllFrames:
    """Records every frame in temporary files, since a large batch's frames would not fit in memory."""

    def __init__(self, world: World, frames: int) -> None:
        self.remark = _remark_on_first(world.cloths)
        self._frames = frames
        self._constants: dict[str, Any] = {"dt": FRAME_DT}
        self._readers: dict[str, Callable[[], Floats]] = {}
        for added in world.cloths[:1]:
            self._constants |= {"triangles": added.fabric.triangles, "uvs": added.fabric.uvs}
            self._readers["positions"] = partial(getattr, added, "positions")
            if np.any(added.tearable):
                corners, uvs = added.fabric.triangles.ravel(), added.fabric.uvs
                self._constants["triangles"] = np.arange(len(corners)).reshape(-1, 3)
                self._constants["uvs"] = None if uvs is None else uvs[corners]
                self._readers["positions"] = partial(_corners_of, added)
        if bodies := world.bodies:
            for name in ("positions", "rotations"):
                self._readers[f"body_{name}"] = partial(gathered, bodies, name)
        self._spools = {name: TemporaryFile() for name in self._readers}  # noqa: SIM115 (they outlive this call)

    def record(self, frame: int) -> None:
        for name, read in self._readers.items():
            self._spools[name].write(read().data)

    def write(self, path: Path) -> None:
        arrays = {name: array for name, array in self._constants.items() if array is not None}
        with ExitStack() as closing:
            for name, spool in self._spools.items():
                closing.enter_context(spool).flush()
                shape = (self._frames, *self._readers[name]().shape)
                arrays[name] = np.memmap(spool, np.float32, "r", shape=shape)
            np.savez(path, **arrays)


def _corners_of(added: Cloth | ClothBatch) -> Floats:
    """No tear changes their number."""
    positions = added.positions
    return np.take_along_axis(positions, added.triangles_now.reshape(*positions.shape[:-2], -1, 1), axis=-2)


class Baked:
    """Keeps every `stride`th frame, ending on the last, so that a long run fits."""

    def __init__(self, world: World, frames: int) -> None:
        self._bake, self._frames = Bake([*world.characters, *world.cloths]), frames
        self._stride = -(-frames // MAX_BAKED_FRAMES)
        kept = -(-frames // self._stride)
        if kept > (most := self._bake.max_frames):
            raise ValueError(
                f"only {most} frames of this scene fit in a baked file: give --frames {most} or fewer"
            )
        rate, bodies = 1 / (self._stride * FRAME_DT), ", without the bodies" if world.bodies else ""
        self.remark = f" (animated: {kept} frames at {rate:.3g} a second{bodies})"

    def record(self, frame: int) -> None:
        if (self._frames - 1 - frame) % self._stride == 0:
            self._bake.record(frame * FRAME_DT)

    def write(self, path: Path) -> None:
        self._bake.save(path)


def recorder_for(suffix: str, world: World, frames: int, *, is_saved: bool) -> Recorder:
    """A scene of cloth and bodies has files of its own, which keep its UVs, materials and skeletons."""
    drawables = world._runtime.drawables()
    if is_saved or drawables.strands or any(mesh.role is Role.MOVING for mesh in drawables.meshes):
        return Shots(suffix, world, frames)
    if (suffix == ".gltf" and world.cloths) or (suffix == ".glb" and world.characters):
        return Baked(world, frames)
    if suffix in (".obj", ".glb"):
        return LastMesh(write_obj if suffix == ".obj" else write_glb, world, frames)
    return AllFrames(world, frames) if suffix == ".npz" else Shots(suffix, world, frames, side_by_side=True)
