"""Figures from an H100 that the benchmarks do not take themselves. Times are in ms a frame."""

from typing import NamedTuple


class Figure(NamedTuple):
    engine: str
    ms: float
    quality: str = ""
    remark: str = ""


class Comparison(NamedTuple):
    ours: Figure
    peers: list[Figure]
    verdict: str = ""  # Given in place of a ratio that would mislead.


UNEQUAL = "unequal quality"

# Treadle and its peers in one run. Quality is the mean strain, or the height of the top boxes' centres.
SAME_RUN = {
    "`cape`, positions read": Comparison(
        Figure("Treadle", 0.090, "0.576%"),
        [
            Figure("NvCloth", 0.098, "0.576%", "without its callback"),
            Figure("NvCloth", 0.137, "0.576%", "with it"),
        ],
    ),
    "`crowd`, positions read": Comparison(
        Figure("Treadle", 0.454, "0.576%"),
        [
            Figure("NvCloth", 1.41, "0.576%", "without its callback"),
            Figure("NvCloth", 1.63, "0.576%", "with it"),
        ],
    ),
    "`pile`": Comparison(
        Figure("Treadle", 0.470, "15.491 m"),
        [Figure("Newton", 0.768, "15.460 m"), Figure("PhysX", 1.27, "15.498 m")],
    ),
    "`towers`": Comparison(
        Figure("Treadle", 0.769, "9.497 m"),
        [
            Figure("Newton", 0.872, "9.466 m"),
            Figure("Newton", 1.35, "9.480 m"),
            Figure("PhysX", 2.18, "9.499 m"),
        ],
    ),
    "`pour`": Comparison(
        Figure("Treadle", 9.20),
        [Figure("PhysX", 9.86), Figure("PhysX", 8.36, remark="in another run")],
        "a tie",
    ),
    "`drop`": Comparison(
        Figure("Treadle", 2.26, "0.84%", "no crossings"),
        [Figure("PhysX", 10.2, "0.76%", "9 crossings"), Figure("Newton", 41.0, "0.63%", "no crossings")],
        UNEQUAL,
    ),
    "`twist`": Comparison(
        Figure("Treadle", 1.53, "11.4%", "up to 10 crossings"),
        [Figure("PhysX", 7.48, "11.1%", "no crossings"), Figure("Newton", 21.0, "6.9%", "no crossings")],
        UNEQUAL,
    ),
}

# From an earlier run, by our benchmark of the same scene. These peers may be under-tuned.
EARLIER = {
    "test_step[cuda-crowd]": [Figure("NvCloth", 0.73)],
    "test_step[cuda-sheet]": [Figure("Newton", 4.46, "1.2%"), Figure("NvCloth", 17.1)],
    "test_step[cuda-sail]": [Figure("Newton", 37.6, "30%")],
    "test_step[cuda-fold]": [Figure("NvCloth", 1.54)],
}

# Treadle's cloth with the scenes' stripped settings, with the defaults, and with self-collision as well.
BY_SETTINGS = {
    "`cape`, GPU": (0.069, 0.123, 0.189),
    "`crowd`, GPU": (0.213, 0.470, 0.846),
    "The cape as G(100), GPU": (0.408, 0.977, 1.88),
    "`sheet`, GPU": (0.201, 0.471, 1.11),
    "`sail`, GPU": (3.53, 14.3, 26.7),
    "`cape`, one CPU thread": (0.107, 0.304, 1.44),
    "`batch`, one CPU thread": (3.16, 15.4, 79.2),
}
