"""Searching a table by column, beside Parquet's filters."""

from functools import partial

import pandas as pd

import h5lite
from tests.benchmarks.targets import Target
from tests.benchmarks.timing import timed
from tests.benchmarks.workloads import flights, generator

COLUMNS = ["carrier", "dep_delay", "distance"]
ROW_GROUP = 131_072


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
    print(f"\n| Three columns of {len(table):,} rows, where | Rows | h5lite | Parquet | Faster by |")
    print("|---|--:|--:|--:|--:|")
    for where, filters in searches(len(table)).items():
        calls = (
            partial(h5lite.h5_read, folder / "flights.h5", "x", where=where, columns=COLUMNS),
            partial(pd.read_parquet, folder / "flights.parquet", columns=COLUMNS, filters=filters),
        )
        want = table.query(where)[COLUMNS]
        pd.testing.assert_frame_equal(calls[0](), want)
        pd.testing.assert_frame_equal(calls[1]().reset_index(drop=True), want.reset_index(drop=True))
        ours, theirs = map(min, zip(*([timed(call)[0] for call in calls] for _ in range(repeats))))
        times = f"{1000 * ours:.1f} ms | {1000 * theirs:.1f} ms | {theirs / ours:.1f}×"
        print(f"| `{where}` | {len(want):,} | {times} |", flush=True)
        yield Target(f"`{where}`, over Parquet", theirs / ours, 1)
