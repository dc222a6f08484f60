"""Finds the headers that a source file may read, for the cache's key."""

import re
from collections.abc import Sequence
from pathlib import Path

_INCLUDE = re.compile(rb'#[ \t]*include\b[ \t]*(?:["<]([^">\n]+)[">])?')
_FOLDER_OPTION = re.compile(r"(?:-I|--include-path)[= ]*(.+)")
_HEADER_OPTION = re.compile(r"(?:-include|--pre-include)[= ]*(.+)")


def read_headers(source: bytes, path: Path, options: Sequence[str]) -> dict[Path, bytes] | None:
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
