"""Cloths that can be torn and cut."""

__all__: list[str] = []
