"""Cloth in saved files. A change to what these modules write needs a new version in files/archive.py."""

__all__: list[str] = []
