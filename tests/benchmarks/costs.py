"""What h5lite costs on its own: in space, as a file grows, in memory, and to import."""

import io
import statistics
import subprocess
import sys
import time

import h5py
import numpy as np
import pandas as pd

import h5lite
from tests.benchmarks.targets import Target
from tests.benchmarks.workloads import GZIP, small_arrays
from tests.filters.kinds import KINDS

MEMORY = """
import numpy, h5lite
def memory(field):
    return next(int(line.split()[1]) * 1024 for line in open("/proc/self/status") if line.startswith(field))
path = {path!r}
{setup}
before = memory("VmRSS")
{work}
print(memory("VmHWM") - before)
"""
FILLING = """
with h5lite.h5_open(path, "w") as file, file.transaction():
    file.create_dataset("x", ({rows}, len(row)), "float64")
    dataset = file["x"]
    for number in range(len(dataset)):
        dataset[number] = row + number
"""


def size_over_h5py(values):
    """The stored bytes alone, in equal chunks."""
    file = io.BytesIO()
    h5lite.h5_write(values, file, "ours", as_="keep")
    with h5py.File(file, "r+") as peer:
        ours = peer["ours"]
        theirs = peer.create_dataset("theirs", data=ours[()], chunks=ours.chunks, **GZIP)
        theirs.flush()
        return ours.id.get_storage_size() / theirs.id.get_storage_size()


def measure_sizes():
    sizes = {kind: size_over_h5py(make(np.random.default_rng(0))) for kind, make in KINDS.items()}
    mean, worst = statistics.mean(sizes.values()), max(sizes, key=sizes.get)
    print(f"\nOn {len(sizes)} kinds of data, the size is {mean:.3f} of zlib's, and {sizes[worst]:.3f} for {worst}.")
    yield Target("other kinds of data: mean size, over zlib's", mean, 1.02, True)
    yield Target("other kinds of data: largest size, over zlib's", sizes[worst], 1.1, True)


def median_times(*calls):
    """Of 200 turns, in milliseconds. Each call is given the turn's number."""

    def milliseconds(call, turn):
        start = time.perf_counter()
        call(turn)
        return 1000 * (time.perf_counter() - start)

    return [statistics.median(times) for times in zip(*([milliseconds(c, turn) for c in calls] for turn in range(200)))]


def growth(folder, sync):
    small, large = (h5lite.h5_open(folder / f"{name}.h5", "w", access=h5lite.Access(sync=sync)) for name in "ab")
    value, losses = np.arange(100) / 3, np.random.default_rng(0).random(10**6)
    small.write({f"g{n}": {"a": 1, "b": 2, "c": 3} for n in range(200)})
    large.write(small_arrays(1), "g")
    log = pd.DataFrame({"step": range(len(losses)), "loss": losses, "note": "fine"})
    small.append(log[:1], "log")
    large.append(log, "log")

    def append_to(file):
        return lambda turn: file.append({"step": turn, "loss": losses[turn], "note": "fine"}, "log")

    with small, large:
        return {
            "Adding to a group of 3, and of 5,000": median_times(
                lambda turn: small.write(value, f"g{turn}/new"), lambda turn: large.write(value, f"g/new{turn}")
            ),
            "Appending a row to a new log, and to a million rows": median_times(append_to(small), append_to(large)),
        }


def print_growth(folder):
    print("\n| One call | Sync | Small | Large |\n|---|---|--:|--:|")
    for sync in ("always", "never"):
        for call, (small, large) in growth(folder, sync).items():
            print(f"| {call} | {sync} | {small:.1f} ms | {large:.1f} ms |", flush=True)


def in_fresh_process(script):
    return float(subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout)


def measure_memory(scale, folder):
    """Peak memory comes from /proc, so this part needs Linux. The transaction gets no larger than 4 GB."""
    path, count, rows = folder / "large.h5", int(10**8 * scale), int(40_000 * min(scale, 1))

    def added(work, setup=""):
        return in_fresh_process(MEMORY.format(path=str(path), setup=setup, work=work))

    writing = added('h5lite.h5_write(value, path, "x")', f"value = numpy.random.default_rng(0).random({count})")
    writing, reading = writing / (8 * count), added('h5lite.h5_read(path, "x")') / (8 * count)
    path.unlink()
    filling = added(FILLING.format(rows=rows), "row = numpy.random.default_rng(0).random(12_500)") / 1e6
    path.unlink()
    print(
        f"\nAn array of {800 * scale:,.0f} MB: writing adds {writing:.1%}, and reading peaks at {reading:.2f}× of it."
    )
    print(f"A transaction that writes {rows / 10_000:g} GB row by row adds {filling:.0f} MB.")
    yield Target("memory added in writing, over the array's", writing, 0.05, True)
    yield Target("peak memory in reading, over the array's", reading, 1.1, True)
    yield Target("MB of memory added by a large transaction", filling, 200, True)


def print_imports():
    print()
    for statement in ("import h5lite", "from h5lite import h5_read, h5_write"):
        script = f"import numpy, time; start = time.perf_counter(); {statement}; print(time.perf_counter() - start)"
        print(f"`{statement}` takes {1000 * min(in_fresh_process(script) for _ in range(5)):.0f} ms after numpy.")
