"""The page's tables: for each, its heading, and the benchmark and the cells of every row."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import floors
from cells import at_least, at_most, number, percent, quality, size, times
from separate_runs import BY_SETTINGS, EARLIER, SAME_RUN


class Row(NamedTuple):
    label: str
    benchmark: str
    cells: Callable  # of a result; None drops the row


class Table(NamedTuple):
    heading: list[str]
    rows: list[Row]


class FixedTable(NamedTuple):
    """Of figures that no saved run holds."""

    heading: list[str]
    rows: list[list[str]]


DEVICES = {"cuda": "GPU", "cpu": "CPU"}
SCENES = ["cape", "batch", "crowd", "sheet", "irregular", "sail", "fold", "pile"]
STRAIN = "Strain: mean, p99"
RIVALS = {
    "scalar": "our scalar kernels",
    "one_thread": "one thread",
    "rapier3d": "rapier3d",
    "mujoco": "MuJoCo",
}


def gpu_scenes():
    for scene in SCENES:
        yield f"`{scene}`", f"test_step[cuda-{scene}]"
        yield f"`{scene}`, positions read", f"test_step_and_read_positions[{scene}]"


def scene_cells(result):
    return [number(result["median_ms"]), number(result["p99_ms"]), quality(result), size(result["bytes"])]


def target_cells(result):
    time = at_most(result["median_ms"], result.get("target_ms"), "{:g} ms".format)
    strain = at_most(result.get("mean_strain"), result.get("target_strain"), percent)
    return [*scene_cells(result), ", ".join(filter(None, [time, strain]))]


def described(figure):
    details = ", ".join(filter(None, [figure.quality, figure.remark]))
    return number(figure.ms) + (f" ({details})" if details else "")


def peers_cell(peers):
    return "<br>".join(f"{peer.engine} {described(peer)}" for peer in peers)


def same_run_cells(comparison):
    ours, peers, verdict = comparison
    lead = verdict or times(min(peer.ms for peer in peers) / ours.ms)
    return [described(ours), peers_cell(peers), lead]


def earlier_cells(benchmark, result):
    """The peers ran on an H100."""
    if not (result.on_h100 and benchmark in EARLIER):
        return None
    return [
        f"{number(result['median_ms'])} ({percent(result['mean_strain'])})",
        peers_cell(EARLIER[benchmark]),
    ]


def settings_cells(stripped, default, self_colliding):
    return [
        number(stripped),
        number(default),
        f"{default / stripped:.1f}\N{MULTIPLICATION SIGN}",
        number(self_colliding),
    ]


def floor_cells(result):
    """The floors are an H100's."""
    if not result.on_h100:
        return None
    ours, (floor, limit) = result["median_ms"], floors.of_frame(result.figures)
    return [number(ours), f"{number(floor)} ({limit})", times(ours / floor)]


def rival_name(rival, result):
    return f"{RIVALS[rival]} {result.machine['peers'].get(rival, '')}".strip()


def rival_cells(rival, result):
    if (theirs := result["rivals"].get(rival)) is None:
        return None
    return [
        rival_name(rival, result),
        number(theirs["median_ms"]),
        quality(theirs),
        times(theirs["speed_up"]),
        at_least(theirs["speed_up"], theirs.get("target"), "{:g}".format),
    ]


def irregular_cells(result):
    ratio = result["ratio"]
    limit = at_most(ratio, result["target"], "{:g}".format)
    return [f"{result['ns']:.3g}", f"{result['sheet_ns']:.3g}", times(ratio), limit]


def growth_cells(result):
    growths = result["time_growth"], result["memory_growth"]
    return [*scene_cells(result), *map(times, growths), at_most(max(growths), result["target"], str)]


def checkpoint_cells(result):
    limit = at_most(result["p99_ms"], result.get("target_p99_ms"))
    return [*(number(result[name]) for name in ("median_ms", "p99_ms", "worst_ms")), limit]


def host_cells(result):
    microseconds = 1e3 * result["median_ms"]
    return [number(microseconds), at_most(microseconds, 1e3 * result["aim_ms"], "{:g}".format)]


def parallel_cells(result):
    ours, floor = result["median_ms"], floors.of_scan_or_sort(result.figures) if result.on_h100 else None
    return [
        number(1e3 * ours),
        number(1e3 * result["cub_ms"]),
        times(result["ratio"]),
        at_most(result["ratio"], result["target"], "{:g}".format),
        *([number(1e3 * floor), times(ours / floor)] if floor else ["", ""]),
    ]


def batch_memory_cells(result):
    return [number(result["bytes_a_particle"]), at_most(result["bytes_a_particle"], result["target"], str)]


