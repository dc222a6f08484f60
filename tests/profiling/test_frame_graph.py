import subprocess
import sys
from xml.etree import ElementTree

import networkx
import pytest

from support.profiles import TimedSolver, step
from treadle.profiling.frame_graph import FrameGraph
from treadle.tasks import Pipeline


@pytest.fixture
def recorded():
    pipeline = Pipeline()
    pipeline.add_solver(TimedSolver("cloth"))
    step(pipeline)
    return pipeline.frame_graph()


def test_it_is_the_recorded_graph_with_its_critical_path(recorded):
    graph = FrameGraph(recorded)
    assert networkx.utils.graphs_equal(graph, recorded)
    assert graph.critical_path == list(networkx.topological_sort(graph))
    assert graph.copy().critical_path == graph.critical_path
    assert FrameGraph().critical_path == []


def test_a_notebook_gets_a_picture_of_it_or_of_a_part(recorded):
    for graph in (FrameGraph(recorded), FrameGraph(recorded).subgraph(["cloth.kernel"])):
        assert "cloth.kernel" in ElementTree.fromstring(graph._repr_svg_()).itertext()


@pytest.mark.parametrize(
    ("name", "start"), [("a.svg", b"<?xml"), ("a.PNG", b"\x89PNG"), ("a.dot", b"digraph")]
)
def test_it_is_saved_as_the_suffix_says(recorded, tmp_path, name, start):
    FrameGraph(recorded).save(str(tmp_path / name))
    assert [path.read_bytes()[: len(start)] for path in tmp_path.iterdir()] == [start]


def test_a_bad_path_is_named(recorded, tmp_path):
    with pytest.raises(ValueError, match=r"path must end in one of \.svg, \.png, \.dot, not 'a\.html'"):
        FrameGraph(recorded).save(tmp_path / "a.html")
    with pytest.raises(ValueError, match="absent does not exist"):
        FrameGraph(recorded).save(tmp_path / "absent" / "a.svg")
    with pytest.raises(TypeError, match="path must be a string or a Path, not int"):
        FrameGraph(recorded).save(3)


def test_profiling_imports_nothing_that_draws():
    script = """
import sys, treadle.apps.cli
with treadle.World("cpu") as world, world.profile() as profile:
    world.step(0.01)
assert len(profile.times) == 1
assert not {"networkx", "matplotlib", "graphviz", "nvtx"} & set(sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
