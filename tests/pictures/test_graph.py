import os
import subprocess
import sys
from xml.etree import ElementTree

import networkx
import pygraphviz
import pytest
from PIL import Image

from treadle.pictures.graph import GRAPH_SUFFIXES, write_graph
from treadle.tasks import Pipeline, Solver

AWKWARD_NAMES = [
    'say "hi"',
    "back\\slash\\",
    "\\N \\G \\n",
    "<b>bold</b>",
    "a &amp; b & c",
    "a:b",
    "it's",
    "布 é",
]


def frame_graph(*names):
    pipeline = Pipeline()
    pipeline.add_solver(Solver("cloth"))
    for name in names:
        pipeline.add_task(name, id, after="cloth.kernel")
    pipeline.simulate(0.01).wait()
    return pipeline.frame_graph()


def texts(path):
    """Each text of an SVG file, with its distance from the left."""
    elements = ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")
    return {element.text: float(element.get("x")) for element in elements}


def test_tasks_run_from_left_to_right(tmp_path):
    graph = frame_graph()
    write_graph(graph, tmp_path / "frame.svg")
    left = texts(tmp_path / "frame.svg")
    assert all(left[source] < left[target] for source, target in graph.edges)


def test_names_stay_text(tmp_path):
    write_graph(frame_graph(*AWKWARD_NAMES, "two\nlines\0", " "), tmp_path / "frame.svg")
    assert {*AWKWARD_NAMES, "two\\nlines\\x00"} <= set(texts(tmp_path / "frame.svg"))


def test_dot_reads_back_with_its_edges_and_distinct_gates(tmp_path):
    graph = frame_graph(*AWKWARD_NAMES)
    write_graph(graph, tmp_path / "frame.dot")
    drawing = pygraphviz.AGraph(str(tmp_path / "frame.dot"))
    assert (len(drawing), drawing.number_of_edges()) == (len(graph), graph.number_of_edges())
    assert sum("rounded" not in node.attr["style"] for node in drawing.nodes()) == 3


@pytest.mark.parametrize(
    ("seconds", "text"), [(2.5e-6, "2.5 µs"), (4.2e-4, "420 µs"), (9.999e-4, "1.0 ms"), (3, "3.00 s")]
)
def test_durations_and_failures_are_shown(tmp_path, seconds, text):
    graph = networkx.DiGraph()
    graph.add_node("task", duration=seconds, failed=True)
    write_graph(graph, tmp_path / "frame.svg")
    assert f"{text}, failed" in texts(tmp_path / "frame.svg")


@pytest.mark.parametrize("suffix", GRAPH_SUFFIXES)
def test_an_empty_graph_and_a_capital_suffix_are_written(tmp_path, suffix):
    path = tmp_path / f"FRAME{suffix.upper()}"
    write_graph(networkx.DiGraph(), path)
    assert path.read_bytes().startswith({".svg": b"<?xml", ".png": b"\x89PNG", ".dot": b"digraph"}[suffix])


def test_an_unknown_suffix_writes_nothing(tmp_path):
    with pytest.raises(ValueError, match=r"\.svg, \.png, \.dot, not 'frame\.pdf'"):
        write_graph(frame_graph(), tmp_path / "frame.pdf")
    assert list(tmp_path.iterdir()) == []


def test_a_png_needs_no_system_graphviz_and_no_display(tmp_path):
    script = """
import pathlib, networkx
from treadle.pictures.graph import write_graph
write_graph(networkx.path_graph(["a", "b", "c"], networkx.DiGraph), pathlib.Path("frame.png"))
"""
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name} | {"PATH": ""}
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True
    )
    assert result.returncode == 0, result.stderr
    assert b"Fontconfig warning" not in result.stderr
    with Image.open(tmp_path / "frame.png") as picture:
        assert picture.width > 2 * picture.height
        darkest, lightest = picture.convert("L").getextrema()
    assert darkest < 200 < lightest
