"""Puts each table between its markers, and leaves the prose alone."""

import re

from tables import TABLES

MARKED = re.compile(r"(<!-- table: ([^>]+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def line(cells):
    return f"| {' | '.join(cells)} |"


def grid(heading, rows):
    return "\n".join([line(heading), "|---" * len(heading) + "|", *map(line, rows)])


def markdown(table, results):
    """A row with no figure is left out."""
    rows = [[row.label, *(cell.text(results) for cell in row.cells)] for row in table.rows]
    rows = [row for row in rows if any(row[1:])]
    return grid(table.heading, rows) if rows else "Not in the saved runs."


def machines(results):
    return "\n".join(f"- {each}" for each in sorted({result.hardware for result in results.values()}))


def rewritten(page, results):
    def fill(match):
        opening, name, closing = match.groups()
        if name not in (names := [*TABLES, "machines"]):
            raise ValueError(f"the page asks for the table {name!r}, which is none of {', '.join(names)}")
        if match[0].count("<!-- table:") > 1:  # the prose up to the next table would be lost
            raise ValueError(f"the table {name!r} has no <!-- end -->")
        text = markdown(TABLES[name], results) if name in TABLES else machines(results)
        return f"{opening}\n{text}\n\n{closing}"

    return MARKED.sub(fill, page)
