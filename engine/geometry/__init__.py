"""Shapes, meshes and fields, for any solver."""

__all__: list[str] = []
