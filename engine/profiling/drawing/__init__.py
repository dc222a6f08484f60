"""Pictures of a frame's graph."""

__all__: list[str] = []
