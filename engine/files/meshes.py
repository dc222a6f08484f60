"""Reads a mesh file of any supported format."""

import os
from pathlib import Path

from treadle.base.errors import MeshError
from treadle.files.gltf import read_glb, read_gltf
from treadle.files.mesh_data import MeshData
from treadle.files.obj import read_obj
from treadle.files.ply import read_ply
from treadle.files.stl import read_stl

_READERS = {".obj": read_obj, ".ply": read_ply, ".stl": read_stl, ".gltf": read_gltf, ".glb": read_glb}


def read_mesh(path: str | os.PathLike[str], mesh: str | None = None) -> MeshData:
    """Read a file's triangles, or those of the mesh called `mesh`, without merging or reordering vertices.

    Whatever is wrong with the file is a MeshError that names it.
    """
    file = Path(path)
    try:
        return _read(file, mesh)
    except MeshError as error:
        raise MeshError(f"cannot read {file}: {error}") from None
    except OSError as error:
        raise MeshError(f"cannot read {file}: {error.strerror or error}") from None
    except (ValueError, LookupError, TypeError, AttributeError, AssertionError, NameError) as error:
        # trimesh has no error type of its own: a damaged file can raise any exception.
        kind = file.suffix[1:].upper()
        raise MeshError(f"cannot read {file}: it is damaged or is not {kind} ({error!r})") from error


def _read(file: Path, mesh: str | None) -> MeshData:
    if file.is_dir():
        raise MeshError("it is a folder, not a mesh file")
    size = file.stat().st_size
    reader = _READERS.get(file.suffix.lower())
    if reader is None:
        raise MeshError(f"a mesh file must end in one of {', '.join(_READERS)}")
    if size == 0:
        raise MeshError("it is empty")
    return reader(file, mesh)
