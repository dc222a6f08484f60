"""Device code loaded into a context, with its kernels and variables by name."""

import os
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from treadle.cuda.buffer import Buffer, Window
from treadle.cuda.compiler import Source, check_compiler, compile_image, compile_text, target_for
from treadle.cuda.context import Context, Resource
from treadle.cuda.driver import cu
from treadle.cuda.errors import DriverError
from treadle.cuda.kernel import Kernel
from treadle.kernels import SOURCE_ROOT

# Offsets, entry sizes and counts of the program and section tables, which end a 64-bit ELF file.
_ELF_TABLES = struct.Struct("<32xQQ6xHHHH2x")


class Module(Resource):
    """A cubin or PTX image. Equal images load once per context, and so share their variables.

    Closing a module ends the use of its kernels and variables. The code stays until the context closes.
    """

    def __init__(self, context: Context, image: bytes, name: str = "<image>") -> None:
        if _is_truncated_cubin(image):
            raise ValueError(f"{name} is a truncated cubin")
        try:
            self._handle = context._load_once(image)
        except DriverError as error:
            raise DriverError(f"loading {name} on {context.architecture}", error.code) from None
        super().__init__(context)
        self.name = name
        self._names: list[str] | None = None
        self._kernels: dict[str, Kernel] = {}
        self._variables: dict[str, Buffer] = {}

    @classmethod
    def compile(cls, context: Context, path: str | os.PathLike[str], options: Sequence[str] = ()) -> Self:
        """Compile a CUDA C++ file as `compile_cubin` does, and load it. A GPU newer than NVRTC gets PTX."""
        check_compiler()
        return cls(context, compile_image(Source(Path(path), options), context.architecture), os.fspath(path))

    @classmethod
    def from_source(cls, context: Context, source: str, options: Sequence[str] = ()) -> Self:
        """Compile and load CUDA C++ text. Includes resolve under `treadle.kernels.SOURCE_ROOT`."""
        name = "<source>"
        check_compiler()
        image = compile_text(source.encode(), SOURCE_ROOT / name, target_for(context.architecture), options)
        return cls(context, image, name)

    @classmethod
    def load(cls, context: Context, path: str | os.PathLike[str]) -> Self:
        """Load a PTX or cubin file."""
        return cls(context, Path(path).read_bytes(), os.fspath(path))

    @property
    def kernel_names(self) -> list[str]:
        """The names of the module's kernels, sorted."""
        self._check_open()
        if self._names is None:
            call = self.context._call
            count = call(cu.cuModuleGetFunctionCount, self._handle)
            functions = call(cu.cuModuleEnumerateFunctions, count, self._handle) if count else []
            self._names = sorted(call(cu.cuFuncGetName, function).decode() for function in functions)
        return list(self._names)

    def kernel(self, name: str) -> Kernel:
        """The `extern "C" __global__` function of this name."""
        self._check_open()
        if name not in self._kernels:
            if name not in (known := self.kernel_names):
                raise ValueError(f"{self.name} has no kernel {name!r}; it has: {', '.join(known) or 'none'}")
            function = self.context._call(cu.cuModuleGetFunction, self._handle, name.encode())
            self._kernels[name] = Kernel(self, self.name, name, function)
        return self._kernels[name]

    def variable(self, name: str) -> Buffer:
        """The `__device__` or `__constant__` variable of this name, as a buffer."""
        self._check_open()
        if name not in self._variables or self._variables[name].closed:
            try:
                address, nbytes = self.context._call(cu.cuModuleGetGlobal, self._handle, name.encode())
            except DriverError as error:
                if error.code == "CUDA_ERROR_NOT_FOUND":
                    raise ValueError(f"{self.name} has no variable {name!r}") from None
                raise
            self._variables[name] = Window(self.context, int(address), nbytes)
        return self._variables[name]

    def close(self) -> None:
        """Ends the use of the module's kernels and variables."""
        super().close()
        for variable in self._variables.values():
            variable.close()


def _is_truncated_cubin(image: bytes) -> bool:
    """The driver takes no length, and would read past the end."""
    if not image.startswith(b"\x7fELF"):
        return False
    if len(image) < _ELF_TABLES.size:
        return True
    header = _ELF_TABLES.unpack_from(image)
    programs, sections, program_size, program_count, section_size, section_count = header
    ends = programs + program_size * program_count, sections + section_size * section_count
    return any(end > len(image) for end in ends)
