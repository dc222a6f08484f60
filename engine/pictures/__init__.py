"""Pictures of cloth, of bodies and of the frame graph, drawn with no display."""

__all__: list[str] = []
