"""Tables by column beside Parquet with pandas' defaults: writing, reading and searching the flights.

python -m tests.benchmarks.tables [--scale 10]
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

import h5lite
from tests.benchmarks.__main__ import print_row, rows_of, run, timed
from tests.benchmarks.workloads import Contestant, Workload, flights, ours

BY_COLUMN = Workload(
    flights,
    {
        "h5lite": ours(format="columns"),
        "h5lite, zstd": ours(format="columns", compress="zstd"),
        "Parquet": Contestant(pd.DataFrame.to_parquet, pd.read_parquet),
    },
)
COLUMNS = ["carrier", "dep_delay", "distance"]
ROW_GROUP = 131_072


def searches(rows):
    """Each condition, and the same as Parquet's filters."""
    first = rows // 2
    return {
        f"{first} <= key < {first + 1000}": [("key", ">=", first), ("key", "<", first + 1000)],
        "origin == 'JFK' and dep_delay > 300": [("origin", "==", "JFK"), ("dep_delay", ">", 300)],
    }


def print_searches(scale, repeats, folder):
    table = flights(10 * scale)
    table["key"] = range(len(table))
    h5lite.h5_write(table, folder / "flights.h5", "x", format="columns")
    table.to_parquet(folder / "flights.parquet", row_group_size=ROW_GROUP)
    print(
        f"\n| Three columns of {len(table):,} rows, where | Rows | h5lite | Faster than Parquet by |\n|---|--:|--:|--:|"
    )
    for where, filters in searches(len(table)).items():
        calls = (
            partial(h5lite.h5_read, folder / "flights.h5", "x", where=where, columns=COLUMNS),
            partial(pd.read_parquet, folder / "flights.parquet", columns=COLUMNS, filters=filters),
        )
        want = table.query(where)[COLUMNS]
        pd.testing.assert_frame_equal(calls[0](), want)
        pd.testing.assert_frame_equal(calls[1]().reset_index(drop=True), want.reset_index(drop=True))
        own, theirs = map(min, zip(*([timed(call)[0] for call in calls] for _ in range(repeats))))
        print(f"| `{where}` | {len(want):,} | {1000 * own:.1f} ms | {theirs / own:.1f}× |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiply the size of every job")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--folder", help="where to write; by default, the temporary folder")
    options = parser.parse_args()
    print("| Job | Peer | Write | Faster by | Read | Faster by | File size |\n|---|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        for row in rows_of("flights by column", run(BY_COLUMN, options.scale, options.repeats, Path(folder))):
            print_row(*row)
        print_searches(options.scale, options.repeats, Path(folder))


if __name__ == "__main__":
    main()
