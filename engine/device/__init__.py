"""The interface that solvers run on, and its two implementations."""

__all__: list[str] = []
