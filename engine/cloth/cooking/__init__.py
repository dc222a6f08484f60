"""Turns a mesh into particles, coloured constraints and tethers."""

__all__: list[str] = []