def plain(*names, scale=1):
    return lambda result: [number(scale * result[name]) for name in names]


def joint_cells(result):
    return [number(result["median_ms"]), number(result["gap_mm"])]


def throw_cells(result):
    return [f"{result['throws']:,}", str(result["lost"])]


def on_each_device(label, benchmark, cells):
    return [Row(f"{label}, {DEVICES[device]}", benchmark.format(device), cells) for device in DEVICES]


MS, MICROSECONDS = plain("median_ms"), plain("median_ms", scale=1e3)
SCENE_HEADING = ["Scene", "ms a frame", "p99", STRAIN, "Memory"]
JOINTED = {
    "door": "A door",
    "chain": "A chain of 30 links",
    "ragdolls": "100 ragdolls on the floor",
    "small net": "A net of 64 knots, solved directly",
    "large net": "A net of 1,024 knots, iterated",
}
ONE_THREAD = {
    "`cape`": "test_cape_on_one_thread",
    "`batch`": "test_batch_on_one_thread",
    "`batch`, two threads": "test_batch_on_two_threads",
    "`pile` of 1,000": "test_pile_on_one_thread",
}
PARALLEL = {
    "Exclusive scan": "test_scan[{}]",
    "Sort of pairs, 32 bits": "test_sort_pairs[32-{}]",
    "Sort of pairs, low 20 bits": "test_sort_pairs[20-{}]",
}

