"""Prints the worst of many seeded walks of controllers in each level, and counts the moves out of bounds."""

import argparse
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.walks import LEVELS, walk

RATES = (30, 60, 90, 144)
BOUNDS = {"depths": 0.0, "shortfalls": 0.5, "jitters": 1e-3}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("levels", nargs="*", default=list(LEVELS))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seeds", type=int, default=40)
    options = parser.parse_args()
    for level in options.levels:
        walks = [
            walk(options.device, level, RATES[seed % len(RATES)], seed, count=24)
            for seed in range(options.seeds)
        ]
        print(f"{level}: {sum(each.gaps.size for each in walks):,} moves")
        for name, bound in BOUNDS.items():
            values = [getattr(each, name) for each in walks]
            seed = int(np.argmax([each.max() for each in values]))
            frame, walker = np.unravel_index(values[seed].argmax(), values[seed].shape)
            over = sum(int((each > bound).sum()) for each in values)
            where = f"seed {seed}, frame {frame}, walker {walker}"
            print(f"  {name} {values[seed].max():.5f} ({where}), {over} over {bound:g}")


if __name__ == "__main__":
    main()
