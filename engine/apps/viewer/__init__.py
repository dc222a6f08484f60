"""The window of `treadle view`. Its modules need the extra `view`."""

__all__: list[str] = []
