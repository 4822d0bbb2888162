"""What h5lite means to reach, and whether a run did."""

from statistics import geometric_mean
from typing import NamedTuple

from tests.benchmarks.workloads import ARRAYS


class Target(NamedTuple):
    name: str
    figure: float
    bar: float
    is_ceiling: bool = False  # a speed has to reach its bar; a size has to stay within it

    @property
    def is_met(self):
        return self.figure <= self.bar if self.is_ceiling else self.figure >= self.bar


class Bars(NamedTuple):
    """For a job, against the best of the peers whose names start like this."""

    peer: str
    write: float
    read: float | None = None
    size: float | None = None


BARS = {
    "flights": Bars("to_hdf", 10, 7),
    "flights by column": Bars("Parquet", 1, 1, 0.95),
    "flights by column, zstd": Bars("Parquet", 1.2, 1.2, 0.95),
    "5,000 small arrays": Bars("h5py", 3, 2.5),
    "100 small writes": Bars("h5py with fsync", 0.6),
    "a matrix, row by row": Bars("h5py", 2.5),
    "2,000 datasets with attributes": Bars("h5py", 1),
    "2,000 datasets, then attributes": Bars("h5py", 1),
}


def targets_of(rows):
    arrays = [row for row in rows if row.job in ARRAYS]
    if len(arrays) == len(ARRAYS):
        yield Target("four arrays: write, over h5py", geometric_mean(row.write for row in arrays), 12)
        yield Target("four arrays: read, over h5py", geometric_mean(row.read for row in arrays), 5)
        yield Target("four arrays: largest size, over h5py's", max(row.size for row in arrays), 1.03, True)
    for job, bars in BARS.items():
        if own := [row for row in rows if row.job == job and row.peer.startswith(bars.peer)]:
            yield from _against_the_best(job, own, bars)


def _against_the_best(job, rows, bars):
    yield Target(f"{job}: write, over {bars.peer}", min(row.write for row in rows), bars.write)
    if bars.read:
        yield Target(f"{job}: read, over {bars.peer}", min(row.read for row in rows), bars.read)
    if bars.size:
        yield Target(f"{job}: size, over {bars.peer}'s", max(row.size for row in rows), bars.size, True)


def print_targets(targets):
    print("\n| Target | Measured | Bar | Met |\n|---|--:|--:|---|")
    for target in targets:
        bar = f"{'≤' if target.is_ceiling else '≥'} {target.bar:g}"
        print(f"| {target.name} | {target.figure:.3g} | {bar} | {'yes' if target.is_met else '**no**'} |")
