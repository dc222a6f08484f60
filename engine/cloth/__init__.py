"""The cloth solver. Its public classes are exported by `treadle`."""

__all__: list[str] = []
