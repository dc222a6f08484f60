"""Our times beside the peers', as dots on a logarithmic scale."""

import matplotlib
from matplotlib.figure import Figure

from cells import number
from separate_runs import PEERS
from tables import BESIDE_PEERS, ONE_THREAD, RIVALS

ABOVE, BELOW, LEFT = (0, 9), (0, -9), (-15, 0)
# Colour, marker, and where its figure is written from it, in points.
STYLES = {
    "Treadle": ("#c8372d", "o", ABOVE),
    "NvCloth": ("#2a6fb0", "s", BELOW),
    "Newton": ("#2e8b57", "D", BELOW),
    "PhysX": ("#b0489a", "P", BELOW),
    RIVALS["robox3d"]: ("#555555", "X", LEFT),
    RIVALS["rapier3d"]: ("#7b52ab", "^", BELOW),
    RIVALS["mujoco"]: ("#c98200", "v", ABOVE),
}
WIDTH, ROW_HEIGHT, PANEL_MARGIN = 8, 0.42, 1.3  # inches


def gpu_rows(results):
    for label, benchmark in BESIDE_PEERS.items():
        if (result := results.get(benchmark)) and result.is_beside_peers and benchmark in PEERS:
            yield (
                label,
                {"Treadle": result["median_ms"], **{peer.engine: peer.ms for peer in PEERS[benchmark]}},
            )


def cpu_rows(results):
    """A batch is shown per cape, since a peer runs only one."""
    for label, benchmark in ONE_THREAD.items():
        if result := results.get(benchmark):
            cloths, rivals = result.get("cloths") or 1, result["rivals"]
            ours = result["median_ms"] / cloths
            theirs = {RIVALS[name]: ours * rivals[name]["speed_up"] for name in RIVALS if name in rivals}
            yield f"a cape in {label}" if cloths > 1 else label, {"Treadle": ours, **theirs}


def draw_panel(axes, title, rows):
    for place, dots in enumerate(rows.values()):
        axes.hlines(place, min(dots.values()), max(dots.values()), color="#cccccc", zorder=1)
    for name, (colour, marker, side) in STYLES.items():
        points = [(dots[name], place) for place, dots in enumerate(rows.values()) if name in dots]
        if points:
            axes.scatter(*zip(*points, strict=True), color=colour, marker=marker, label=name, zorder=2)
        for point in points:
            where = {"xytext": side, "textcoords": "offset points", "ha": "center", "va": "center"}
            axes.annotate(number(point[0]), point, color=colour, fontsize=7.5, **where)
    axes.set(xscale="log", xlabel="ms a frame", ylim=(len(rows) - 0.4, -0.6))
    axes.set_yticks(range(len(rows)), [label.replace("`", "") for label in rows])
    axes.xaxis.set_major_formatter("{x:g}")
    axes.tick_params(which="minor", labelbottom=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(title, loc="left", fontweight="bold")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)


def draw(results, path):
    panels = {"GPU": dict(gpu_rows(results)), "One CPU thread": dict(cpu_rows(results))}
    panels = {title: rows for title, rows in panels.items() if rows}
    if not panels:
        return
    heights = [PANEL_MARGIN + ROW_HEIGHT * len(rows) for rows in panels.values()]
    figure = Figure((WIDTH, sum(heights)), layout="constrained")
    column = figure.subplots(len(panels), squeeze=False, height_ratios=list(map(len, panels.values())))
    for axes, (title, rows) in zip(column.flat, panels.items(), strict=True):
        draw_panel(axes, title, rows)
    # The same runs give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "treadle", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})
