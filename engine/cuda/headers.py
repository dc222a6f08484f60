"""The files that a source includes."""

# ruff: noqa: PTH113, PTH118, PTH120 (every world's start reads all our headers, and Path is slow)

import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

_INCLUDE = re.compile(rb'#[ \t]*include\b[ \t]*(?:["<]([^">\n]+)[">])?')
_FOLDER_OPTION = re.compile(r"(?:-I|--include-path)[= ]*(.+)")
_HEADER_OPTION = re.compile(r"(?:-include|--pre-include)[= ]*(.+)")


class Header(NamedTuple):
    path: str
    text: bytes
    includes: list[bytes]


class Headers:
    """Looks for each file once, and reads it once, however many sources include it."""

    def __init__(self) -> None:
        self._is_folder, self._read, self.find = cache(os.path.isdir), cache(_read), cache(self._find)

    def _find(self, folder: str, name: bytes) -> Header | None:
        path = os.path.join(folder, os.fsdecode(name))
        if not (self._is_folder(os.path.dirname(path)) and os.path.isfile(path)):
            return None
        # A header that includes its includer through ".." would otherwise get ever longer names.
        return self._read(os.path.realpath(path) if b".." in name else os.path.normpath(path))


def _read(path: str) -> Header:
    text = Path(path).read_bytes()
    return Header(path, text, _INCLUDE.findall(text))


def read_headers(
    source: bytes, path: Path, options: Sequence[str], root: Path, known: Headers | None = None
) -> dict[str, bytes] | None:
    """Every file that an `#include` could mean, whatever `#if` decides. None if a macro names one.

    Those under `root` have their names from there, which stay the same wherever the package is installed.
    """
    folders = [str(root), *(match[1] for option in options if (match := _FOLDER_OPTION.fullmatch(option)))]
    forced = [match[1] for option in options if (match := _HEADER_OPTION.fullmatch(option))]
    source += "".join(f'\n#include "{name}"' for name in forced).encode()
    folders += [str(path.parent)] + [os.curdir] * bool(forced)

    headers: dict[str, bytes] = {}
    find = (known or Headers()).find
    unread = [(str(path.parent), _INCLUDE.findall(source))]
    while unread:
        beside, names = unread.pop()
        for name in names:
            if not name:
                return None
            for folder in (beside, *folders):
                if (header := find(folder, name)) and header.path not in headers:
                    headers[header.path] = header.text
                    unread.append((os.path.dirname(header.path) or os.curdir, header.includes))
    return {name_from(root, name): text for name, text in headers.items()}


def name_from(root: Path, path: str) -> str:
    """As it is, if it lies elsewhere."""
    return path.removeprefix(os.path.join(root, "")).replace(os.sep, "/")
