"""Cubins on disk. A cache that is missing, corrupt or read-only costs time and nothing else."""

import contextlib
import hashlib
import os
from pathlib import Path

_DIGEST_BYTES = hashlib.sha256().digest_size


def read_cubin(key: str) -> bytes | None:
    try:
        entry = _path(key).read_bytes()
    except OSError:
        return None
    digest, cubin = entry[:_DIGEST_BYTES], entry[_DIGEST_BYTES:]
    return cubin if digest == _digest(key, cubin) else None


def write_cubin(key: str, cubin: bytes) -> None:
    path = _path(key)
    draft = path.with_suffix(f".{os.urandom(8).hex()}.tmp")
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(_digest(key, cubin) + cubin)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def _digest(key: str, cubin: bytes) -> bytes:
    return hashlib.sha256(key.encode() + cubin).digest()


def _path(key: str) -> Path:
    folder = os.environ.get("TREADLE_CACHE_DIR")
    if not folder:
        import platformdirs

        folder = platformdirs.user_cache_dir("treadle", appauthor=False)
    return Path(folder, "kernels", f"{key}.bin")
