"""Compiled kernels on disk. A cache that is missing, corrupt or read-only costs time and nothing else."""

# ruff: noqa: PTH113, PTH118, PTH120 (with Path objects, the keys take a fifth of a world's start)

import contextlib
import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from treadle.kernels import SOURCE_ROOT

SHIPPED = SOURCE_ROOT / "compiled"  # in the package, so that it goes wherever a game takes that

_DIGEST_BYTES = hashlib.sha256().digest_size
_INCLUDE = re.compile(rb'#[ \t]*include\b[ \t]*(?:["<]([^">\n]+)[">])?')
_FOLDER_OPTION = re.compile(r"(?:-I|--include-path)[= ]*(.+)")
_HEADER_OPTION = re.compile(r"(?:-include|--pre-include)[= ]*(.+)")


def cache_key(
    version: tuple[int, int], source: bytes, path: Path, options: Sequence[str], root: Path
) -> str | None:
    """None if the result cannot be cached. Files under `root`, where includes resolve, may move with it."""
    headers = _read_headers(source, path, options, root)
    if headers is None:
        return None
    inside = os.path.join(root, "")
    digest = hashlib.sha256(repr((version, options)).encode())
    for name, text in {str(path): source, **headers}.items():
        digest.update(repr((name.removeprefix(inside).replace(os.sep, "/"), len(text))).encode() + text)
    return digest.hexdigest()


def read_image(key: str) -> bytes | None:
    for folder in (SHIPPED, cache_folder()):
        with contextlib.suppress(OSError):
            entry = (folder / f"{key}.bin").read_bytes()
            digest, image = entry[:_DIGEST_BYTES], entry[_DIGEST_BYTES:]
            if digest == _digest(key, image):
                return image
    return None


def write_image(key: str, image: bytes, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f"{os.urandom(8).hex()}.tmp"
    try:
        draft.write_bytes(_digest(key, image) + image)
        draft.replace(folder / f"{key}.bin")
    finally:
        draft.unlink(missing_ok=True)


def cache_folder() -> Path:
    folder = os.environ.get("TREADLE_CACHE_DIR")
    if not folder:
        import platformdirs

        folder = platformdirs.user_cache_dir("treadle", appauthor=False)
    return Path(folder, "kernels")


def _read_headers(source: bytes, path: Path, options: Sequence[str], root: Path) -> dict[str, bytes] | None:
    """Every file that an `#include` could mean, whatever `#if` decides. None if a macro names one."""
    folders = [str(root), *(match[1] for option in options if (match := _FOLDER_OPTION.fullmatch(option)))]
    forced = [match[1] for option in options if (match := _HEADER_OPTION.fullmatch(option))]
    source += "".join(f'\n#include "{name}"' for name in forced).encode()
    folders += [str(path.parent)] + [os.curdir] * bool(forced)

    headers: dict[str, bytes] = {}
    tried: set[str] = set()
    unread = [(str(path.parent), source)]
    while unread:
        beside, text = unread.pop()
        for name in _INCLUDE.findall(text):
            if not name:
                return None
            for header in (os.path.join(folder, os.fsdecode(name)) for folder in (beside, *folders)):
                if header not in tried and os.path.isfile(header):
                    # A header that includes its includer through ".." would otherwise get ever longer names.
                    real = os.path.realpath(header) if b".." in name else os.path.normpath(header)
                    if real not in headers:
                        headers[real] = Path(real).read_bytes()
                        unread.append((os.path.dirname(header), headers[real]))
                tried.add(header)
    return headers


def _digest(key: str, image: bytes) -> bytes:
    return hashlib.sha256(key.encode() + image).digest()
