"""Where PyInstaller finds the hook for Treadle."""

from pathlib import Path

__all__: list[str] = []


def hook_folders() -> list[str]:
    return [str(Path(__file__).parent)]
