"""CUDA C++ to cubin, through NVRTC and the disk cache. None of it needs a GPU."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from treadle.base.errors import DeviceError
from treadle.cuda.cache import cache_key, read_cubin, write_cubin
from treadle.cuda.driver import call, nvrtc
from treadle.cuda.errors import CompileError, DriverError
from treadle.kernels import SOURCE_ROOT


def compile_cubin(path: str | os.PathLike[str], architecture: str, options: Sequence[str] = ()) -> bytes:
    """Compile a file for an architecture such as "sm_90", or fetch it from the cache.

    Includes resolve beside the file and under `treadle.kernels.SOURCE_ROOT`. Raises `CompileError`.
    """
    path = Path(path).absolute()
    return compile_text(path.read_bytes(), path, architecture, options)


def compile_text(source: bytes, path: Path, architecture: str, options: Sequence[str]) -> bytes:
    """Compile `source` as though it were the file at `path`."""
    if not re.fullmatch(r"sm_\d+[a-z]?", architecture):
        raise ValueError(f"architecture must look like 'sm_90', not {architecture!r}")
    if isinstance(options, str):
        raise TypeError("options must be a sequence of strings, not one string")
    options = [f"--gpu-architecture={architecture}", f"-I{path.parent}", f"-I{SOURCE_ROOT}", *options]

    version = compiler_version()
    key = cache_key(version, source, path, options)
    if key and (cubin := read_cubin(key)):
        return cubin
    cubin = _run_nvrtc(source, path, options)
    if key and key == cache_key(version, source, path, options):  # a header may have been saved meanwhile
        write_cubin(key, cubin)
    return cubin


def compiler_version() -> tuple[int, int]:
    try:
        major, minor = call(nvrtc.nvrtcVersion)
    except RuntimeError as error:  # the bindings raise this when they cannot load the library
        raise DeviceError(
            "NVRTC was not found; install it with: pip install 'cuda-toolkit[nvrtc]'"
        ) from error
    return major, minor


def _run_nvrtc(source: bytes, path: Path, options: Sequence[str]) -> bytes:
    program = call(nvrtc.nvrtcCreateProgram, source, os.fsencode(path), 0, [], [])
    try:
        try:
            call(nvrtc.nvrtcCompileProgram, program, len(options), [os.fsencode(each) for each in options])
        except DriverError as error:
            log = bytearray(call(nvrtc.nvrtcGetProgramLogSize, program))
            call(nvrtc.nvrtcGetProgramLog, program, log)
            text = log.rstrip(b"\0\n").decode(errors="replace")
            raise CompileError(str(path), text or error.code) from None
        cubin = bytearray(call(nvrtc.nvrtcGetCUBINSize, program))
        if not cubin:
            raise CompileError(str(path), "these options make NVRTC produce no cubin")
        call(nvrtc.nvrtcGetCUBIN, program, cubin)
        return bytes(cubin)
    finally:
        call(nvrtc.nvrtcDestroyProgram, program)
