"""Reads saved runs."""

import json
from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    figures: dict
    machine: dict

    def __getitem__(self, name):
        return self.figures[name]

    def get(self, name):
        return self.figures.get(name)

    @property
    def on_h100(self):
        return self["uses_gpu"] and "H100" in self.machine["gpu"]

    @property
    def is_beside_peers(self):
        """They ran on an H100, and an H200 is the same chip."""
        return self.on_h100 or (self["uses_gpu"] and "H200" in self.machine["gpu"])

    @property
    def hardware(self):
        machine = self.machine
        host = f"{machine['cpu']}, {machine['threads']} threads, Python {machine['python_version']}"
        if self["uses_gpu"]:
            driver = f", driver {machine['driver']}" if machine["driver"] else ""
            return f"GPU: {machine['gpu']}{driver}; its host: {host}."
        return f"CPU: {host}, {machine['kernels']} kernels."


def read_runs(paths):
    """The results by benchmark name. A later file's take the place of an earlier one's."""
    results = {}
    for path in paths:
        try:
            run = json.loads(path.read_text(encoding="utf-8"))
            for benchmark in run["benchmarks"]:
                figures = {"median_ms": 1e3 * benchmark["stats"]["median"], **benchmark["extra_info"]}
                figures["uses_gpu"] = bool(figures["uses_gpu"])
                results[benchmark["name"]] = Result(figures, run["machine_info"])
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{path} is not a saved run of these benchmarks: {error!r}") from error
    return results
