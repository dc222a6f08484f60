"""Programs on top of the engine: the command line, the viewer, pictures and scenes."""

__all__: list[str] = []
