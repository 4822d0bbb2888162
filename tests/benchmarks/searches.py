"""Searching a table by column, beside Parquet's filters."""

from functools import partial

import pandas as pd

import h5lite
from tests.benchmarks.targets import Target
from tests.benchmarks.timing import timed
from tests.benchmarks.workloads import flights, generator

COLUMNS = ["carrier", "dep_delay", "distance"]
ROW_GROUP = 131_072
TURNS = 5  # for each repeat, since so short a time varies the most


def searches(rows):
    """Each condition, and the same as Parquet's filters."""
    first = int(generator().integers(rows - 1000))  # the middle would always be where two of our chunks meet
    return {
        f"{first} <= key < {first + 1000}": [("key", ">=", first), ("key", "<", first + 1000)],
        "origin == 'JFK' and dep_delay > 300": [("origin", "==", "JFK"), ("dep_delay", ">", 300)],
    }


def measure_searches(scale, repeats, folder):
    """The table is ten times the flights already, so it gets no larger."""
    table = flights(10 * min(scale, 1))
    table["key"] = range(len(table))
    h5lite.h5_write(table, folder / "flights.h5", "x", format="columns")
    table.to_parquet(folder / "flights.parquet", row_group_size=ROW_GROUP)
    print(f"\n| Three columns of {len(table):,} rows, where | Rows | First search | Later | Parquet | Faster by |")
    print("|---|--:|--:|--:|--:|--:|")
    for where, filters in searches(len(table)).items():
        search = partial(h5lite.h5_read, folder / "flights.h5", "x", where=where, columns=COLUMNS)
        peer = partial(pd.read_parquet, folder / "flights.parquet", columns=COLUMNS, filters=filters)
        want = table.query(where)[COLUMNS]
        pd.testing.assert_frame_equal(search(), want)
        pd.testing.assert_frame_equal(peer().reset_index(drop=True), want.reset_index(drop=True))
        turns = [
            (timed(search)[0], timed(peer, is_first=False)[0], timed(search, is_first=False)[0])
            for _ in range(TURNS * repeats)
        ]
        first, theirs, ours = map(min, zip(*turns))
        times = f"{1000 * first:.1f} ms | {1000 * ours:.1f} ms | {1000 * theirs:.1f} ms | {theirs / ours:.1f}×"
        print(f"| `{where}` | {len(want):,} | {times} |", flush=True)
        yield Target(f"`{where}`, over Parquet", theirs / ours, 1)
