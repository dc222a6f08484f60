"""How figures are written. A figure that is missing leaves its cell empty."""

import math


def number(value):
    """Three significant digits, or all of a whole number's."""
    if value is None:
        return ""
    places = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:,.{min(max(places, 0), 3)}f}"


def times(ratio):
    return "" if ratio is None else f"{number(ratio)}\N{MULTIPLICATION SIGN}"


def percent(share):
    return "" if share is None else f"{100 * share:.3g}%" if share >= 1e-3 else f"{share:.2%}"


def size(nbytes):
    return f"{number(nbytes / 2**20)} MiB" if nbytes >= 2**20 else f"{number(nbytes / 2**10)} KiB"


def at_most(value, target, written=number):
    return "" if target is None else f"≤ {written(target)}" + " **missed**" * (value > target)


def at_least(value, target, written=number):
    return "" if target is None else f"≥ {written(target)}" + " **missed**" * (value < target)


def quality(figures):
    if figures.get("top") is not None:
        return f"top at {figures['top']:.2f} m"
    return f"{percent(figures['mean_strain'])}, {percent(figures['p99_strain'])}"
