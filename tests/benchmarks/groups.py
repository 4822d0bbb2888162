"""Calls on a group of 100,000 members, beside h5py. Each opens a copy of the same file, and syncs what it changes."""

import shutil
from collections.abc import Callable
from typing import NamedTuple

import h5py

import h5lite
from tests.benchmarks.targets import Target
from tests.benchmarks.timing import timed
from tests.benchmarks.workloads import fsync

ATTRIBUTES = {f"attribute_{number}": number / 3 for number in range(1000)}


class Call(NamedTuple):
    use: Callable  # (file) -> answer. It suits both libraries' files
    is_right: Callable  # (answer, the file afterwards in h5py, the members' names) -> bool
    mode: str = "r"
    bar: float | None = 0.5


def delete(file):
    del file["x"]


CALLS = {
    "`len`": Call(lambda file: len(file["x"]), lambda count, _, names: count == len(names)),
    "listing": Call(lambda file: list(file["x"]), lambda listed, _, names: sorted(listed) == sorted(names)),
    "deleting": Call(delete, lambda _, file, __: not file.keys(), "r+"),
    "moving": Call(lambda file: file.move("x", "y"), lambda _, file, __: list(file) == ["y"], "r+"),
    "`attrs.update` of 1,000": Call(
        lambda file: file["x"].attrs.update(ATTRIBUTES),
        lambda _, file, __: ATTRIBUTES.items() <= dict(file["x"].attrs).items(),
        "r+",
        None,
    ),
}


def with_h5lite(call, path):
    with h5lite.h5_open(path, call.mode) as file:
        return call.use(file)


def with_h5py(call, path):
    with h5py.File(path, call.mode) as file:
        answer = call.use(file)
    if call.mode != "r":
        fsync(path)
    return answer


def time_once(library, call, original, names):
    path = original
    if call.mode != "r":
        path = shutil.copyfile(original, original.with_name("changed.h5"))
        fsync(path)
    seconds, answer = timed(library, call, path)
    with h5py.File(path) as file:
        assert call.is_right(answer, file, names)
    return seconds


def measure_groups(scale, repeats, folder):
    members, path = {f"item_{number}": number for number in range(int(100_000 * scale))}, folder / "group.h5"
    h5lite.h5_write(members, path, "x")
    print(f"\n| On a group of {len(members):,} | h5lite | h5py | Faster by |\n|---|--:|--:|--:|")
    for name, call in CALLS.items():
        turns = [[time_once(each, call, path, members) for each in (with_h5lite, with_h5py)] for _ in range(repeats)]
        ours, theirs = map(min, zip(*turns))
        print(f"| {name} | {1000 * ours:,.1f} ms | {1000 * theirs:,.1f} ms | {theirs / ours:.1f}× |", flush=True)
        if call.bar:
            yield Target(f"a large group: {name}, over h5py", theirs / ours, call.bar)
