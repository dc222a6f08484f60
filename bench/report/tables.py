"""The page's tables: for each, its heading, and the benchmark behind every cell."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import floors
from cells import number, quality, size, times, with_limit
from separate_runs import PEERS


class Cell(NamedTuple):
    benchmark: str
    write: Callable  # of its result

    def text(self, results):
        return self.write(results[self.benchmark]) if self.benchmark in results else ""


class Row(NamedTuple):
    label: str
    cells: list[Cell]


class Table(NamedTuple):
    heading: list[str]
    rows: list[Row]


BLANK = Cell("", str)
CLOTH = ["cape", "batch", "crowd", "garment", "sheet", "irregular", "sail", "fold"]
GAME_PARTS = ["set", "queries", "step", "read"]
GAMES = {"GPU": "cuda-None", "CPU, one thread": "cpu-1", "CPU, two threads": "cpu-2"}
BESIDE_PEERS = {
    "`cape`, stripped, positions read": "test_step_and_read_positions[cape]",
    "`crowd`, stripped, positions read": "test_step_and_read_positions[crowd]",
    "`drop`": "test_drop[cuda]",
    "`twist`": "test_twist[cuda]",
    "`pile`": "test_step[cuda-pile]",
    "`towers`": "test_towers",
    "`pour`": "test_mixed_bodies_poured_into_a_bin",
    "1,024 characters": "test_skinned_characters[on the device]",
}
ONE_THREAD = {
    "`cape`, stripped": "test_cape_on_one_thread",
    "`batch`, stripped": "test_batch_on_one_thread",
    "`pile` of 1,000, AVX2": "test_pile_on_one_thread",
    "Box3D's large pyramid": "test_box3d_scene_on_one_thread[large_pyramid-200-1.0]",
    "Box3D's joint grid": "test_box3d_scene_on_one_thread[joint_grid-100-1.0]",
}
RIVALS = {"rapier3d": "rapier3d", "robox3d": "Box3D", "mujoco": "MuJoCo"}
JOINTED = {"door": "A door", "chain": "A chain of 30 links", "ragdolls": "100 ragdolls on the floor"}


def figure(name, scale=1, target=None):
    def write(result):
        limit = result.get(target)
        return with_limit(scale * result[name], limit and scale * limit)

    return write


def timed(figures):
    """With its quality, and with its target if it has one."""
    time = with_limit(figures["median_ms"], figures.get("target_ms"))
    return ", ".join(filter(None, [time, quality(figures)]))


def floor(result):
    return number(floors.of_frame(result.figures)) if result.on_h100 else ""


def peers(benchmark, result):
    def described(peer):
        return ", ".join(filter(None, [f"{peer.engine} {number(peer.ms)}", peer.quality]))

    return "<br>".join(map(described, PEERS.get(benchmark, []))) if result.is_beside_peers else ""


def lead(benchmark, result):
    if not (result.is_beside_peers and benchmark in PEERS):
        return ""
    return times(min(peer.ms for peer in PEERS[benchmark]) / result["median_ms"])


def speed_up(figures):
    return with_limit(figures["speed_up"], figures.get("target"), "≥", times)


def rival(name, result):
    theirs = result["rivals"].get(name)
    return "" if theirs is None else f"{timed(theirs)}: {speed_up(theirs)}"


def ratio(result, name="ratio", target="target"):
    return with_limit(result[name], result[target], written=times)


def on_each_device(label, benchmark, write):
    return Row(label, [Cell(benchmark.format(device), write) for device in ("cuda", "cpu")])


def on_the_gpu(label, benchmark, write):
    return Row(label, [Cell(benchmark, write), BLANK])


def game_row(label, case):
    writers = [timed, *(figure(f"{part}_ms") for part in GAME_PARTS)]
    return Row(label, [Cell(f"test_game[{case}]", write) for write in writers])


def cloth_row(scene):
    cells = [
        Cell(f"{test}[{device}-{scene}]", timed)
        for device in ("cuda", "cpu")
        for test in ("test_step_at_defaults", "test_step")
    ]
    return Row(f"`{scene}`", [*cells[:2], Cell(cells[1].benchmark, floor), *cells[2:]])


def call_row(label, name):
    microseconds = figure("median_ms", 1e3, "target_ms")
    return on_each_device(
        f"{label}, µs", f"test_one_call_among_ten_thousand_bodies[{{}}-{name}]", microseconds
    )


def parallel_row(label, benchmark):
    return Row(label, [Cell(benchmark.format(power), ratio) for power in (16, 20, 24, 27)])


MS, WORST_MS = figure("median_ms", target="target_ms"), figure("worst_ms", target="target_ms")

SECOND_THREAD = Row(
    "A second thread's gain, in turns", [Cell("test_a_second_thread", speed_up), *[BLANK] * len(GAME_PARTS)]
)

TABLES = {
    "game": Table(
        ["ms", "Frame, strain", *map(str.title, GAME_PARTS)],
        [*(game_row(*each) for each in GAMES.items()), SECOND_THREAD],
    ),
    "cloth": Table(
        ["ms a frame, strain", "GPU", "GPU, stripped", "Its floor", "CPU", "CPU, stripped"],
        list(map(cloth_row, CLOTH)),
    ),
    "surfaces": Table(
        ["ms a frame, strain", "GPU", "CPU"],
        [
            on_each_device("`drop`", "test_drop[{}]", timed),
            on_each_device("`twist`", "test_twist[{}]", timed),
            on_each_device("The outfit", "test_outfit[{}]", timed),
            on_each_device(
                "`game` with surface contact / without", "test_game_with_surface_contact[{}]", ratio
            ),
        ],
    ),
    "gpu peers": Table(
        ["ms a frame, quality", "Treadle", "Peers", "Fastest peer / Treadle"],
        [
            Row(label, [Cell(name, write) for write in (timed, partial(peers, name), partial(lead, name))])
            for label, name in BESIDE_PEERS.items()
        ],
    ),
    "cpu peers": Table(
        ["ms a frame, quality: theirs / ours", "Treadle", *RIVALS.values()],
        [
            Row(label, [Cell(name, timed), *(Cell(name, partial(rival, each)) for each in RIVALS)])
            for label, name in ONE_THREAD.items()
        ],
    ),
    "calls": Table(
        ["", "GPU", "CPU"],
        [
            on_each_device(
                "The host's part of a frame, µs", "test_host_cost[{}-one]", figure("median_ms", 1e3, "aim_ms")
            ),
            call_row("A ray", "ray"),
            call_row("An overlap", "overlap"),
            call_row("Reading a body's position", "read"),
            call_row("Setting its velocity", "set"),
            call_row("An impulse", "impulse"),
            on_each_device(
                "Added to 5 ms of busy Python, ms", "test_a_frame_beside_busy_python[{}]", figure("added_ms")
            ),
            on_each_device(
                "A snapshot of `crowd`, ms", "test_restore_and_step[{}-crowd]", figure("snapshot_ms")
            ),
            on_each_device("Import to first frame, ms", "test_import_to_first_frame[{}-warm-1]", MS),
            on_the_gpu(
                "The same with no kernels cached, s",
                "test_import_to_first_frame[cuda-empty-8]",
                figure("median_ms", 1e-3, "target_ms"),
            ),
            on_each_device("Cook a cape, add it to 100, step, ms", "test_add_a_cape_to_a_hundred[{}]", MS),
            on_the_gpu("The first body, ms", "test_the_first_body", WORST_MS),
            on_the_gpu(
                "The worst of 30 ragdolls that come and go, ms", "test_ragdolls_come_and_go[200]", WORST_MS
            ),
            on_the_gpu("Restoring 1,000 separate cloths, ms", "test_restore_a_thousand_separate_cloths", MS),
            on_the_gpu("Adding a prepared `sheet`, ms", "test_a_prepared_sheet[add]", MS),
            on_the_gpu("Giving it prepared pins, ms", "test_a_prepared_sheet[pinned]", MS),
            on_the_gpu(
                "`crowd` with checkpoints: p99, ms", "test_the_crowd_with_checkpoints[1.0]", figure("p99_ms")
            ),
            *(
                on_each_device(f"{label}, ms a frame", f"test_joints[{{}}-{scene}]", MS)
                for scene, label in JOINTED.items()
            ),
        ],
    ),
    "cliffs": Table(
        ["", "GPU", "CPU"],
        [
            on_each_device(
                "Default cloth / stripped",
                "test_default_cloth[{}]",
                partial(ratio, name="default_ratio", target="default_target"),
            ),
            on_each_device(
                "With self-collision / stripped",
                "test_default_cloth[{}]",
                partial(ratio, name="self_collision_ratio", target="self_collision_target"),
            ),
            on_each_device(
                "10,000 self-colliding particles in one point / flat", "test_a_cloth_in_one_point[{}]", ratio
            ),
            on_each_device(
                "A varying number of the world's spheres / a steady one",
                "test_a_varying_number_of_the_worlds_spheres[{}]",
                ratio,
            ),
            on_each_device("1,024 boxes on a dynamic deck / a static one", "test_cliff[{}-deck-3]", ratio),
            on_each_device(
                "A 4 m box on flat 10 cm triangles / a 0.5 m one", "test_cliff[{}-fine_mesh-8]", ratio
            ),
            on_each_device("400 hulls of 256 corners / boxes", "test_cliff[{}-round_hulls-5]", ratio),
            on_the_gpu(
                "11 cloths of 128² / 10, on 20 multiprocessors",
                "test_an_eleventh_sheet_on_a_small_card",
                ratio,
            ),
            on_each_device(
                "`pushes_bodies` for 1,000 cloths among 10,000 bodies",
                "test_memory_for_pushing_bodies[{}]",
                lambda result: size(result["added_bytes"]),
            ),
        ],
    ),
    "scan and sort": Table(
        ["Our time / CUB's", "2¹⁶", "2²⁰", "2²⁴", "2²⁷"],
        [
            parallel_row("Exclusive scan", "test_scan[{}]"),
            parallel_row("Sort of pairs, 32 bits", "test_sort_pairs[32-{}]"),
            parallel_row("Sort of pairs, low 20 bits", "test_sort_pairs[20-{}]"),
        ],
    ),
}
