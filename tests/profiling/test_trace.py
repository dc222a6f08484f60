"""The trace is held to the rules by which viewers nest slices and bind arrows to them."""

import json
from collections import defaultdict
from itertools import pairwise

import pytest

from support.profiles import AWKWARD_NAMES, TimedSolver, add_game, step
from support.recordings import record_game
from support.trace_processor import TraceProcessor
from treadle import World
from treadle.apps import scenes
from treadle.profiling.profile import Profile
from treadle.tasks import Pipeline, Scheduler, Task


class Trace:
    def __init__(self, profile, folder):
        profile.save(folder / "trace.json")
        events = defaultdict(list)
        for event in json.loads((folder / "trace.json").read_text(encoding="utf-8"))["traceEvents"]:
            events[event["ph"]].append(event)
        assert set(events) <= set("MXsfC")
        self.counters = events["C"]
        self.tracks = {
            each["tid"]: each["args"]["name"] for each in events["M"] if each["name"] == "thread_name"
        }
        self.slices = sorted(events["X"], key=lambda each: (each["tid"], each["ts"]))
        assert all(each["ts"] >= 0 and each["dur"] > 0 and each["tid"] in self.tracks for each in self.slices)
        for one, other in pairwise(self.slices):
            assert one["tid"] != other["tid"] or one["ts"] + one["dur"] < other["ts"]
        ends = {end["id"]: end for end in events["f"]}
        assert len(ends) == len(events["f"]) and sorted(start["id"] for start in events["s"]) == sorted(ends)
        self.arrows = [self.bind(start, ends[start["id"]]) for start in events["s"]]

    def bind(self, start, end):
        assert (start["name"], start["cat"], end["bp"]) == (end["name"], end["cat"], "e")
        assert start["ts"] < end["ts"]
        return self.around(start), self.around(end)

    def around(self, event):
        (found,) = [
            each
            for each in self.slices
            if each["tid"] == event["tid"] and each["ts"] < event["ts"] < each["ts"] + each["dur"]
        ]
        return found

    def pairs(self, *categories):
        return sorted((a["name"], b["name"]) for a, b in self.arrows if (a["cat"], b["cat"]) == categories)

    def tracks_of(self, name, category):
        return {
            self.tracks[each["tid"]]
            for each in self.slices
            if (each["name"], each["cat"]) == (name, category)
        }


@pytest.mark.parametrize("workers", [0, 2])
def test_every_task_has_a_slice_on_its_thread_and_every_edge_an_arrow(workers, tmp_path):
    def spawn(frame):
        child = Task("child")
        child.set_continuation(pipeline.dispatcher.pre_launch)
        child.remove_reference()

    with Pipeline(Scheduler(workers)) as pipeline, Profile(pipeline) as profile:
        add_game(pipeline)
        for name in AWKWARD_NAMES:
            pipeline.add_task(name, id)
        pipeline.add_task("parent", spawn, before="dispatcher.pre_launch")
        step(pipeline, 3)
    trace, graphs = Trace(profile, tmp_path), [profile.graph(index) for index in range(3)]
    for name in graphs[0]:
        assert trace.tracks_of(name, "host") == {graph.nodes[name]["thread_name"] for graph in graphs}
    assert trace.pairs("host", "host") == sorted(edge for graph in graphs for edge in graph.edges)
    assert trace.tracks_of("rigid.kernel", "device") == {"rigid stream"}
    assert trace.tracks_of("frame 2", "frame") == {"frames"}
    assert trace.pairs("host", "device").count(("cloth.kernel", "cloth.kernel")) == 3
    assert set(trace.pairs("device", "host")) == {
        (f"{solver}.kernel", "dispatcher.post_launch") for solver in ("cloth", "rigid")
    }


def test_work_that_overlaps_on_one_stream_keeps_its_length(tmp_path):
    with Pipeline() as pipeline, Profile(pipeline) as profile:
        for name in ("cloth", "rigid"):
            pipeline.add_solver(TimedSolver(name, 0.1, lane="cpu"))
        step(pipeline)
    trace = Trace(profile, tmp_path)
    assert [each["dur"] for each in trace.slices if each["cat"] == "device"] == pytest.approx([1e5, 1e5])
    assert {"cpu", "cpu (2)"} <= set(trace.tracks.values())


def test_the_critical_paths_tasks_are_numbered_in_order(tmp_path):
    with Pipeline() as pipeline, Profile(pipeline) as profile:
        for name in ("first", "second"):
            pipeline.add_task(name, id)
        step(pipeline)
    details = {each["name"]: each["args"] for each in Trace(profile, tmp_path).slices}
    assert [details[name] for name in ("first", "second", "frame.done")] == [
        {"critical": True, "critical_step": 1},
        {"critical": True, "critical_step": 2},
        {"critical": True},
    ]


def test_a_worlds_trace_is_well_formed(device, tmp_path):
    with World(device) as world, world.profile() as profile:
        scenes.cape(world)
        for _ in range(20):
            world.step(1 / 60)
    assert (
        Trace(profile, tmp_path).pairs("host", "host").count(("cloth.kernel", "dispatcher.post_launch")) == 20
    )


def test_stages_and_counts_are_counters_that_change_as_a_frame_starts(tmp_path):
    trace = Trace(record_game(4, crowded=[2]), tmp_path)
    starts = [each["ts"] for each in trace.slices if each["cat"] == "frame"]
    for name, key, values in [
        ("count", "pairs", [4000, 52000, 4000]),
        ("stage (us)", "contact", [4e3, 52e3, 4e3]),
    ]:
        events = [
            each for each in trace.counters if each["name"] == f"cloth.kernel {name}" and key in each["args"]
        ]
        assert [(starts.index(each["ts"]), each["args"][key]) for each in events] == list(
            zip([0, 2, 3], values, strict=True)
        )


def world_with_stages():
    with World("cpu", scheduler=Scheduler(2)) as world, world.profile(stages=True) as profile:
        scenes.cape(world)
        scenes.pile(world, 3)
        for name in AWKWARD_NAMES:
            world.add_task(name, id)
        for _ in range(20):
            world.step(1 / 60)
    return profile


@pytest.mark.parametrize("record", [world_with_stages, lambda: record_game(20, crowded=[2], failing=[3])])
def test_perfettos_trace_processor_takes_every_slice_arrow_and_counter(browser, record, tmp_path):
    trace = Trace(record(), tmp_path)
    processor = TraceProcessor(browser, (tmp_path / "trace.json").read_bytes())
    assert processor.rows("name, value", "stats where severity != 'info' and value > 0") == []
    names = [name for (name,) in processor.rows("name", "slice")], [each["name"] for each in trace.slices]
    read, written = (sorted("" if "\\" in name else name for name in each) for each in names)
    assert read == written  # but for backslashes, which it does not always unescape
    assert len(processor.rows("id", "flow")) == len(trace.arrows)
    counters = processor.rows("name, value", "counter join counter_track on track_id = counter_track.id")
    written = [
        [f"{each['name']} {key}", value] for each in trace.counters for key, value in each["args"].items()
    ]
    assert written and sorted(counters) == sorted(written)


def test_an_empty_profile_has_no_slices(tmp_path):
    assert Trace(Profile(Pipeline()), tmp_path).slices == []
