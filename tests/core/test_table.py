"""What a table tells its readers has changed."""

import numpy as np

from treadle.core.table import Table


def table_of(count):
    table = Table(np.dtype([("value", np.int64), ("made_at", np.int64)]), ("made_at",), 8)
    table.put(table.find_room(count), table.blank(count))
    return table


def test_touched_slots_are_joined_into_runs():
    table = table_of(100)
    log = table.watch("reader")
    assert table.runs(log) == [(0, 104)]
    log.clear()
    for first, stop in [(50, 60), (0, 1), (52, 53), (60, 61), (4, 5), (100, 200), (300, 301)]:
        table.touch(slice(first, stop))
    assert table.runs(log) == [(0, 1), (4, 5), (50, 61), (100, 104)]
    assert table.runs(log, gap=3) == [(0, 5), (50, 61), (100, 104)]


def test_the_first_gap_that_fits_is_used():
    table = table_of(16)
    for first, stop in [(0, 2), (4, 7), (14, 16)]:
        table.free(slice(first, stop))
    assert [table.find_room(count, 1).start for count in (1, 2, 3, 4)] == [1, 4, 4, 14]
    assert len(table.records) == 24


def test_a_log_that_nobody_reads_stays_short():
    table = table_of(16)
    log = table.watch("reader")
    for first in range(16):
        for stop in range(first + 1, 17):
            table.put(slice(first, stop), table.blank(1))
    assert len(log) <= 18 and table.runs(log) == [(0, 16)]
