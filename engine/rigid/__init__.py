"""The rigid-body solver."""

__all__: list[str] = []
