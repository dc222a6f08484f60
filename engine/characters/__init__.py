"""Rigs, their clips, and the dressing of characters. The public classes are exported by `treadle`."""

__all__: list[str] = []
