import contextlib
import gc
import sys
import threading
import time
import weakref
from collections import defaultdict

import networkx
import numpy as np
import pytest

from support.profiles import AWKWARD_NAMES, TimedSolver, add_game, step
from support.recordings import Clock
from treadle import TreadleError, World
from treadle.apps import scenes
from treadle.profiling.profile import Profile
from treadle.profiling.times import spikes, typical_position
from treadle.tasks import Frame, Pipeline, Scheduler, Task


@pytest.fixture(params=[0, 2], ids=["inline", "pooled"])
def pipeline(request):
    with Pipeline(Scheduler(request.param)) as pipeline:
        yield pipeline


def test_it_keeps_the_last_frames_between_its_start_and_its_end(pipeline):
    step(pipeline, 2)
    with Profile(pipeline, frames=3) as short, Profile(pipeline) as long:
        step(pipeline, 5)
    step(pipeline)
    assert short.times["index"].tolist() == [4, 5, 6]
    assert long.times["index"].tolist() == [2, 3, 4, 5, 6]
    assert repr(short) == "<Profile of 3 frames, stopped>"
    assert pipeline._watchers == ()


def test_a_frame_in_flight_at_either_end_is_left_out(pipeline):
    pipeline.add_solver(TimedSolver("cloth"))
    pipeline.simulate(0.01)
    profile = Profile(pipeline)
    step(pipeline)
    frame = pipeline.simulate(0.01)
    profile.stop()
    profile.stop()
    frame.wait()
    assert profile.times["index"].tolist() == [1]


def test_a_kept_graph_is_the_frames_own_with_spawns_failures_and_forgotten_spans(pipeline):
    def spawn(frame):
        for _ in range(frame.index):
            child = Task("child")
            child.set_continuation(pipeline.dispatcher.pre_launch)
            child.remove_reference()

    add_game(pipeline, failing_frames=[2])
    pipeline.add_task("parent", spawn, before="dispatcher.pre_launch")
    profile, graphs = Profile(pipeline), []
    for _ in range(4):
        with contextlib.suppress(TreadleError):
            step(pipeline)
        graphs.append(pipeline.frame_graph())
    assert graphs[2].nodes["sound"]["failed"] and graphs[2].nodes["cloth.kernel"]["device_time"]
    assert graphs[2].has_edge("parent", "child #2")
    for index, graph in enumerate(graphs):
        assert networkx.utils.graphs_equal(profile.graph(index), graph)


def test_a_stalled_frame_is_kept_and_saved(pipeline, tmp_path):
    held = Task("held")
    pipeline.add_task("hold", lambda frame: held.set_continuation(holder.continuation))
    holder = pipeline.add_task("holder", id, after="hold")
    profile = Profile(pipeline)
    with pytest.raises(TreadleError, match="never released"):
        step(pipeline)
    assert networkx.utils.graphs_equal(profile.graph(), pipeline.frame_graph())
    for name in ("a.html", "a.json"):
        profile.save(tmp_path / name)
        assert "never released" in (tmp_path / name).read_text(encoding="utf-8")


def test_a_worlds_frames_are_kept(device):
    with World(device) as world, world.profile() as profile:
        scenes.cape(world)
        for _ in range(6):
            world.step(1 / 60)
    assert profile.graph().graph["index"] >= 3
    assert "cloth.kernel" in profile.graph(0).critical_path
    assert all(profile.graph(index).nodes["cloth.kernel"]["device_time"] > 0 for index in range(6))


@pytest.mark.parametrize("workers", [0, 2])
def test_solvers_that_share_the_cpu_are_each_given_only_their_own_time(workers):
    with World("cpu", workers=workers) as world:
        scenes.cape(world)
        scenes.pile(world, 2)
        world.step(1 / 60)
        frame = world.simulate(1 / 60)
        frame.wait()
        graph = frame.graph()
    cloth, rigid = (hold[0] for hold, *_ in frame._passages)
    assert cloth._first <= cloth.ticket < rigid._first <= rigid.ticket
    assert all(graph.nodes[f"{name}.kernel"]["device_time"] > 0 for name in ("cloth", "rigid"))


