"""Writes every generated file. Run it with `make generate`."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

# Modules of this folder. Each has `outputs()`, which maps absolute paths to their text.
GENERATORS = ["settings", "layouts", "reference"]


def stale_files() -> Iterator[tuple[Path, str]]:
    """Yields each file whose text should change, with its new text.

    A generator is imported only after the files of those before it are yielded, since it may read them.
    """
    for name in GENERATORS:
        for path, text in import_module(name).outputs().items():
            if not path.exists() or path.read_text(encoding="utf-8") != text:
                yield path, text


if __name__ == "__main__":
    for path, text in stale_files():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        print(f"wrote {path}")
