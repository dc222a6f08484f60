"""The GPU peers' figures, which no saved run holds. Times are in ms a frame."""

from typing import NamedTuple


class Peer(NamedTuple):
    engine: str
    ms: float
    quality: str = ""  # the mean strain, or the height of the top boxes' centres


# On an H100, by our benchmark of the same scene.
PEERS = {
    "test_step_and_read_positions[cape]": [Peer("NvCloth", 0.098, "0.576%")],
    "test_step_and_read_positions[crowd]": [Peer("NvCloth", 1.41, "0.576%")],
    "test_drop[cuda]": [Peer("PhysX", 10.2, "0.76%, 9 crossings"), Peer("Newton", 41.0, "0.63%")],
    "test_twist[cuda]": [Peer("PhysX", 7.48, "11.1%"), Peer("Newton", 21.0, "6.9%")],
    "test_step[cuda-pile]": [Peer("Newton", 0.768, "15.460 m"), Peer("PhysX", 1.27, "15.498 m")],
    "test_towers": [Peer("Newton", 0.872, "9.466 m"), Peer("PhysX", 2.18, "9.499 m")],
    "test_mixed_bodies_poured_into_a_bin": [Peer("PhysX", 8.36)],
}
