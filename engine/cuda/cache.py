"""Cubins on disk. A cache that is missing, corrupt or read-only costs time and nothing else."""

import contextlib
import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

_DIGEST_BYTES = hashlib.sha256().digest_size
_INCLUDE = re.compile(rb'#[ \t]*include\b[ \t]*(?:["<]([^">\n]+)[">])?')
_FOLDER_OPTION = re.compile(r"(?:-I|--include-path)[= ]*(.+)")
_HEADER_OPTION = re.compile(r"(?:-include|--pre-include)[= ]*(.+)")


def cache_key(version: tuple[int, int], source: bytes, path: Path, options: Sequence[str]) -> str | None:
    """None if the result cannot be cached."""
    headers = _read_headers(source, path, options)
    if headers is None:
        return None
    return hashlib.sha256(repr((version, options, path, source, headers)).encode()).hexdigest()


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


def _read_headers(source: bytes, path: Path, options: Sequence[str]) -> dict[Path, bytes] | None:
    """Every file that an `#include` could mean, whatever `#if` decides. None if a macro names one."""
    folders = [Path(match[1]) for option in options if (match := _FOLDER_OPTION.fullmatch(option))]
    forced = [match[1] for option in options if (match := _HEADER_OPTION.fullmatch(option))]
    source += "".join(f'\n#include "{name}"' for name in forced).encode()
    if forced:
        folders.append(Path())

    headers: dict[Path, bytes] = {}
    tried: set[Path] = set()
    unread = [(path.parent, source)]
    while unread:
        beside, text = unread.pop()
        for name in _INCLUDE.findall(text):
            if not name:
                return None
            for folder in (beside, *folders):
                candidate = folder / name.decode(errors="surrogateescape")
                if candidate in tried:
                    continue
                tried.add(candidate)
                if candidate.is_file() and (header := candidate.resolve()) not in headers:
                    headers[header] = header.read_bytes()
                    unread.append((candidate.parent, headers[header]))
    return headers


def _digest(key: str, cubin: bytes) -> bytes:
    return hashlib.sha256(key.encode() + cubin).digest()


def _path(key: str) -> Path:
    folder = os.environ.get("TREADLE_CACHE_DIR")
    if not folder:
        import platformdirs

        folder = platformdirs.user_cache_dir("treadle", appauthor=False)
    return Path(folder, "kernels", f"{key}.bin")
