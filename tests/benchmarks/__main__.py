"""Time h5lite beside each peer, check that the values came back, and print the ratios and the targets.

python -m tests.benchmarks [--scale 10] [--plot FILE] [WORD ...]
"""

import argparse
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

from tests.benchmarks.costs import measure_memory, measure_sizes, print_growth, print_imports
from tests.benchmarks.groups import measure_groups
from tests.benchmarks.searches import measure_searches
from tests.benchmarks.targets import print_targets, targets_of
from tests.benchmarks.timing import rows_of, run
from tests.benchmarks.workloads import ARRAYS, WORKLOADS, WRITES_ONLY

PARTS = ("arrays", "searches", "groups", "sizes", "growth", "memory", "imports")


def print_row(row):
    write = f"{1000 * row.ours.write:,.0f} ms | {row.write:.1f}×"
    rest = "| |" if is_write_only(row) else f"{1000 * row.ours.read:,.0f} ms | {row.read:.1f}× | {row.size:.3f}"
    print(f"| {row.job} | {row.peer} | {write} | {rest} |", flush=True)


def is_write_only(row):
    return row.job.startswith(WRITES_ONLY)


def measure_jobs(jobs, scale, repeats, folder):
    if jobs:
        print("| Job | Peer | Write | Faster by | Read | Faster by | File size |\n|---|---|--:|--:|--:|--:|--:|")
    for job in jobs:
        for row in rows_of(job, run(WORKLOADS[job], scale, repeats, folder)):
            print_row(row)
            yield row


def measure_parts(parts, scale, repeats, folder):
    if "searches" in parts:
        yield from measure_searches(scale, repeats, folder)
    if "groups" in parts:
        yield from measure_groups(scale, repeats, folder)
    if "sizes" in parts:
        yield from measure_sizes()
    if "growth" in parts:
        print_growth(folder)
    if "memory" in parts and sys.platform == "linux":
        yield from measure_memory(scale, folder)
    if "imports" in parts:
        print_imports()


def plot(rows, path):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(8, 0.3 * len(rows) + 1), layout="constrained")
    writes, reads = [row.write for row in rows], [np.nan if is_write_only(row) else row.read for row in rows]
    for label, shift, ratios in (("write", -0.2, writes), ("read", 0.2, reads)):
        axes.barh(np.arange(len(rows)) + shift, np.array(ratios) - 1, 0.4, left=1, label=label)
    axes.set_xscale("log")
    axes.set_xticks([0.25, 0.5, 1, 2, 5, 10, 20], ["0.25×", "0.5×", "1×", "2×", "5×", "10×", "20×"])
    axes.set_yticks(range(len(rows)), [f"{row.job} ({row.peer})" for row in rows])
    axes.set(xlabel="h5lite's speed over the peer's", ylim=(len(rows) - 0.5, -0.5))
    axes.axvline(1, color="black", linewidth=0.8)
    axes.minorticks_off()
    axes.legend()
    figure.savefig(path, dpi=100)


def chosen_jobs(words):
    """A job's whole name picks that job alone."""
    names = {*words, *(ARRAYS if "arrays" in words else ())}
    pieces = names - {*WORKLOADS, *PARTS}
    return [job for job in WORKLOADS if job in names or any(piece in job for piece in pieces)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help=f"run only the jobs that these name, or the parts {', '.join(PARTS)}")
    parser.add_argument("--scale", type=float, default=1, help="multiply the size of every job")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", help="where to write; by default, the temporary folder")
    parser.add_argument("--plot", help="save a chart of the ratios")
    options = parser.parse_args()
    words = options.words or [*WORKLOADS, *PARTS]
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        run(WORKLOADS[ARRAYS[0]], 0.05, 1, Path(folder))  # so that no job pays for imports
        settings = options.scale, options.repeats, Path(folder)
        rows = list(measure_jobs(chosen_jobs(words), *settings))
        targets = [*targets_of(rows), *measure_parts(words, *settings)]
    if targets:
        print_targets(targets)
    if options.plot:
        plot(rows, options.plot)


if __name__ == "__main__":
    main()
