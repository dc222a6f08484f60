import html
import itertools
import os
import re
import subprocess
import sys
from random import Random
from xml.etree import ElementTree

import networkx
import numpy as np
import pytest
from matplotlib.bezier import BezierSegment
from PIL import Image

from support.profiles import AWKWARD_NAMES, add_game, step
from treadle import FrameGraph
from treadle.profiling.drawing.layout import lay_out
from treadle.profiling.drawing.style import CRITICAL
from treadle.profiling.paths import GRAPH_SUFFIXES
from treadle.tasks import Pipeline, Solver

DOT_STEP = r"task(\d+) \[label=[^\]]*xlabel=(\d+)"


def frame_graph(*names):
    pipeline = Pipeline()
    pipeline.add_solver(Solver("cloth"))
    for name in names:
        pipeline.add_task(name, id, after="cloth.kernel")
    pipeline.simulate(0.01).wait()
    return pipeline.frame_graph()


@pytest.fixture(scope="module")
def game():
    pipeline = Pipeline()
    add_game(pipeline)
    step(pipeline)
    return pipeline.frame_graph()


def critical_tasks(graph):
    return [name for name in graph.graph["critical_path"] if graph.nodes[name]["kind"] != "gate"]


def critical_edges(graph):
    return set(itertools.pairwise(graph.graph["critical_path"])) & set(graph.edges)


def inside(box, x, y, margin=0.01):
    return (
        box.x + margin < x < box.x + box.width - margin and box.y + margin < y < box.y + box.height - margin
    )


def points_along(curve):
    for first in range(0, len(curve) - 1, 3):
        yield from BezierSegment(curve[first : first + 4])(np.linspace(0, 1, 40))


def random_graph(seed):
    random = Random(seed)
    graph = networkx.DiGraph()
    for number in range(14):
        kind = random.choice(["task"] * 4 + ["gate"])
        graph.add_node(f"task{number}", kind=kind, solver=random.choice(["cloth", "rigid", None]))
    graph.add_edges_from([pair for pair in itertools.combinations(graph, 2) if random.random() < 0.2])
    return graph


def texts(path):
    """Each text of an SVG file, with its distance from the left."""
    elements = ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")
    return {element.text: float(element.get("x")) for element in elements}


def test_tasks_run_from_left_to_right(tmp_path):
    graph = frame_graph()
    FrameGraph(graph).save(tmp_path / "frame.svg")
    left = texts(tmp_path / "frame.svg")
    assert all(left[source] < left[target] for source, target in graph.edges)


def test_names_stay_text(tmp_path):
    FrameGraph(frame_graph(*AWKWARD_NAMES, "two\nlines\0", " ")).save(tmp_path / "frame.svg")
    assert {*AWKWARD_NAMES, "two\\nlines\\x00"} <= set(texts(tmp_path / "frame.svg"))


def test_dot_has_the_edges_distinct_gates_and_names_as_text(tmp_path):
    graph = frame_graph(*AWKWARD_NAMES)
    FrameGraph(graph).save(tmp_path / "frame.dot")
    text = (tmp_path / "frame.dot").read_text(encoding="utf-8")
    labels = re.findall(r'^\ttask\d+ \[label="((?:[^"\\]|\\.)*)"', text, re.MULTILINE)
    names = [html.unescape(re.sub(r"\\(.)", r"\1", label)).split("\n")[0] for label in labels]
    assert names == list(graph)
    edges = re.findall(r"task(\d+) -> task(\d+)", text)
    assert {(names[int(source)], names[int(target)]) for source, target in edges} == set(graph.edges)
    assert text.count("style=filled") == 3


def test_dot_has_a_cluster_for_each_lane_and_a_bold_critical_path(game, tmp_path):
    FrameGraph(game).save(tmp_path / "frame.dot")
    text, names = (tmp_path / "frame.dot").read_text(encoding="utf-8"), list(game)
    clusters = re.findall(r"subgraph cluster_\d+ \{.*?label=(\w+)(.*?)\}", text, re.DOTALL)
    members = {
        title: {names[int(number)] for number in re.findall(r"task(\d+)", body)} for title, body in clusters
    }
    assert members["rigid"] == {"rigid.begin_frame", "rigid.kernel", "rigid.end_frame"}
    assert members["tasks"] == {"input", "animate", "steer", "cull", "sound", "upload"}
    assert text.count("shape=hexagon") == 3
    bold = re.findall(r"task(\d+) -> task(\d+) .*penwidth", text)
    assert {(names[int(source)], names[int(target)]) for source, target in bold} == critical_edges(game)
    steps = sorted((int(step), names[int(task)]) for task, step in re.findall(DOT_STEP, text))
    assert steps == list(enumerate(critical_tasks(game), 1))


