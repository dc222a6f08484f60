"""Rigs from glTF files."""

__all__: list[str] = []
