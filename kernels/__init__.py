"""C++ sources. Headers serve both devices; `cpu/` is compiled with the package, and `cuda/` on first use."""

from pathlib import Path

__all__: list[str] = []

SOURCE_ROOT = Path(__file__).parent
