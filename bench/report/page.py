"""Puts each table between its markers, and leaves the prose alone."""

import re

from tables import TABLES

MARKED = re.compile(r"(<!-- table: ([^>]+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def line(cells):
    return f"| {' | '.join(cells)} |"


def markdown(table, results):
    """Below it goes the hardware of the rows that it has."""
    lines, hardware = [], []
    for row in table.rows:
        if (result := results.get(row.benchmark)) and (cells := row.cells(result)):
            lines.append(line([row.label, *cells]))
            hardware.append(result.hardware)
    if not lines:
        return "Not in the saved runs."
    grid = "\n".join([line(table.heading), "|---" * len(table.heading) + "|", *lines])
    return "\n\n".join(filter(None, [grid, f"<sub>{' '.join(dict.fromkeys(hardware))}</sub>", table.note]))


def rewritten(page, results):
    def fill(match):
        opening, name, closing = match.groups()
        if name not in TABLES:
            raise ValueError(f"the page asks for the table {name!r}, which is none of {', '.join(TABLES)}")
        if match[0].count("<!-- table:") > 1:  # the prose up to the next table would be lost
            raise ValueError(f"the table {name!r} has no <!-- end -->")
        return f"{opening}\n{markdown(TABLES[name], results)}\n\n{closing}"

    return MARKED.sub(fill, page)
