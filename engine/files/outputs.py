"""Checks output paths before any work is done, and replaces files atomically."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path


def check_output(name: str, path: Path, suffixes: Collection[str]) -> None:
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"{name} must end in one of {', '.join(suffixes)}, not {path.name!r}")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: the folder {path.parent} does not exist")
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    if not os.access(path.parent, os.W_OK):
        raise ValueError(f"cannot write {path}: the folder is read-only")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary path with the same suffix in lower case. On success, that file replaces `path`."""
    # Not from `tempfile`: on Windows, a file that was made in its folder stays private to this user.
    folder = path.with_name(f".treadle-{os.urandom(8).hex()}")
    folder.mkdir()
    try:
        draft = folder / f"draft{path.suffix.lower()}"
        yield draft
        draft.replace(path)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
