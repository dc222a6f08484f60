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


def with_limit(value, limit, sign="≤", written=number):
    if limit is None:
        return written(value)
    is_missed = value > limit if sign == "≤" else value < limit
    return f"{written(value)} ({sign} {limit:g}{', **missed**' * is_missed})"


def quality(figures):
    if figures.get("top") is not None:
        return f"top at {figures['top']:.3f} m"
    if figures.get("drift") is not None:
        return f"drift {figures['drift']:.2f} m"
    return percent(figures.get("mean_strain"))
