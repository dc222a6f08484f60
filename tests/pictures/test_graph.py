import html
import itertools
import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import networkx
import pytest
from PIL import Image

from treadle.pictures.graph import GRAPH_SUFFIXES, write_graph
from treadle.pictures.graph_layout import lay_out
from treadle.tasks import Pipeline, Solver

AWKWARD_NAMES = [
    'say "hi"',
    "back\\slash\\",
    "\\N \\G \\n",
    "<b>bold</b>",
    "a &amp; b & c",
    "a:b",
    "it's",
    "$x^2$",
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


def test_dot_has_the_edges_distinct_gates_and_names_as_text(tmp_path):
    graph = frame_graph(*AWKWARD_NAMES)
    write_graph(graph, tmp_path / "frame.dot")
    text = (tmp_path / "frame.dot").read_text(encoding="utf-8")
    labels = re.findall(r'^\ttask\d+ \[label="((?:[^"\\]|\\.)*)"', text, re.MULTILINE)
    names = [html.unescape(re.sub(r"\\(.)", r"\1", label)).split("\n")[0] for label in labels]
    assert names == list(graph)
    edges = re.findall(r"task(\d+) -> task(\d+)", text)
    assert {(names[int(source)], names[int(target)]) for source, target in edges} == set(graph.edges)
    assert text.count("style=filled") == 3


def test_no_two_tasks_or_passing_edges_share_a_place():
    layout = lay_out(frame_graph("a", "b", "c"))
    assert len(set(layout.places.values())) == len(layout.places)
    for route in layout.routes:
        assert {layout.places[b][0] - layout.places[a][0] for a, b in itertools.pairwise(route)} == {1}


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
    with Image.open(tmp_path / "frame.png") as picture:
        assert picture.width > 2 * picture.height
        darkest, lightest = picture.convert("L").getextrema()
    assert darkest < 200 < lightest
