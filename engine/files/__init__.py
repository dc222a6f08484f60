"""Reading and writing mesh files."""

__all__: list[str] = []
