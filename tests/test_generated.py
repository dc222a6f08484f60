"""The generated files are up to date, and the NumPy structs agree with the kernels' compilers."""

import subprocess
from enum import EnumType
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from support.structs import OFFSETOF, static_asserts
from treadle.base.limits import MAX_LENGTH
from treadle.cloth import layout as cloth_layout
from treadle.cloth.cooking.links import KINDS
from treadle.cuda import compile_cubin
from treadle.geometry import layout as geometry_layout

ROOT = Path(__file__).parents[1]


@pytest.fixture
def tool(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    return import_module


def test_the_generated_files_are_up_to_date(tool):
    stale = [str(path.relative_to(ROOT)) for path, _ in tool("generate").stale_files()]
    assert not stale, f"run `make generate` to update {', '.join(stale)}"


def cpp_name(name):
    return name.title().replace("_", "").replace("Symmetric", "Symmetric<float>")


def checks_of(module, leave_out=()):
    """Static assertions for everything in a generated module."""
    structs, facts = {}, []
    for name, value in vars(import_module(f"treadle.{module}")).items():
        if name in leave_out:
            continue
        if isinstance(value, np.dtype) and value.names:
            structs[cpp_name(name)] = value
        elif isinstance(value, EnumType):
            facts += [f"int({name}::k{cpp_name(member.name)}) == {member.value}" for member in value]
        elif type(value) in (int, float):
            facts.append(f"k{cpp_name(name)} == {value}")
    assert structs
    return "using namespace treadle;\n" + static_asserts(structs, facts)


def test_the_host_compiler_agrees_with_every_layout(tool):
    modules = {
        name: sources for name, sources in tool("layouts").MODULES.items() if name != "parallel.layout"
    }
    source = "#include <cstddef>\n"
    source += "".join(f'#include "{entry.split()[0]}"\n' for sources in modules.values() for entry in sources)
    source += "".join(map(checks_of, modules))
    command = ["c++", "-std=c++17", "-fsyntax-only", f"-I{ROOT / 'kernels'}", "-xc++", "-"]
    result = subprocess.run(command, input=source, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("kernel", ["scan", "sort", "reorder"])
def test_nvrtc_agrees_with_the_layout_of_the_parallel_kernels(kernel, tmp_path, monkeypatch):
    pytest.importorskip("cuda.bindings", reason="NVRTC is not made for this platform")
    monkeypatch.setenv("TREADLE_CACHE_DIR", str(tmp_path))
    others = {"SCAN_LAUNCH", "SORT_LAUNCH", "REORDER_LAUNCH"} - {f"{kernel.upper()}_LAUNCH"}
    includes = "".join(f'#include "parallel/cuda/{name}"\n' for name in ("chain.cuh", f"{kernel}.cu"))
    path = tmp_path / "check.cu"
    path.write_text(includes + OFFSETOF + checks_of("parallel.layout", others))
    assert compile_cubin(path, "sm_90", ["--device-as-default-execution-space"]).startswith(b"\x7fELF")


def test_the_limits_and_names_that_python_declares_match_the_kernels():
    assert geometry_layout.MAX_LENGTH == MAX_LENGTH
    assert (len(KINDS), KINDS.index("stretch")) == (cloth_layout.CONSTRAINT_KINDS, cloth_layout.STRETCH)


def test_a_struct_keeps_its_padding_when_arrays_are_joined():
    assert np.concatenate([np.zeros(1, cloth_layout.CLOTH_JOB)] * 2).dtype == cloth_layout.CLOTH_JOB


def generated_from(layouts, monkeypatch, header, text):
    header.write_text(text)
    monkeypatch.setattr(layouts, "MODULES", {"base.layout": [str(header)]})
    (text,) = layouts.outputs().values()
    names = {}
    exec(text, names)
    return names


def test_fields_may_come_from_an_included_file(tool, monkeypatch, tmp_path):
    (tmp_path / "fields.h").write_text("double mass; bool flags[3];")
    text = 'struct alignas(32) NewRecord {\nint id;\n#include "fields.h"\n};'
    record = generated_from(tool("layouts"), monkeypatch, tmp_path / "new.h", text)["NEW_RECORD"]
    assert record.fields == {"id": (np.int32, 0), "mass": (np.float64, 8), "flags": (np.dtype("(3,)u1"), 16)}
    assert record.itemsize == 32


@pytest.mark.parametrize("field", ["Unknown a;", '#include "missing.h"', '#include "wrong.h"'])
def test_a_struct_that_does_not_compile_is_refused(tool, monkeypatch, tmp_path, field):
    (tmp_path / "wrong.h").write_text("Unknown a;")
    with pytest.raises(ValueError, match=r"Unknown|missing\.h"):
        generated_from(tool("layouts"), monkeypatch, tmp_path / "new.h", f"struct NewRecord {{\n{field}\n}};")
