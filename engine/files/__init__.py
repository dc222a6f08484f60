"""Reads and writes mesh files, and the container of saved worlds and fabrics."""

__all__: list[str] = []
