"""CUDA C++ to cubin or PTX, through NVRTC and the disk cache. None of it needs a GPU."""

import os
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from treadle.cuda.cache import SHIPPED, cache_folder, cache_key, read_image, write_image
from treadle.cuda.driver import bindings_version, call, driver_version, nvrtc
from treadle.cuda.errors import CompileError, DriverError
from treadle.cuda.headers import Headers, name_from, read_headers
from treadle.cuda.versions import SetupError, Version, check_nvrtc, load_nvrtc, nvrtc_advice
from treadle.kernels import SOURCE_ROOT

_PACKAGE_HEADERS = Headers()


class Source(NamedTuple):
    path: Path
    options: Sequence[str] = ()


def compile_cubin(path: str | os.PathLike[str], architecture: str, options: Sequence[str] = ()) -> bytes:
    """Compile a file for an architecture such as "sm_90", or fetch it from the cache.

    Includes resolve beside the file and under `treadle.kernels.SOURCE_ROOT`. Raises `CompileError`.
    """
    path = Path(path).absolute()
    return compile_text(path.read_bytes(), path, checked_architecture(architecture), options)


def compile_image(source: Source, architecture: str, ship: bool = False) -> bytes:
    """What a GPU of that architecture can load. With `ship`, a copy goes into the package."""
    path = source.path.absolute()
    return compile_text(path.read_bytes(), path, target_for(architecture), source.options, ship)


def checked_architecture(architecture: str) -> str:
    if not re.fullmatch(r"sm_\d+[a-z]?", architecture):
        raise ValueError(f"architecture must look like 'sm_90', not {architecture!r}")
    return architecture


def target_for(architecture: str) -> str:
    """Itself, unless the GPU is newer than NVRTC. Then it is PTX, which the driver compiles further."""
    compiler_version()
    number, known = int(architecture.removeprefix("sm_")), call(nvrtc.nvrtcGetSupportedArchs)
    older = [each for each in known if each < number]
    return f"compute_{max(older)}" if older and number not in known else architecture


@cache
def package_image(source: Source, architecture: str) -> bytes:
    """Of one of our own files. It is kept, since even a hit in the disk's cache reads every header."""
    path, target = source.path.absolute(), target_for(architecture)
    return compile_text(path.read_bytes(), path, target, source.options, known=_PACKAGE_HEADERS)


def compile_text(
    text: bytes,
    path: Path,
    target: str,
    options: Sequence[str],
    ship: bool = False,
    known: Headers | None = None,
) -> bytes:
    """Compile `text` as though it were the file at `path`."""
    if isinstance(options, str):
        raise TypeError("options must be a sequence of strings, not one string")
    version, options = compiler_version(), [f"--gpu-architecture={target}", *options]
    headers = read_headers(text, path, options, SOURCE_ROOT, known)
    if headers is None:
        return _run_apart(text, path, {}, options, target)
    key = cache_key(version, options, {name_from(SOURCE_ROOT, str(path)): text, **headers})
    if not (image := read_image(key)):
        image = _run_apart(text, path, headers, options, target)
        if headers == read_headers(text, path, options, SOURCE_ROOT):  # one may have been saved meanwhile
            with suppress(OSError):
                write_image(key, image, cache_folder())
    if ship:
        write_image(key, image, SHIPPED)
    return image


def compiler_version() -> Version:
    bindings = bindings_version()
    try:
        load_nvrtc(bindings[0])
        major, minor = call(nvrtc.nvrtcVersion)
    except (OSError, RuntimeError) as error:  # the bindings raise the second if they find no library
        raise SetupError(f"NVRTC could not be loaded; {nvrtc_advice(bindings)}") from error
    return major, minor


def check_compiler() -> None:
    """That this machine's driver can load what NVRTC makes."""
    check_nvrtc(compiler_version(), driver_version(), bindings_version())


def describe_compiler(architecture: str) -> str:
    versions = {"driver": driver_version(), "bindings": bindings_version(), "NVRTC": compiler_version()}
    parts = [f"{name} {major}.{minor}" for name, (major, minor) in versions.items()]
    return ", ".join(parts + ["through PTX"] * (target_for(architecture) != architecture))


def _run_apart(*arguments: Any) -> bytes:
    """NVRTC 12.4 leaves its thread in the C locale, where Python would read and write files as ASCII."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(_run_nvrtc, *arguments).result()


def _run_nvrtc(
    text: bytes, path: Path, headers: Mapping[str, bytes], options: Sequence[str], target: str
) -> bytes:
    """On Windows NVRTC opens no path that is not ASCII, so it gets our headers from memory."""
    # A user's own header of the same name comes first.
    ours = {
        os.fsencode(name): header for name, header in headers.items() if not (path.parent / name).exists()
    }
    name = str(path).encode("ascii", "replace").replace(b"?", b"_")
    options = [f"-I{path.parent}", f"-I{SOURCE_ROOT}", *options]
    program = call(nvrtc.nvrtcCreateProgram, text, name, len(ours), [*ours.values()], [*ours])
    try:
        try:
            call(nvrtc.nvrtcCompileProgram, program, len(options), [os.fsencode(each) for each in options])
        except DriverError as error:
            log = _fetch(program, "ProgramLog").rstrip(b"\0\n").decode(errors="replace")
            raise CompileError(str(path), log or error.code) from None
        if image := _fetch(program, "CUBIN" if target.startswith("sm_") else "PTX"):
            return image
        raise CompileError(str(path), "these options make NVRTC produce no cubin")
    finally:
        call(nvrtc.nvrtcDestroyProgram, program)


def _fetch(program: object, output: str) -> bytes:
    data = bytearray(call(getattr(nvrtc, f"nvrtcGet{output}Size"), program))
    if data:
        call(getattr(nvrtc, f"nvrtcGet{output}"), program, data)
    return bytes(data)
