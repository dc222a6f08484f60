"""Imports and #includes run only down the layers that docs/internals.md draws, and never in a cycle."""

import ast
import graphlib
import os
import re
from importlib.util import resolve_name
from itertools import pairwise
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# From the bottom. errors.py serves old pickles, so nothing may import it.
PYTHON_LAYERS = [
    "tasks kernels",
    "base",
    "cuda parallel files",
    "device",
    "profiling",
    "geometry",
    "core",
    "deformable",
    "cloth rigid ropes soft",
    "characters",
    "pictures",
    "typed world_parts",
    "world stepping snapshots",
    "apps",
    "__init__ __main__ errors",
]
# kernels/cuda/ holds the public header of warp maths.
KERNEL_LAYERS = [
    "core",
    "cuda",
    "geometry",
    "coupling",
    "deformable",
    "cloth rigid ropes soft parallel characters",
]
# The only imports allowed between two parts of one layer.
SIDEWAYS = {("parallel", "cuda"), ("world", "snapshots"), ("stepping", "world")}
SOLVER_WORDS = {"cloth", "cloths", "body", "bodies", "rigid"}


def sources(folder, *suffixes):
    return sorted(path for path in folder.rglob("*") if path.suffix in suffixes)


def imported_names(source, package):
    """With their line numbers. Of a computed name, the fixed beginning counts."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names):
                yield from ((alias.name, node.lineno) for alias in names)
            case ast.ImportFrom(module, names, level):
                parent = resolve_name("." * level + (module or ""), package)
                yield from ((f"{parent}.{alias.name}", node.lineno) for alias in names)
            case ast.Call(
                ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                [ast.Constant(str(name)) | ast.JoinedStr([ast.Constant(str(name)), *_]), *_],
            ):
                yield resolve_name(name, package), node.lineno


def lineage(name):
    """`a.b.c`, `a.b` and `a`."""
    return [name.rsplit(".", cut)[0] for cut in range(name.count(".") + 1)]


def python_imports(root):
    """For each module, the modules that it loads, each with the place of the import."""
    modules = {}
    for folder, package in ("engine", "treadle"), ("tasks", "treadle.tasks"), ("kernels", "treadle.kernels"):
        for path in sources(root / folder, ".py"):
            name = ".".join([package, *path.relative_to(root / folder).with_suffix("").parts])
            modules[name.removesuffix(".__init__")] = path, name.rpartition(".")[0]
    graph = {module: {} for module in modules}
    for module, (path, package) in modules.items():
        for name, line in imported_names(path.read_text(encoding="utf-8"), package):
            target, *parents = [each for each in lineage(name) if each in modules] or [name]
            # An import also runs the packages around its target, unless they are around the importer too.
            for loaded in [target, *(parent for parent in parents if parent not in lineage(module))]:
                graph[module].setdefault(loaded, f"{path.relative_to(root).as_posix()}:{line}")
        graph[module].pop(module, None)
    return graph


def kernel_includes(root):
    kernels, graph = root / "kernels", {}
    for path in sources(kernels, ".h", ".cuh", ".cpp", ".cu"):
        name = path.relative_to(kernels).as_posix()
        graph[name] = {}
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if match := re.match(r'\s*#\s*include\s*["<](.+?)[">]', line):
                for folder in (path.parent, kernels):
                    if (folder / match[1]).is_file():
                        target = Path(os.path.relpath(folder / match[1], kernels)).as_posix()
                        graph[name][target] = f"kernels/{name}:{number}"
    return graph


def python_part(module):
    return [*module.split("."), "__init__"][1]


def kernel_part(file):
    return file.partition("/")[0]


def violations(graph, layers, part):
    height = {name: index for index, layer in enumerate(layers) for name in layer.split()}
    if unplaced := sorted({part(node) for node in graph} - height.keys()):
        return [f"{name} is in no layer" for name in unplaced]
    return [
        f"{place}: {part(node)} may not use {target}"
        for node, targets in graph.items()
        for target, place in targets.items()
        if target in graph
        and part(target) != part(node)
        and height[part(target)] >= height[part(node)]
        and (part(node), part(target)) not in SIDEWAYS
    ]


def cycle(graph):
    """The steps of one cycle, if there is any."""
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        ring = error.args[1][::-1]
        return [f"{graph[node][target]}: uses {target}" for node, target in pairwise(ring)]
    return []


def solver_words(text):
    """Also inside names such as `body_count` and `BodyProxy`."""
    return SOLVER_WORDS.intersection(map(str.lower, re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text)))


def check(problems):
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)


@pytest.fixture(scope="module")
def imports():
    return python_imports(ROOT)


def test_imports_run_down_the_layers(imports):
    assert "treadle.world" in imports["treadle.stepping"]
    check(violations(imports, PYTHON_LAYERS, python_part))


def test_no_modules_import_each_other(imports):
    check(cycle(imports))


def test_tasks_stands_alone(imports):
    check(
        [
            f"{place}: imports {target}"
            for module, targets in imports.items()
            for target, place in targets.items()
            if python_part(module) == "tasks"
            and target.partition(".")[0] in ("numpy", "treadle")
            and "treadle.tasks" not in lineage(target)
        ]
    )


def test_includes_run_down_the_layers_with_no_cycle():
    includes = kernel_includes(ROOT)
    assert any(includes.values())
    check(violations(includes, KERNEL_LAYERS, kernel_part) + cycle(includes))


@pytest.mark.parametrize("folder", ["engine/core", "kernels/core"])
def test_the_core_names_no_solver(folder):
    paths = sources(ROOT / folder, ".py", ".pyi", ".h", ".cuh", ".cpp", ".cu")
    assert paths
    check(
        [
            f"{path.relative_to(ROOT)}:{number}: {line.strip()}"
            for path in paths
            for number, line in enumerate([path.name, *path.read_text(encoding="utf-8").splitlines()])
            if solver_words(line)
        ]
    )


@pytest.mark.parametrize(
    "statement",
    [
        "import treadle.rigid.joints",
        "from treadle.rigid import joints",
        "from ..rigid.joints import Joint",
        "if TYPE_CHECKING: from treadle.rigid.joints import Joint",
        "def f(): import treadle.rigid.joints",
        "importlib.import_module('treadle.rigid.joints')",
        "import_module(f'treadle.rigid.joints.{name}')",
    ],
)
def test_each_form_of_import_is_seen(statement, tmp_path):
    for name, source in (("cloth/skin.py", statement), ("rigid/joints.py", "\nimport treadle.cloth.skin")):
        (tmp_path / "engine" / name).parent.mkdir(parents=True)
        (tmp_path / "engine" / name).write_text(source)
    graph = python_imports(tmp_path)
    assert violations(graph, PYTHON_LAYERS, python_part) == [
        "engine/cloth/skin.py:1: cloth may not use treadle.rigid.joints",
        "engine/rigid/joints.py:2: rigid may not use treadle.cloth.skin",
    ]
    assert sorted(cycle(graph)) == [
        "engine/cloth/skin.py:1: uses treadle.rigid.joints",
        "engine/rigid/joints.py:2: uses treadle.cloth.skin",
    ]


def test_words_are_found_inside_names():
    assert solver_words("MAX_BODIES, ClothRow, is_rigid; nobody") == {"bodies", "cloth", "rigid"}
