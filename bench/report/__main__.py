"""Rewrites the tables and the plot of the performance page from saved runs of the benchmarks."""

import argparse
from pathlib import Path

from page import rewritten
from plot import draw
from runs import read_runs

BENCH = Path(__file__).resolve().parent.parent

parser = argparse.ArgumentParser(prog="python bench/report", description=__doc__)
parser.add_argument(
    "runs", nargs="+", type=Path, metavar="JSON", help="of a benchmark in several, the last counts"
)
parser.add_argument("--page", type=Path, default=BENCH.parent / "docs" / "performance.md", metavar="FILE")
options = parser.parse_args()
picture = options.page.parent / "images" / "performance.svg"
try:
    results = read_runs(options.runs)
    text = rewritten(options.page.read_text(encoding="utf-8"), results)
    picture.parent.mkdir(exist_ok=True)
    draw(results, picture)
    options.page.write_text(text, encoding="utf-8")
except (OSError, ValueError) as error:
    parser.error(str(error))
print(f"wrote {options.page} and {picture}")
