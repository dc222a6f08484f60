"""Prints what the benchmarks record beside their times, which pytest-benchmark only saves."""

import pytest

FIGURES = pytest.StashKey[dict]()


@pytest.fixture(autouse=True)
def collect_figures(request, benchmark):
    yield
    if benchmark.extra_info:
        request.config.stash.setdefault(FIGURES, {})[request.node.name] = benchmark.extra_info


def pytest_terminal_summary(terminalreporter, config):
    for name, figures in config.stash.get(FIGURES, {}).items():
        shown = (
            f"{key} {value:.4g}" if isinstance(value, float) else f"{key} {value}"
            for key, value in figures.items()
        )
        terminalreporter.write_line(f"{name}: {', '.join(shown)}")
