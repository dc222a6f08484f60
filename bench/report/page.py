"""Puts each table between its markers, and leaves the prose alone."""

import re

from tables import TABLES, FixedTable

MARKED = re.compile(r"(<!-- table: ([^>]+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def line(cells):
    return f"| {' | '.join(cells)} |"


def grid(heading, rows):
    return "\n".join([line(heading), "|---" * len(heading) + "|", *map(line, rows)])


def markdown(table, results):
    """Below it goes the hardware of the rows that it has."""
    if isinstance(table, FixedTable):
        return grid(*table)
    rows, hardware = [], []
    for row in table.rows:
        if (result := results.get(row.benchmark)) and (cells := row.cells(result)):
            rows.append([row.label, *cells])
            hardware.append(result.hardware)
    if not rows:
        return "Not in the saved runs."
    return f"{grid(table.heading, rows)}\n\n<sub>{' '.join(dict.fromkeys(hardware))}</sub>"


def rewritten(page, results):
    def fill(match):
        opening, name, closing = match.groups()
        if name not in TABLES:
            raise ValueError(f"the page asks for the table {name!r}, which is none of {', '.join(TABLES)}")
        if match[0].count("<!-- table:") > 1:  # the prose up to the next table would be lost
            raise ValueError(f"the table {name!r} has no <!-- end -->")
        return f"{opening}\n{markdown(TABLES[name], results)}\n\n{closing}"

    return MARKED.sub(fill, page)
