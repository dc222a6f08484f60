"""C++ sources: `physics/` serves both devices, `cuda/` is compiled on first use, `host/` with the package."""

from pathlib import Path

__all__: list[str] = []

SOURCE_ROOT = Path(__file__).parent
