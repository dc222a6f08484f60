"""Reads a mesh file of any supported format."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from treadle.base.errors import MeshError
from treadle.files.gltf import read_gltf
from treadle.files.mesh_data import MeshData
from treadle.files.obj import read_obj
from treadle.files.ply import read_ply
from treadle.files.stl import read_stl

_READERS = {".obj": read_obj, ".ply": read_ply, ".stl": read_stl, ".gltf": read_gltf, ".glb": read_gltf}


def read_mesh(path: str | os.PathLike[str], mesh: str | None = None) -> MeshData:
    """Read a file's triangles, or those of the mesh called `mesh`, without merging or reordering vertices.

    Whatever is wrong with the file is a MeshError that names it.
    """
    with reading(file := Path(path), "mesh", _READERS):
        return _READERS[file.suffix.lower()](file, mesh)


@contextmanager
def reading(file: Path, kind: str, suffixes: Collection[str]) -> Iterator[None]:
    """Checks that there is such a file. Whatever is wrong with it becomes a MeshError that names it."""
    try:
        if file.is_dir():
            raise MeshError(f"it is a folder, not a {kind} file")
        size = file.stat().st_size
        if file.suffix.lower() not in suffixes:
            raise MeshError(f"a {kind} file must end in one of {', '.join(suffixes)}")
        if size == 0:
            raise MeshError("it is empty")
        yield
    except MeshError as error:
        raise MeshError(f"cannot read {file}: {error}") from None
    except OSError as error:
        raise MeshError(f"cannot read {file}: {error.strerror or error}") from None
    except (ValueError, LookupError, TypeError, AttributeError, AssertionError, NameError) as error:
        # A damaged file can break a reader in ways that it does not check for.
        name = file.suffix[1:].upper()
        raise MeshError(f"cannot read {file}: it is damaged or is not {name} ({error!r})") from error
