"""Pictures, recordings and mesh files of any world, drawn with no display."""

__all__: list[str] = []
