"""Timing contestants in turns, and checking that each gives the values back."""

import gc
import shutil
import time
from typing import NamedTuple

import numpy as np
import pandas as pd

from h5lite._format import checksum
from tests.benchmarks.workloads import fsync


class Result(NamedTuple):
    write: float  # seconds
    read: float
    size: int


class Row(NamedTuple):
    """One of our contestants beside one peer."""

    job: str
    peer: str
    ours: Result
    theirs: Result

    @property
    def write(self):
        """How many times as fast as the peer."""
        return self.theirs.write / self.ours.write

    @property
    def read(self):
        return self.theirs.read / self.ours.read

    @property
    def size(self):
        return self.ours.size / self.theirs.size


def check(got, want):
    if isinstance(want, pd.DataFrame):
        pd.testing.assert_frame_equal(got, want, check_exact=True)
    elif isinstance(want, dict | tuple):
        want = want if isinstance(want, dict) else want[0] | want[1]
        assert got.keys() == want.keys() and all(np.array_equal(got[key], want[key]) for key in want)
    else:
        assert got.dtype == want.dtype and np.array_equal(got, want)


def forget_blocks():
    """h5lite remembers the checksums of recent blocks. A repeat of a write makes the same ones, as no user's would."""
    checksum._recent.clear()


def timed(call, *arguments, is_first=True):
    """A call that isn't the first on an unchanged file may gain from what h5lite remembers."""
    if is_first:
        forget_blocks()
    gc.collect()
    start = time.perf_counter()
    result = call(*arguments)
    return time.perf_counter() - start, result


def run_once(contestant, value, folder):
    """The folder is made and removed here. A contestant may write a file into it, or a folder of files."""
    folder.mkdir()
    path = folder / "data"
    if contestant.prepare:
        contestant.prepare(value, path)
        fsync(path)
    write = timed(contestant.write, value, path)[0]
    read, got = timed(contestant.read, path)
    check(got, value)
    size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    shutil.rmtree(folder)
    return Result(write, read, size)


def run(workload, scale, repeats, folder):
    """The best time of each contestant. They take turns, so that a busy moment costs them alike."""
    value = workload.make(scale)
    rounds = [
        {name: run_once(each, value, folder / "turn") for name, each in workload.contestants.items()}
        for _ in range(repeats)
    ]
    return {name: Result(*map(min, zip(*(results[name] for results in rounds)))) for name in workload.contestants}


def rows_of(job, results):
    for ours in [name for name in results if name.startswith("h5lite")]:
        for peer in [name for name in results if not name.startswith("h5lite")]:
            yield Row(job + ours.removeprefix("h5lite"), peer, results[ours], results[peer])
