"""Profiling: frame graphs, frame times, the HTML report and the trace."""

__all__: list[str] = []
