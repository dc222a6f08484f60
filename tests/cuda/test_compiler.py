import locale
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.cuda import SAMPLES
from treadle.cuda import CompileError, compile_cubin, compiler
from treadle.cuda.driver import nvrtc
from treadle.cuda.headers import Headers, read_headers

pytest.importorskip("cuda.bindings.nvrtc")

BODY = 'extern "C" __global__ void store(int* out) { *out = VALUE; }\n'


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TREADLE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "kernels"


@pytest.fixture
def compilations(monkeypatch):
    calls, compile_program = [], nvrtc.nvrtcCompileProgram

    def counted(*args):
        calls.append(args)
        return compile_program(*args)

    monkeypatch.setattr(nvrtc, "nvrtcCompileProgram", counted)
    return calls


@pytest.fixture
def source(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/outer.h").write_text('#pragma once\n#include "inner.h"\n')
    (tmp_path / "parts/inner.h").write_text('#pragma once\n#include "outer.h"\n#define VALUE 1\n')
    (tmp_path / "store.cu").write_text('#include "parts/outer.h"\n' + BODY)
    return tmp_path / "store.cu"


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_a_file_compiles_to_a_cubin(architecture):
    cubin = compile_cubin(SAMPLES, architecture)
    assert cubin.startswith(b"\x7fELF") and b"report_shape" in cubin


def test_compiling_leaves_the_callers_encoding(source):
    before = locale.getencoding()
    compile_cubin(source, "sm_90")
    assert locale.getencoding() == before


def test_the_second_time_comes_from_the_cache(source, compilations):
    assert compile_cubin(source, "sm_90") == compile_cubin(str(source), "sm_90")
    assert len(compilations) == 1


def test_the_key_covers_source_options_architecture_and_compiler(source, compilations, monkeypatch):
    compile_cubin(source, "sm_90")
    compile_cubin(source, "sm_80")
    compile_cubin(source, "sm_90", ["--fmad=false"])
    source.write_text(source.read_text() + "\n")
    compile_cubin(source, "sm_90")
    monkeypatch.setattr(nvrtc, "nvrtcVersion", lambda: (0, 13, 99))
    compile_cubin(source, "sm_90")
    assert len(compilations) == 5


@pytest.mark.parametrize("route", ["nested", "root", "folder option", "pre-include", "macro"])
def test_an_edited_header_is_noticed(source, route, monkeypatch):
    parts = source.parent / "parts"
    prefix, options = {
        "nested": ('#include "parts/outer.h"', []),
        "root": ("#include <outer.h>", []),
        "folder option": ("#include <outer.h>", [f"-I{parts}"]),
        "pre-include": ("", [f"--pre-include={parts / 'outer.h'}"]),
        "macro": ("#include HEADER", ['-DHEADER="parts/outer.h"']),
    }[route]
    if route == "root":
        monkeypatch.setattr(compiler, "SOURCE_ROOT", parts)
    source.write_text(f"{prefix}\n{BODY}")
    before = compile_cubin(source, "sm_90", options)
    (parts / "inner.h").write_text("#define VALUE 2\n")
    assert compile_cubin(source, "sm_90", options) != before


def test_sources_that_share_headers_read_each_once(tmp_path, monkeypatch):
    texts = {"a.h": b'#include "inner/b.h"', "inner/b.h": b'#include "c.h"', "inner/c.h": b'#include "a.h"'}
    (tmp_path / "inner").mkdir()
    for name, text in texts.items():
        (tmp_path / name).write_bytes(text)
    read, known = [], Headers()
    monkeypatch.setattr(
        Path, "read_bytes", lambda path, real=Path.read_bytes: read.append(path) or real(path)
    )
    for name in texts:
        assert read_headers(f'#include "{name}"'.encode(), tmp_path / "k.cu", (), tmp_path, known) == texts
    assert len(read) == len(texts)


def test_a_users_header_comes_before_ours_of_the_same_name(source):
    (source.parent / "core").mkdir()
    (source.parent / "core" / "platform.h").write_text("#define VALUE 3\n")
    source.write_text('#include "core/platform.h"\n' + BODY)
    assert compile_cubin(source, "sm_90").startswith(b"\x7fELF")


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:99] + b"junk" + b[103:]])
def test_a_corrupt_entry_is_rebuilt(source, cache, compilations, damage):
    cubin = compile_cubin(source, "sm_90")
    (entry,) = cache.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert compile_cubin(source, "sm_90") == compile_cubin(source, "sm_90") == cubin
    assert len(compilations) == 2


def test_an_unwritable_cache_only_costs_time(source, cache, compilations):
    cache.parent.write_text("a file, where the folder should be")
    assert compile_cubin(source, "sm_90") == compile_cubin(source, "sm_90")
    assert len(compilations) == 2


def test_racing_writers_leave_one_whole_entry(source, cache):
    with ThreadPoolExecutor(4) as pool:
        cubins = set(pool.map(lambda _: compile_cubin(source, "sm_90"), range(4)))
    (entry,), (cubin,) = cache.iterdir(), cubins
    assert entry.read_bytes().endswith(cubin)


def test_an_error_carries_the_log_and_is_not_cached(source, cache):
    source.write_text("\n" + BODY)
    with pytest.raises(CompileError, match=r"store\.cu\(2\).*VALUE") as caught:
        compile_cubin(source, "sm_90")
    assert "VALUE" in caught.value.log
    assert not cache.exists()


@pytest.mark.parametrize(
    ("architecture", "options", "error", "message"),
    [
        ("compute_90", (), ValueError, "architecture"),
        ("sm_20", (), CompileError, "arch"),
        ("sm_90", "-DX", TypeError, "options"),
        ("sm_90", ["--no-such-option"], CompileError, "no-such-option"),
        ("sm_90", ["-dlto"], CompileError, "no cubin"),
    ],
)
def test_bad_settings_are_named(source, architecture, options, error, message):
    with pytest.raises(error, match=message):
        compile_cubin(source, architecture, options)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.cu"):
        compile_cubin(tmp_path / "absent.cu", "sm_90")
