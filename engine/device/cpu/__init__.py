"""The CPU device: native threads that take work as a GPU stream does."""

__all__: list[str] = []
