"""Where a GPU's program puts its stamps. Kernels that only note their launches stand in for the driver."""

from types import SimpleNamespace

import numpy as np
import pytest

from treadle.device.interface import Team

pytest.importorskip("cuda.bindings", reason="the driver's bindings are not made for this platform")

INPUT = np.dtype(np.int32)


class NotedLaunch:
    def __init__(self, log, name, arguments):
        self._log, self._name, self._arguments = log, name, arguments

    def argument(self, place):
        return self._arguments[place]

    def __call__(self):
        self._log.append((self._name, *map(int, self._arguments)))


def test_a_timed_replay_stamps_each_stage_and_an_untimed_one_is_as_before(monkeypatch):
    from treadle.device.gpu.program import CudaProgram

    log = []

    def kernel(name):
        return SimpleNamespace(prepare=lambda stream, *arguments, **team: NotedLaunch(log, name, arguments))

    def graph_of(self, steps):
        return SimpleNamespace(launch=lambda stream: [launch() for _, launch in steps])

    def replayed(timer, number):
        queue.timer = timer
        log.clear()
        program.replay(np.int32(number).tobytes())
        return log.copy()

    monkeypatch.setattr(CudaProgram, "_graph_of", graph_of)
    timer = SimpleNamespace(
        kernels=SimpleNamespace(with_stamps={"fused": (kernel("timed fused"), "its stamp")}),
        stamp=lambda stage, own="stamp": NotedLaunch(log, own, [stage]),
        note_wait=NotedLaunch(log, "wait", []),
    )
    queue = SimpleNamespace(timer=None)
    program = CudaProgram({name: kernel(name) for name in ("a", "b", "fused")}, None, queue)
    for program.stage, name, arguments in (
        (2, "a", [INPUT]),
        (2, "b", []),
        (3, "fused", [INPUT]),
        (3, "b", []),
    ):
        program.launch(name, Team(), *arguments)
    program.finish_recording()
    for number in (7, 8):
        assert replayed(None, number) == [("a", number), ("b",), ("fused", number), ("b",)]
        assert replayed(timer, -number) == [
            ("wait",),
            *(("a", -number), ("b",), ("stamp", 2)),
            *(("timed fused", -number), ("its stamp", 3)),
            *(("b",), ("stamp", 3)),
        ]
