"""Tells PyInstaller what Treadle loads by name: its modules, its kernels, cuda-bindings and NVRTC."""

from importlib.util import find_spec
from pathlib import Path

from PyInstaller.utils.hooks import collect_submodules, copy_metadata

from treadle.cuda.driver import bindings_version
from treadle.cuda.versions import NVRTC_FOLDERS, nvrtc_libraries
from treadle.device.cpu.library import LIBRARY
from treadle.kernels import SOURCE_ROOT

PACKAGE = Path(__file__).parents[2]


def placed(paths: list[Path], root: Path, folder: str) -> list[tuple[str, str]]:
    return [(str(path), str(folder / path.parent.relative_to(root))) for path in paths]


kernels = [path for suffix in ("h", "cuh", "cu", "bin") for path in SOURCE_ROOT.rglob(f"*.{suffix}")]
datas = placed(kernels, SOURCE_ROOT, "treadle/kernels")
datas += placed([*PACKAGE.glob("*/assets/*"), *PACKAGE.glob("*/*/assets/*")], PACKAGE, "treadle")
datas += copy_metadata("treadle")
binaries = [(str(LIBRARY), "treadle/kernels")]
# The viewer would add pygame and OpenGL to a game that does not import it.
hiddenimports = collect_submodules(
    "treadle", lambda name: not name.startswith(("treadle.apps", "treadle.__"))
)
excludedimports = ["plotly"]  # it is for notebooks

if find_spec("cuda") and find_spec("cuda.bindings"):
    hiddenimports += collect_submodules(
        "cuda.bindings", lambda name: "._" in name or name.endswith(("driver", "nvrtc"))
    )
    hiddenimports += collect_submodules("cuda.pathfinder")
    major = bindings_version()[0]
    for library in nvrtc_libraries(major):
        _, wheel, inside = library.parent.as_posix().rpartition(NVRTC_FOLDERS[major])
        binaries.append((str(library), wheel + inside))