TABLES = {
    "gpu": Table([*SCENE_HEADING, "Target"], [Row(*scene, target_cells) for scene in gpu_scenes()]),
    "settings": FixedTable(
        ["ms a frame", "Stripped", "Default", "Default / stripped", "With self-collision"],
        [[label, *settings_cells(*figures)] for label, figures in BY_SETTINGS.items()],
    ),
    "gpu peers": FixedTable(
        ["Scene", "Treadle, ms (quality)", "Peers, ms (quality)", "Fastest peer / Treadle"],
        [[label, *same_run_cells(comparison)] for label, comparison in SAME_RUN.items()],
    ),
    "earlier peers": Table(
        ["Scene", "Treadle, ms (strain)", "Peers, ms (strain)"],
        [Row(label, name, partial(earlier_cells, name)) for label, name in gpu_scenes()],
    ),
    "floors": Table(
        ["Scene", "ms a frame", "Floor, ms (largest term)", "Ours / floor"],
        [Row(*scene, floor_cells) for scene in gpu_scenes()],
    ),
    "cpu": Table(SCENE_HEADING, [Row(f"`{name}`", f"test_step[cpu-{name}]", scene_cells) for name in SCENES]),
    "one thread": Table(SCENE_HEADING, [Row(*scene, scene_cells) for scene in ONE_THREAD.items()]),
    "cpu peers": Table(
        ["Scene", "Against", "Its ms a frame", STRAIN, "Speed-up", "Target"],
        [Row(*scene, partial(rival_cells, rival)) for scene in ONE_THREAD.items() for rival in RIVALS],
    ),
    "irregular": Table(
        ["ns a constraint and substep", "`irregular`", "`sheet`", "Ratio", "Target"],
        [Row(DEVICES[name], f"test_irregular_beside_the_sheet[{name}]", irregular_cells) for name in DEVICES],
    ),
    "ten times": Table(
        [*SCENE_HEADING, "Growth of a substep's time", "Of memory", "Target"],
        [
            Row("10,240 capes", "test_ten_times_the_size[crowd]", growth_cells),
            Row("A sail of 10.5 million particles", "test_ten_times_the_size[sail]", growth_cells),
            Row("40,960 boxes", "test_ten_times_the_size[pile]", growth_cells),
        ],
    ),
    "batch memory": Table(
        ["With default settings", "Device bytes a particle", "Target"],
        [Row("16,384 capes", "test_device_memory_of_a_batch", batch_memory_cells)],
    ),
    "characters": Table(
        [*SCENE_HEADING, "Target"],
        [
            Row("1,024 characters", "test_skinned_characters[on the device]", target_cells),
            Row("The same, normals read", "test_skinned_characters[on the host]", target_cells),
            Row("`towers`", "test_towers", target_cells),
            Row("`pour`", "test_mixed_bodies_poured_into_a_bin", target_cells),
        ],
    ),
    "joints": Table(
        ["Scene", "ms a frame", "Widest gap at the end, mm"],
        [
            row
            for scene, label in JOINTED.items()
            for row in on_each_device(label, f"test_joints[{{}}-{scene}]", joint_cells)
        ],
    ),
    "throws": Table(
        ["", "Throws", "Lost"], on_each_device("In a closed room", "test_no_throw_is_lost[{}]", throw_cells)
    ),
    "sleep and overlap": Table(
        ["", "Figure"],
        [
            Row(
                "A sleeping crowd's kernel time, as a share of a waking one's",
                "test_a_sleeping_crowd",
                lambda result: [percent(result["share_of_the_awake_kernel"])],
            ),
            Row(
                "A frame of 16 capes and the pile",
                "test_cloth_and_bodies_overlap",
                lambda result: [
                    f"{number(result['together_ms'])} ms; on one stream, {number(result['in_turn_ms'])}"
                ],
            ),
        ],
    ),
    "checkpoints": Table(
        ["`crowd` on the GPU, ms", "Median", "p99", "Worst", "Target for p99"],
        [
            Row("A checkpoint each second", "test_the_crowd_with_checkpoints[1.0]", checkpoint_cells),
            Row("No checkpoints", "test_the_crowd_with_checkpoints[inf]", checkpoint_cells),
            Row("A checkpoint every frame", "test_the_crowd_with_checkpoints[0.0]", checkpoint_cells),
        ],
    ),
    "host cost": Table(
        ["The host's cost of a frame", "µs", "Aim"],
        [
            *on_each_device("One cloth", "test_host_cost[{}-one]", host_cells),
            Row("A batch of 4,096, GPU", "test_host_cost[cuda-batch]", host_cells),
            Row("4,096 separate cloths, GPU", "test_host_cost[cuda-separate]", host_cells),
        ],
    ),
    "game loop": Table(
        ["", "ms"],
        [
            *on_each_device("Added to busy Python", "test_a_frame_beside_busy_python[{}]", plain("added_ms")),
            *on_each_device("A snapshot of `cape`", "test_restore_and_step[{}-cape]", plain("snapshot_ms")),
            *on_each_device("A snapshot of `crowd`", "test_restore_and_step[{}-crowd]", plain("snapshot_ms")),
            *on_each_device("Import to first frame", "test_import_to_first_frame[{}-warm-1]", MS),
            Row("The same, GPU, from NVRTC's own cache", "test_import_to_first_frame[cuda-empty-8]", MS),
        ],
    ),
    "changes": Table(
        ["", "ms"],
        [
            *on_each_device("Cook a cape, add it to 100, step", "test_add_a_cape_to_a_hundred[{}]", MS),
            *on_each_device("Add a cooked cape, step, remove it", "test_add_step_remove[{}]", MS),
            Row("Cook a million particles in grid order", "test_a_million_particles[regular]", MS),
            Row("The same, shuffled", "test_a_million_particles[shuffled]", MS),
        ],
    ),
    "growth": Table(
        ["Growth, MiB", "Host", "Device"],
        [
            *on_each_device(
                "10,000 cycles of add, step, remove",
                "test_add_step_remove[{}]",
                plain("host_growth_mib", "gpu_growth_mib"),
            ),
            *on_each_device(
                "100,000 frames of random changes",
                "test_random_changes_keep_memory_and_threads_flat[{}]",
                plain("host_growth_mb", "device_growth_mb"),
            ),
        ],
    ),
    "scan and sort": Table(
        ["", "µs a call", "CUB", "Ours / CUB", "Target", "Floor", "Ours / floor"],
        [
            Row(f"{label}, 2<sup>{power}</sup>", name.format(power), parallel_cells)
            for label, name in PARALLEL.items()
            for power in (16, 20, 24, 27)
        ],
    ),
    "tasks": Table(
        ["", "µs"],
        [
            Row("One solver", "test_frame[1-solver]", MICROSECONDS),
            Row("Two solvers", "test_frame[2-solvers]", MICROSECONDS),
            Row("One solver and 8 tasks, inline", "test_frame[8-tasks-inline]", MICROSECONDS),
            Row("One solver and 8 tasks, on 2 workers", "test_frame[8-tasks-2-workers]", MICROSECONDS),
        ],
    ),
    "launches": Table(
        ["On the host", "µs"],
        [
            Row("A prepared launch", "test_prepared_launch", MICROSECONDS),
            Row("The same, with `record` and `synchronize`", "test_prepared_launch_and_wait", MICROSECONDS),
            Row("`kernel.launch` with three arguments", "test_launch", MICROSECONDS),
            Row("Allocating and closing 16 KB", "test_allocate_and_close[device]", MICROSECONDS),
            Row("A one-line module, cached and loaded", "test_module_from_a_warm_cache", MICROSECONDS),
        ],
    ),
}
