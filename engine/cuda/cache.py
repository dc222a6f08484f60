"""Compiled kernels on disk. A cache that is missing, corrupt or read-only costs time and nothing else."""

import contextlib
import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from treadle.kernels import SOURCE_ROOT

SHIPPED = SOURCE_ROOT / "compiled"  # in the package, so that it goes wherever a game takes that

_DIGEST_BYTES = hashlib.sha256().digest_size


def cache_key(version: tuple[int, int], options: Sequence[str], files: Mapping[str, bytes]) -> str:
    digest = hashlib.sha256(repr((version, options)).encode())
    for name, text in files.items():
        digest.update(repr((name, len(text))).encode() + text)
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


def _digest(key: str, image: bytes) -> bytes:
    return hashlib.sha256(key.encode() + image).digest()
