"""The container of saved files: a ZIP of one JSON manifest and the .npy arrays that it names."""

import json
import math
import os
import zipfile
import zlib
from collections.abc import Callable, Mapping
from io import BytesIO
from pathlib import Path
from tokenize import TokenError
from types import MappingProxyType
from typing import IO, Any, TypeVar

import numpy as np
from numpy.lib import format as npy
from numpy.typing import DTypeLike

from treadle.base.checks import check_range
from treadle.base.errors import FormatError
from treadle.base.hints import Array
from treadle.files.outputs import check_output, replacing

VERSION = 7
# Each member takes long to read. So once there are many, small arrays that are equal share one.
MANY_MEMBERS, MOST_SHARED_BYTES = 512, 256
MANIFEST = "treadle.json"
ARRAY_KEY = "$array"
MAX_INFLATION = 64 << 20  # bytes. Treadle does not compress its files, but a ZIP tool may have

Tree = Mapping[str, Any]  # JSON's values, and arrays
Shape = tuple[int | None, ...]  # None stands for any length
Parsed = TypeVar("Parsed")

# What reading raises when bytes are missing or wrong, or a manifest lacks what its version has.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, OverflowError)
_NONSENSE = (ValueError, TypeError, LookupError, AttributeError, TokenError)


def write_archive(path: str | os.PathLike[str], kind: str, content: Tree) -> None:
    """Writes atomically: `path` holds either what it did before or the whole new file."""
    target = Path(path).resolve()
    check_output("path", target, [target.suffix.lower()])
    with replacing(target) as draft, draft.open("wb") as file:
        _write(file, kind, content)
        file.flush()
        os.fsync(file.fileno())


def archive_bytes(kind: str, content: Tree) -> bytes:
    file = BytesIO()
    _write(file, kind, content)
    return file.getvalue()


def _write(file: IO[bytes], kind: str, content: Tree) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        names: dict[object, str] = {}

        def store(array: Array) -> dict[str, str]:
            name = f"{len(archive.filelist)}.npy"
            may_share = len(archive.filelist) >= MANY_MEMBERS and array.nbytes <= MOST_SHARED_BYTES
            kept = names.setdefault((array.dtype, array.shape, array.tobytes()), name) if may_share else name
            if kept == name:
                with archive.open(name, "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
            return {ARRAY_KEY: kept}

        manifest = {"format": f"treadle {kind}", "version": VERSION, "content": content}
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest, default=store))


def read_archive(
    source: str | os.PathLike[str] | bytes, kind: str, parse: Callable[[Tree], Parsed]
) -> Parsed:
    """`parse` raises ValueError for content that cannot be right."""
    label = f"the pickled {kind}" if isinstance(source, bytes) else os.fspath(source)
    with BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
        if file.read(2) != b"PK":
            raise FormatError(f"{label} is {'not a Treadle file' if file.tell() else 'empty'}")
        try:
            size = file.seek(0, os.SEEK_END)
            with zipfile.ZipFile(file) as archive:
                return parse(_content(_Members(archive, size), label, kind))
        except FormatError:
            raise
        except _DAMAGE as error:
            raise FormatError(f"{label} is truncated or damaged: {error}") from error
        except _NONSENSE as error:
            problem = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise FormatError(f"{label} is damaged: {problem}") from error


class _Members:
    """Reads a ZIP's members. All reads together take at most the file's size plus MAX_INFLATION."""

    def __init__(self, archive: zipfile.ZipFile, file_bytes: int) -> None:
        self.archive = archive
        self._bytes_left = file_bytes + MAX_INFLATION
        self._total_bytes = min(sum(member.file_size for member in archive.filelist), self._bytes_left)
        self._small: dict[str, Array] = {}

    def read(self, name: str) -> bytes:
        member = self.archive.getinfo(name)
        # zipfile puts no limit on the output of the other methods.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name} is compressed by a method other than deflate")
        self._bytes_left -= member.file_size
        if self._bytes_left < 0:
            raise ValueError(f"its contents are over {MAX_INFLATION >> 20} MiB larger than the file")
        with self.archive.open(member) as file:
            return file.read(member.file_size)

    def read_array(self, name: str) -> Array:
        if name not in self._small:
            if (array := self._parse_array(name)).nbytes > MOST_SHARED_BYTES:
                return array
            self._small[name] = array
        return self._small[name].copy()

    def _parse_array(self, name: str) -> Array:
        """Checks the checksum and the shape first, since NumPy allocates whatever a header claims."""
        data = self.read(name)
        file = BytesIO(data)
        is_version_1 = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0)(file)
        has_its_bytes = dtype.hasobject or math.prod(shape) * dtype.itemsize == len(data) - file.tell()
        # An empty array has no bytes to limit its other axes, and parsers allocate by their lengths.
        if not has_its_bytes or not all(0 <= length <= self._total_bytes for length in shape):
            raise ValueError(f"{name} claims the shape {shape}, but has {len(data):,} bytes")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)


def _content(members: _Members, label: str, kind: str) -> Tree:
    if MANIFEST not in members.archive.namelist():
        raise FormatError(f"{label} is not a Treadle file")
    text = members.read(MANIFEST)
    heading = json.loads(text)
    if heading["format"] != f"treadle {kind}":
        raise FormatError(f"{label} holds a {heading['format'].removeprefix('treadle ')}, not a {kind}")
    if (version := heading["version"]) > VERSION:
        problem = f"has format version {version}, and this Treadle reads up to {VERSION}"
        raise FormatError(f"{label} {problem}: upgrade it")

    def load(node: dict[str, Any]) -> Any:
        return members.read_array(node[ARRAY_KEY]) if isinstance(node.get(ARRAY_KEY), str) else node

    content: Tree = json.loads(text, object_hook=load)["content"]
    return content


def fields_tree(array: Array, name: str = "") -> dict[str, Array]:
    """Views of an array of structs, field by field, so that a file does not depend on their layout."""
    if array.dtype.names is None:
        return {name: array}
    prefix = name + "." * bool(name)
    leaves: dict[str, Array] = {}
    for field in array.dtype.names:
        leaves |= fields_tree(array[field], prefix + field)
    return leaves


def read_fields(tree: Tree, dtype: np.dtype[Any], defaults: Tree = MappingProxyType({})) -> Array:
    """A field that an older file lacks takes its value from `defaults`."""
    array = np.zeros(len(next(iter(tree.values()))), dtype)
    for name, leaf in fields_tree(array).items():
        is_newer = name not in tree and name in defaults
        leaf[...] = defaults[name] if is_newer else saved_array(tree, name, leaf.dtype, leaf.shape)
    return array


def saved_array(
    tree: Tree, name: str, dtype: DTypeLike, shape: Shape, within: tuple[float, float] | None = None
) -> Array:
    """Kernels trust their input, so a file's must be checked."""
    array = tree[name]
    if not isinstance(array, np.ndarray) or not np.can_cast(array.dtype, dtype, "equiv"):
        raise ValueError(f"{name} is not an array of {np.dtype(dtype)}")
    lengths = zip(shape, array.shape, strict=True)
    if array.ndim != len(shape) or any(want not in (None, got) for want, got in lengths):
        raise ValueError(f"{name} has the shape {array.shape}")
    if within is not None:
        check_range(name, array, *within)
    return np.asarray(array, dtype, order="C")


def check_stored(name: str, array: Array, low: float, high: float) -> None:
    """The bounds are rounded as the values were when they were stored."""
    check_range(name, array, *np.array([low, high], array.dtype).tolist())
