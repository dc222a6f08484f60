"""Figures that no saved run holds. Times are in ms a frame."""

from typing import NamedTuple

from runs import Result


class Peer(NamedTuple):
    engine: str
    ms: float
    quality: str = ""  # the mean strain, or the height of the top boxes' centres


# On an H100, by our benchmark of the same scene.
PEERS = {
    "test_step_and_read_positions[cape]": [Peer("NvCloth", 0.098, "0.576%")],
    "test_step_and_read_positions[crowd]": [Peer("NvCloth", 1.41, "0.576%")],
    "test_step[cuda-pile]": [Peer("Newton", 0.768, "15.460 m"), Peer("PhysX", 1.27, "15.498 m")],
    "test_towers": [Peer("Newton", 0.872, "9.466 m"), Peer("PhysX", 2.18, "9.499 m")],
    "test_mixed_bodies_poured_into_a_bin": [Peer("PhysX", 8.36)],
}

H200 = {"gpu": "NVIDIA H200", "driver": None, "cpu": "Intel Xeon", "threads": 16, "python_version": "3.12"}


def on_h200(median_ms, target_ms, **figures):
    return Result({"median_ms": median_ms, "target_ms": target_ms, "uses_gpu": True, **figures}, H200)


# Treadle's own. A saved run of the same benchmark takes the place of each.
UNSAVED = {
    "test_game[cuda-None]": on_h200(0.91, 0.8, set_ms=0.12, queries_ms=0.16, step_ms=0.54, read_ms=0.08),
    "test_step_at_defaults[cuda-cape]": on_h200(0.092, 0.06),
    "test_step_at_defaults[cuda-crowd]": on_h200(0.368, 0.24),
    "test_step_at_defaults[cuda-garment]": on_h200(0.129, 0.2),
    "test_step_at_defaults[cuda-sheet]": on_h200(0.262, 0.26),
    "test_step_at_defaults[cuda-sail]": on_h200(3.34, 3, mean_strain=0.0083),
    "test_step[cuda-cape]": on_h200(0.073, 0.045),
    "test_step[cuda-crowd]": on_h200(0.215, 0.16),
    "test_step[cuda-garment]": on_h200(0.102, 0.13),
    "test_step[cuda-sheet]": on_h200(0.202, 0.17),
    "test_step[cuda-sail]": on_h200(2.42, 2, mean_strain=0.0139),
    "test_step[cuda-fold]": on_h200(0.670, 0.75),
    "test_step_and_read_positions[cape]": on_h200(0.077, 0.06),
    "test_step_and_read_positions[crowd]": on_h200(0.471, 0.4),
    "test_skinned_characters[on the device]": on_h200(1.13, 0.7),
    "test_step[cuda-pile]": on_h200(0.432, 0.33),
    "test_towers": on_h200(0.656, 0.55),
    "test_mixed_bodies_poured_into_a_bin": on_h200(6.35, 4.5),
}
