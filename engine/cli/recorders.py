"""What `--out` keeps of a run, for each kind of file."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from treadle.cloth.handles import Cloth, ClothBatch
from treadle.files.export import write_glb, write_obj
from treadle.files.mesh_data import MeshData
from treadle.pictures.shot import Shot
from treadle.pictures.surfaces import simplified
from treadle.scenes import FRAME_DT

if TYPE_CHECKING:
    from treadle.pictures.studio import Studio

Added = Cloth | ClothBatch

MOST_CLOTHS_DRAWN = 3
MOST_GIF_PICTURES = 300
GIF_PIXELS, PNG_PIXELS = 520 * 520, 1000 * 1000
GIF_VERTICES, PNG_VERTICES = 10_000, 100_000


def members(added: Added, most: int) -> list[Cloth]:
    return (
        [added[index] for index in range(min(most, len(added)))] if isinstance(added, ClothBatch) else [added]
    )


def _remark(added: Added, shown: int) -> str:
    return f" ({shown} of {len(added):,} cloths)" if isinstance(added, ClothBatch) else ""


class Recorder(Protocol):
    remark: str

    def record(self, frame: int) -> None:
        """Called after each frame."""

    def write(self, path: Path) -> None: ...


class _Pictures:
    """Keeps every `stride`th frame, ending on the last, with no more vertices than a picture can show."""

    def __init__(self, added: Added, frames: int, stride: int, most_vertices: int) -> None:
        self._cloths = members(added, MOST_CLOTHS_DRAWN)
        self.remark = _remark(added, len(self._cloths))
        self._frames, self._stride = frames, stride
        # Particles rather than vertices, so that shading is smooth across welded seams.
        cooked = added.fabric._cooked
        triangles = cooked.particle_of_vertex[added.fabric.triangles].astype(np.int64)
        kept, self._triangles = simplified(cooked.rest[:, :3], triangles, most_vertices)
        self._vertices = cooked.vertex_of_particle[kept]
        self._shots: list[Shot] = []

    def record(self, frame: int) -> None:
        if (self._frames - 1 - frame) % self._stride == 0:
            positions = [cloth.positions[self._vertices] for cloth in self._cloths]
            capsules = [
                np.vstack([cloth.spheres[:, None].repeat(2, 1), cloth.capsules]) for cloth in self._cloths
            ]
            self._shots.append(Shot(np.stack(positions), np.stack(capsules)))

    def _studio(self, pixel_count: int) -> "Studio":
        from treadle.pictures.studio import Studio

        floors = [-float(offset) for _, up, _, offset in self._cloths[0].planes if up == 1]
        return Studio(self._shots, self._triangles, pixel_count, max(floors, default=None))


class Still(_Pictures):
    def __init__(self, added: Added, frames: int) -> None:
        super().__init__(added, frames, frames, PNG_VERTICES)

    def write(self, path: Path) -> None:
        self._studio(PNG_PIXELS).draw(self._shots[-1]).save(path)


class Animation(_Pictures):
    def __init__(self, added: Added, frames: int) -> None:
        # Browsers slow down a GIF of 60 pictures a second.
        super().__init__(added, frames, max(2, -(-frames // MOST_GIF_PICTURES)), GIF_VERTICES)

    def write(self, path: Path) -> None:
        from tqdm import tqdm

        from treadle.pictures.gif import write_gif

        shots = tqdm(self._shots, desc="drawing", unit="picture", leave=False, disable=None, file=sys.stderr)
        pictures = map(self._studio(GIF_PIXELS).draw, shots)
        write_gif(path, pictures, len(self._shots), self._stride * FRAME_DT)


class LastMesh:
    def __init__(self, writer: Callable[[Path, MeshData], None], added: Added, frames: int) -> None:
        self._writer = writer
        (self._cloth,) = members(added, 1)
        self.remark = _remark(added, 1)

    def record(self, frame: int) -> None:
        """The last frame is read when it is written."""

    def write(self, path: Path) -> None:
        fabric, positions = self._cloth.fabric, self._cloth.positions.astype(np.float64)
        self._writer(
            path, MeshData(positions, fabric.triangles.astype(np.int64), fabric.uvs, fabric.corner_uvs)
        )


class AllFrames:
    """Spools to disk, since a crowd's frames soon outgrow memory."""

    def __init__(self, added: Added, frames: int) -> None:
        self._added = added
        self.remark = ""
        self._shape = (frames, *added.positions.shape)
        self._spool = TemporaryFile()  # noqa: SIM115 (it outlives this call)

    def record(self, frame: int) -> None:
        self._spool.write(self._added.positions.data)

    def write(self, path: Path) -> None:
        fabric = self._added.fabric
        arrays: dict[str, Any] = {"triangles": fabric.triangles, "uvs": fabric.uvs, "dt": FRAME_DT}
        with self._spool:
            self._spool.flush()
            arrays["positions"] = np.memmap(self._spool, np.float32, "r", shape=self._shape)
            np.savez(path, **{name: array for name, array in arrays.items() if array is not None})


RECORDERS: dict[str, Callable[[Added, int], Recorder]] = {
    ".gif": Animation,
    ".png": Still,
    ".obj": partial(LastMesh, write_obj),
    ".glb": partial(LastMesh, write_glb),
    ".npz": AllFrames,
}
