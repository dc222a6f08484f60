"""Seeing frames: their graphs, their times, a report and a trace."""

__all__: list[str] = []
