"""Prints the figures that pytest-benchmark only saves, and keeps what it saves small and anonymous."""

import pytest

from harness import machine

pytest.register_assert_rewrite("harness.targets")

FIGURES = pytest.StashKey[dict]()


@pytest.fixture(autouse=True)
def collect_figures(request, benchmark):
    yield
    if benchmark.extra_info:
        request.config.stash.setdefault(FIGURES, {})[request.node.name] = dict(benchmark.extra_info)
    benchmark.extra_info["uses_gpu"] = request.node.get_closest_marker("gpu") is not None


def pytest_runtest_makereport(item, call):
    """A miss is saved. A benchmark that broke, and so lacks some of its figures, is not."""
    if call.when == "call" and call.excinfo and not call.excinfo.errisinstance(AssertionError):
        item.funcargs["benchmark"].has_error = True


def shown(value):
    if isinstance(value, dict):
        return f"({', '.join(f'{key} {shown(each)}' for key, each in value.items() if each is not None)})"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def pytest_terminal_summary(terminalreporter, config):
    for name, figures in config.stash.get(FIGURES, {}).items():
        terminalreporter.write_line(f"{name} {shown(figures)}")


def pytest_benchmark_update_machine_info(machine_info):
    description = machine.describe(machine_info)
    machine_info.clear()
    machine_info.update(description)


def pytest_benchmark_update_commit_info(commit_info):
    for name in set(commit_info) - {"id", "dirty"}:
        del commit_info[name]


def pytest_benchmark_update_json(config, output_json):
    if not config.getoption("benchmark_save_data"):
        for benchmark in output_json["benchmarks"]:
            benchmark["stats"].pop("data", None)