def test_tasks_lie_in_their_solvers_lanes_and_gates_span_them_all(game):
    layout = lay_out(game)
    bands = {lane.title: band for lane, band in layout.lanes}
    assert list(bands) == ["cloth", "rigid", "tasks"]
    for name, node in game.nodes.items():
        box = layout.boxes[name]
        if node["kind"] == "gate":
            assert all(box.y < band.y < band.y + band.height < box.y + box.height for band in bands.values())
        else:
            band = bands[node["solver"] or "tasks"]
            assert inside(band, box.x, box.y) and inside(band, box.x + box.width, box.y + box.height)


@pytest.mark.parametrize("seed", range(8))
def test_no_boxes_overlap_and_edges_pass_none_but_through_a_gates_opening(seed):
    layout = lay_out(random_graph(seed))
    for one, other in itertools.combinations(sorted(layout.boxes.values()), 2):
        assert one.x + one.width < other.x or one.y + one.height < other.y
    for (source, target), curve in layout.edges.items():
        assert layout.boxes[source].x < curve[0][0] < curve[-1][0] < layout.boxes[target].x
        for point in points_along(curve):
            if any(inside(box, *point) for box in layout.boxes.values()):
                assert any(inside(opening, *point) for opening in layout.openings)


def test_the_layout_depends_on_neither_times_nor_the_order_of_running(game):
    other = networkx.DiGraph()
    other.add_nodes_from((name, game.nodes[name] | {"duration": 3.0}) for name in reversed(list(game)))
    other.add_edges_from(reversed(list(game.edges)))
    assert lay_out(other) == lay_out(game)


def test_device_time_and_the_critical_path_are_shown(game, tmp_path):
    FrameGraph(game).save(tmp_path / "frame.svg")
    assert any(re.fullmatch(r"[\d.]+ .s, device 600 µs", text) for text in texts(tmp_path / "frame.svg"))
    tasks, edges, key = critical_tasks(game), len(critical_edges(game)), 1
    drawing = (tmp_path / "frame.svg").read_text(encoding="utf-8")
    assert drawing.count(f"stroke: {CRITICAL}") == len(tasks) + edges + key
    steps = {text: x for text, x in texts(tmp_path / "frame.svg").items() if text.isdigit()}
    boxes = lay_out(game).boxes
    assert steps == pytest.approx({str(step): boxes[name].x for step, name in enumerate(tasks, 1)})


@pytest.mark.parametrize(
    ("seconds", "text"), [(2.5e-6, "2.5 µs"), (4.2e-4, "420 µs"), (9.999e-4, "1.0 ms"), (3, "3.00 s")]
)
def test_durations_and_failures_are_shown(tmp_path, seconds, text):
    graph = networkx.DiGraph()
    graph.add_node("task", duration=seconds, failed=True)
    FrameGraph(graph).save(tmp_path / "frame.svg")
    assert f"{text}, failed" in texts(tmp_path / "frame.svg")


@pytest.mark.parametrize("suffix", GRAPH_SUFFIXES)
def test_an_empty_graph_and_a_capital_suffix_are_written(tmp_path, suffix):
    path = tmp_path / f"FRAME{suffix.upper()}"
    FrameGraph(networkx.DiGraph()).save(path)
    assert path.read_bytes().startswith({".svg": b"<?xml", ".png": b"\x89PNG", ".dot": b"digraph"}[suffix])


def test_an_unknown_suffix_writes_nothing(tmp_path):
    with pytest.raises(ValueError, match=r"\.svg, \.png, \.dot, not 'frame\.pdf'"):
        FrameGraph(frame_graph()).save(tmp_path / "frame.pdf")
    assert list(tmp_path.iterdir()) == []


def test_a_png_needs_no_system_graphviz_and_no_display(tmp_path):
    script = """
import pathlib, networkx
from treadle import FrameGraph
FrameGraph(networkx.path_graph(["a", "b", "c"], networkx.DiGraph)).save(pathlib.Path("frame.png"))
"""
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name} | {"PATH": ""}
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True
    )
    assert result.returncode == 0, result.stderr
    with Image.open(tmp_path / "frame.png") as picture:
        assert picture.width > 2 * picture.height
        darkest, lightest = picture.convert("L").getextrema()
    assert darkest < 200 < lightest
