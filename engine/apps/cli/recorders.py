"""Records a run for `--out`, with one recorder for each kind of file."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from treadle.apps.scenes import FRAME_DT
from treadle.base.hints import Floats
from treadle.base.limits import MAX_BAKED_FRAMES
from treadle.characters.baking import Bake
from treadle.cloth.handles import ClothBatch
from treadle.files.export import write_glb, write_obj
from treadle.files.mesh_data import MeshData
from treadle.pictures.colours import palette
from treadle.pictures.props import Bodies, Props, gathered
from treadle.pictures.shot import Shot
from treadle.pictures.staging import Added, Stage, has_render_mesh, members
from treadle.world import World

if TYPE_CHECKING:
    from treadle.pictures.studio import Studio

MOST_CLOTHS_DRAWN = 3
MOST_GIF_PICTURES = 300
GIF_PIXELS, PNG_PIXELS = 520 * 520, 1000 * 1000
GIF_VERTICES, PNG_VERTICES = 10_000, 100_000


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


class _Pictures:
    """Keeps every `stride`th frame, ending on the last, with no more vertices than a picture can show."""

    def __init__(self, world: World, frames: int, stride: int, most_vertices: int) -> None:
        self._stage = Stage(world.cloths, MOST_CLOTHS_DRAWN, most_vertices, world.bodies, world.characters)
        self.remark = _remark(world.cloths, self._stage.copies)
        self._frames, self._stride = frames, stride
        self._shots: list[Shot] = []

    def record(self, frame: int) -> None:
        if (self._frames - 1 - frame) % self._stride == 0:
            self._shots.append(self._stage.shot())

    def _studio(self, pixel_count: int) -> "Studio":
        from treadle.pictures.studio import Studio

        return Studio(self._shots, pixel_count, self._stage.floor(), from_behind=self._stage.is_worn)


class Still(_Pictures):
    def __init__(self, world: World, frames: int) -> None:
        super().__init__(world, frames, frames, PNG_VERTICES)

    def write(self, path: Path) -> None:
        self._studio(PNG_PIXELS).draw(self._shots[-1]).save(path)


class Animation(_Pictures):
    def __init__(self, world: World, frames: int) -> None:
        # Browsers slow down a GIF of 60 pictures a second.
        super().__init__(world, frames, max(2, -(-frames // MOST_GIF_PICTURES)), GIF_VERTICES)

    def write(self, path: Path) -> None:
        from tqdm import tqdm

        from treadle.pictures.gif import write_gif

        shots = tqdm(self._shots, desc="drawing", unit="picture", leave=False, disable=None)
        pictures = map(self._studio(GIF_PIXELS).draw, shots)
        colours = palette(with_bodies=bool(self._shots[0].bodies))
        write_gif(path, pictures, len(self._shots), self._stride * FRAME_DT, colours)


class LastMesh:
    """The first cloth, or the bodies of a scene that has none."""

    def __init__(self, writer: Callable[[Path, MeshData], None], world: World, frames: int) -> None:
        self._writer, self._cloths, self._bodies = writer, world.cloths, world.bodies
        self.remark = _remark(self._cloths, 1) + _remark_on_first(self._cloths)
        if self._cloths and self._bodies:
            self.remark += " (the cloth, without the bodies)"

    def record(self, frame: int) -> None:
        """Does nothing: `write` reads the last frame from the world."""

    def write(self, path: Path) -> None:
        self._writer(path, _cloth_mesh(self._cloths[0]) if self._cloths else _bodies_mesh(self._bodies))


def _cloth_mesh(added: Added) -> MeshData:
    (cloth,) = members(added, 1)
    if has_render_mesh(cloth):
        drawn = cloth.fabric.render_mesh
        return MeshData(
            cloth.render_positions.astype(np.float64), drawn.triangles.astype(np.int64), drawn.uvs
        )
    fabric, positions = cloth.fabric, cloth.positions.astype(np.float64)
    return MeshData(positions, fabric.triangles.astype(np.int64), fabric.uvs, fabric.corner_uvs)


def _bodies_mesh(bodies: Bodies) -> MeshData:
    vertices, faces, count = [], [], 0
    for each in Props(bodies).posed():
        points, indices = np.unique(each.model.corners.reshape(-1, 3), axis=0, return_inverse=True)
        firsts = count + len(points) * np.arange(len(each.positions))
        vertices.append(each.placed(points).reshape(-1, 3))
        faces.append((firsts[:, None] + indices.reshape(-1)).reshape(-1, 3))
        count += len(vertices[-1])
    return MeshData(np.concatenate(vertices, dtype=np.float64), np.concatenate(faces))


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


class Baked:
    """Keeps every `stride`th frame, ending on the last, so that a long run fits."""

    def __init__(self, world: World, frames: int) -> None:
        if not world.cloths:
            raise ValueError(
                "a .gltf holds the motion of cloth, and this scene has none: use .npz for bodies"
            )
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


def _glb(world: World, frames: int) -> Recorder:
    return Baked(world, frames) if world.characters else LastMesh(write_glb, world, frames)


RECORDERS: dict[str, Callable[[World, int], Recorder]] = {
    ".gif": Animation,
    ".png": Still,
    ".obj": partial(LastMesh, write_obj),
    ".glb": _glb,
    ".gltf": Baked,
    ".npz": AllFrames,
}
