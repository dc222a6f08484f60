"""What `--out` keeps of a run, for each kind of file."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from treadle.cli.staging import Added, Stage, members
from treadle.cloth.handles import ClothBatch
from treadle.files.export import write_glb, write_obj
from treadle.files.mesh_data import MeshData
from treadle.pictures.shot import Shot
from treadle.scenes import FRAME_DT

if TYPE_CHECKING:
    from treadle.pictures.studio import Studio

MOST_CLOTHS_DRAWN = 3
MOST_GIF_PICTURES = 300
GIF_PIXELS, PNG_PIXELS = 520 * 520, 1000 * 1000
GIF_VERTICES, PNG_VERTICES = 10_000, 100_000


def _remark(added: Added, shown: int) -> str:
    return f" ({shown} of {len(added):,} cloths)" if isinstance(added, ClothBatch) else ""


def _remark_on_first(cloths: Sequence[Added]) -> str:
    return f" (the first of {len(cloths)} fabrics)" if len(cloths) > 1 else ""


class Recorder(Protocol):
    remark: str

    def record(self, frame: int) -> None:
        """Called after each frame."""

    def write(self, path: Path) -> None: ...


class _Pictures:
    """Keeps every `stride`th frame, ending on the last, with no more vertices than a picture can show."""

    def __init__(self, cloths: Sequence[Added], frames: int, stride: int, most_vertices: int) -> None:
        self._stage = Stage(cloths, MOST_CLOTHS_DRAWN, most_vertices)
        self.remark = _remark(cloths[0], self._stage.copies)
        self._frames, self._stride = frames, stride
        self._shots: list[Shot] = []

    def record(self, frame: int) -> None:
        if (self._frames - 1 - frame) % self._stride == 0:
            self._shots.append(self._stage.shot())

    def _studio(self, pixel_count: int) -> "Studio":
        from treadle.pictures.studio import Studio

        return Studio(self._shots, pixel_count, self._stage.floor(), from_behind=self._stage.is_worn)


class Still(_Pictures):
    def __init__(self, cloths: Sequence[Added], frames: int) -> None:
        super().__init__(cloths, frames, frames, PNG_VERTICES)

    def write(self, path: Path) -> None:
        self._studio(PNG_PIXELS).draw(self._shots[-1]).save(path)


class Animation(_Pictures):
    def __init__(self, cloths: Sequence[Added], frames: int) -> None:
        # Browsers slow down a GIF of 60 pictures a second.
        super().__init__(cloths, frames, max(2, -(-frames // MOST_GIF_PICTURES)), GIF_VERTICES)

    def write(self, path: Path) -> None:
        from tqdm import tqdm

        from treadle.pictures.gif import write_gif

        shots = tqdm(self._shots, desc="drawing", unit="picture", leave=False, disable=None, file=sys.stderr)
        pictures = map(self._studio(GIF_PIXELS).draw, shots)
        write_gif(path, pictures, len(self._shots), self._stride * FRAME_DT)


class LastMesh:
    def __init__(
        self, writer: Callable[[Path, MeshData], None], cloths: Sequence[Added], frames: int
    ) -> None:
        self._writer = writer
        (self._cloth,) = members(cloths[0], 1)
        self.remark = _remark(cloths[0], 1) + _remark_on_first(cloths)

    def record(self, frame: int) -> None:
        """The last frame is read when it is written."""

    def write(self, path: Path) -> None:
        fabric, positions = self._cloth.fabric, self._cloth.positions.astype(np.float64)
        self._writer(
            path, MeshData(positions, fabric.triangles.astype(np.int64), fabric.uvs, fabric.corner_uvs)
        )


class AllFrames:
    """Spools to disk, since a crowd's frames soon outgrow memory."""

    def __init__(self, cloths: Sequence[Added], frames: int) -> None:
        self._added = cloths[0]
        self.remark = _remark_on_first(cloths)
        self._shape = (frames, *self._added.positions.shape)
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


RECORDERS: dict[str, Callable[[Sequence[Added], int], Recorder]] = {
    ".gif": Animation,
    ".png": Still,
    ".obj": partial(LastMesh, write_obj),
    ".glb": partial(LastMesh, write_glb),
    ".npz": AllFrames,
}