def test_it_keeps_nothing_of_the_users_alive():
    class Player:
        def update(self, frame):
            raise KeyError(self)

    pipeline, player, solver = Pipeline(), Player(), TimedSolver("cloth")
    pipeline.add_task("update", player.update)
    pipeline.add_solver(solver)
    profile = Profile(pipeline)
    with pytest.raises(TreadleError):
        step(pipeline)
    references = [weakref.ref(each) for each in (pipeline, player, solver, solver.fence)]
    del pipeline, player, solver
    gc.collect()
    assert [reference() for reference in references] == [None] * 4
    assert profile.graph().nodes["update"]["failed"]
    profile.stop()


@pytest.fixture
def clock(monkeypatch):
    """Stands still until a test moves it, or until a fence is waited for."""

    clock = Clock()
    monkeypatch.setattr(time, "perf_counter", lambda: clock.now)
    monkeypatch.setattr(
        "support.profiles.TimedFence.synchronize", lambda fence: clock.advance(max(0, fence.end - clock.now))
    )
    with clock.installed():
        yield clock


def test_a_spike_is_the_engines_or_the_games(clock):
    pipeline, solver = Pipeline(), TimedSolver("cloth")
    pipeline.add_solver(solver)
    pipeline.add_task("upload", lambda frame: clock.advance(1e-3), after="cloth.end_frame")
    profile = Profile(pipeline)
    for index in range(12):
        solver.seconds = {3: 9e-3}.get(index, 2e-3)
        frame = pipeline.simulate(0.01)
        clock.advance({6: 40e-3, 9: 0}.get(index, 5e-3))
        frame.wait()
        clock.advance(0.1)
    times = profile.times
    np.testing.assert_allclose(1e3 * times["engine"][[0, 3, 6, 9]], [3, 10, 3, 3])
    np.testing.assert_allclose(1e3 * times["game"][[0, 3, 6, 9]], [3, 0, 38, 0])
    np.testing.assert_allclose(times["start"][1:], np.cumsum(times["total"] + 0.1)[:-1])
    assert times["index"][times["engine_spike"]].tolist() == [3]
    assert times["index"][times["game_spike"]].tolist() == [6]


def test_a_thread_that_waits_for_the_gil_does_not_lengthen_the_engines_time(clock, monkeypatch):
    monkeypatch.setattr("support.profiles.TimedFence.synchronize", lambda fence: clock.advance(5e-3))
    pipeline = Pipeline()
    pipeline.add_solver(TimedSolver("cloth", 1e-3))
    profile = Profile(pipeline)
    waiter = threading.Thread(target=pipeline.simulate(0.01).wait)
    waiter.start()
    waiter.join()
    assert profile.times[["engine", "game"]].item() == pytest.approx((1e-3, 4e-3))


def test_time_inside_simulate_is_never_the_games(clock):
    class SlowToWire(TimedSolver):
        def has_work(self):
            clock.advance(4e-3)
            return True

    pipeline = Pipeline()
    pipeline.add_solver(SlowToWire("cloth", 1e-3))
    profile = Profile(pipeline)
    step(pipeline)
    assert profile.times[["engine", "game"]].item() == pytest.approx((5e-3, 0))


def test_neither_a_lasting_rise_nor_a_tiny_one_is_a_spike():
    seconds = np.repeat([1e-4, 5e-3], 100)
    seconds[[20, 40, 150, 170]] = 4e-4, 1e-3, 8e-3, 11e-3
    assert np.flatnonzero(spikes(seconds)).tolist() == [40, 170]


@pytest.mark.parametrize("length", [31, 40, 400])
def test_a_slow_stretch_that_ends_is_a_spike_however_long(length):
    seconds = np.full(1000, 12e-3)
    seconds[300 : 300 + length] = 60e-3
    assert np.flatnonzero(spikes(seconds)).tolist() == list(range(300, 300 + length))


def test_neither_growth_nor_a_game_between_two_menus_is_a_spike():
    assert not spikes(np.linspace(1e-3, 50e-3, 1000)).any()
    assert not spikes(np.repeat([1e-4, 12e-3, 1e-4], [100, 800, 100])).any()


@pytest.mark.parametrize("with_task", [False, True], ids=["replayed", "wired"])
def test_a_step_has_no_game_time_wherever_its_thread_is_held_up(clock, monkeypatch, with_task):
    def late(method):
        return lambda *arguments: (clock.advance(5e-3), method(*arguments))[1]

    monkeypatch.setattr(Frame, "wait", late(Frame.wait))
    monkeypatch.setattr(Frame, "_pass_fence", late(Frame._pass_fence))
    with World("cpu") as world, world.profile() as profile:
        world.add_solver(TimedSolver("mine"))
        if with_task:
            world.add_task("upload", id, after="mine.end_frame")
        for _ in range(3):
            world.step(1 / 60)
    assert profile.times["game"].tolist() == [0, 0, 0]
    assert profile.times["engine"] == pytest.approx(10e-3)


