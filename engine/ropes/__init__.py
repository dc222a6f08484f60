"""Ropes and hair."""

__all__: list[str] = []