def test_time_inside_wait_is_never_the_games(clock, monkeypatch):
    execute = Frame._execute
    monkeypatch.setattr(Frame, "_execute", lambda *arguments: (clock.advance(1e-3), execute(*arguments)))
    pipeline = Pipeline()
    pipeline.add_solver(TimedSolver("cloth", 0))
    profile = Profile(pipeline)
    frame = pipeline.simulate(0.01)
    clock.advance(7e-3)
    frame.wait()
    assert profile.times["game"].item() == pytest.approx(7e-3)


def test_the_typical_frame_is_the_median_of_the_later_half():
    assert typical_position(np.rec.fromarrays([[2, 2, 2, 9, 3, 1]], names="engine")) == 4


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda pipeline, _: Profile(None), TypeError, "pipeline must be"),
        (lambda pipeline, _: Profile(pipeline, frames=0), ValueError, "frames must be between"),
        (lambda pipeline, _: Profile(pipeline, frames=1.5), TypeError, "frames must be a whole"),
        (lambda pipeline, _: Profile(pipeline, nvtx="yes"), TypeError, "nvtx must be True or False"),
        (lambda pipeline, _: Profile(pipeline, scene=1), TypeError, "scene must be a string"),
        (lambda _, profile: profile.compare("a.profile"), TypeError, "after must be a Profile"),
        (lambda pipeline, profile: profile.compare(Profile(pipeline)), ValueError, "no frames to compare"),
        (lambda pipeline, _: Profile(pipeline).graph(), ValueError, "has no frames"),
        (lambda _, profile: profile.graph(0), ValueError, "index must be between 1 and 2, not 0"),
        (lambda _, profile: profile.graph("1"), TypeError, "index must be a whole"),
        (lambda _, profile: profile.save("a.svg"), ValueError, r"path must end in one of \.html, \.json"),
    ],
)
def test_a_bad_argument_is_named(call, error, message):
    pipeline = Pipeline()
    profile = Profile(pipeline, frames=2)
    step(pipeline, 3)
    with pytest.raises(error, match=message):
        call(pipeline, profile)


def test_nvtx_ranges_surround_each_task_and_frame(pipeline, monkeypatch):
    nvtx = pytest.importorskip("nvtx")
    stacks, frames, ended, seen = defaultdict(list), [], [], []
    monkeypatch.setattr(nvtx, "push_range", lambda name, domain: stacks[threading.get_ident()].append(name))
    monkeypatch.setattr(nvtx, "pop_range", lambda domain: ended.append(stacks[threading.get_ident()].pop()))
    monkeypatch.setattr(nvtx, "start_range", lambda name, domain: frames.append(name) or len(frames))
    monkeypatch.setattr(nvtx, "end_range", ended.append)
    add_game(pipeline)
    pipeline.add_task("look", lambda frame: seen.append((len(frames), *stacks[threading.get_ident()])))
    with Profile(pipeline, nvtx=True):
        step(pipeline)
        pipeline.simulate(0.01)
    step(pipeline)
    names = sorted(pipeline.frame_graph())
    first, second = ended[: len(ended) // 2], ended[len(ended) // 2 :]
    assert (sorted(first[:-1]), first[-1]) == (names, 1)
    assert (sorted(second[:-1]), second[-1]) == (names, 2)
    assert seen == [(1, "look"), (2, "look"), (2,)]


def test_nvidias_package_takes_the_ranges(pipeline):
    pytest.importorskip("nvtx")
    for name in [*AWKWARD_NAMES, "\0\udc80"]:
        pipeline.add_task(name, id)
    with Profile(pipeline, nvtx=True) as profile:
        step(pipeline, 2)
    assert len(profile.times) == 2


def test_a_missing_nvtx_says_how_to_get_it(pipeline, monkeypatch):
    monkeypatch.setitem(sys.modules, "nvtx", None)
    with pytest.raises(TreadleError, match="pip install nvtx"):
        Profile(pipeline, nvtx=True)
    assert pipeline._watchers == ()
