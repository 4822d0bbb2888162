"""One writer, many readers, with libhdf5 on the other side in a second process."""

import h5py
import numpy as np
import pandas as pd
import pytest

from h5lite import (
    Access,
    ConversionError,
    FileMarkedInUseError,
    UnsupportedError,
    h5_append,
    h5_check,
    h5_clear,
    h5_open,
    h5_read,
    h5_write,
)
from tests.storage.support import Child, lock_on, pause
from tests.support import read_with_h5py

SWMR = Access(swmr=True, sync="never")
STEPS = 60
SIZES = np.random.default_rng(7).choice([1, 2, 30, 700, 3000], STEPS)
ENDS = np.cumsum([5, *SIZES]).tolist()
ROWS = np.arange(1.5, 3 * ENDS[-1] + 1).reshape(-1, 3)  # none is a fill value


def write_in_steps(pipe, append):
    """The first steps wait for the reader, and the rest race it."""
    for step in range(STEPS):
        if step < 10:
            pause(pipe)
        append(ROWS[ENDS[step] : ENDS[step + 1]])
    pause(pipe)


def libhdf5_writer(pipe, file, options):
    def append(rows):
        dataset.resize(len(dataset) + len(rows), axis=0)
        dataset[-len(rows) :] = rows
        dataset.flush()

    with h5py.File(file, "w", libver="latest") as handle:
        dataset = handle.create_dataset("x", data=ROWS[:5], chunks=(200, 3), **{"maxshape": (None, 3), **options})
        handle.swmr_mode = True
        write_in_steps(pipe, append)


def our_writer(pipe, file, compress="gzip"):
    if not file.exists():
        h5_append(ROWS[:5], file, "x", compress=compress)
    with h5_open(file, "r+", access=SWMR) as handle:
        write_in_steps(pipe, lambda rows: handle.append(rows, "x"))


def follow(writer, read):
    """Every look shows whole appends and nothing else, and never fewer than the last."""
    for step in range(10):
        assert np.array_equal(read(), ROWS[: ENDS[step]])
        writer.ask() if step < 9 else writer.send()
    count = 0
    while count < ENDS[-1]:
        is_done, rows = writer.pipe.poll(), read()
        assert len(rows) >= (ENDS[-1] if is_done else count) and len(rows) in ENDS
        assert np.array_equal(rows, ROWS[: len(rows)])
        count = len(rows)
    writer.hear()
    writer.ask()


@pytest.mark.parametrize("options", [{}, {"compression": "gzip"}, {"maxshape": (None, None)}], ids=str)
def test_we_follow_libhdf5(file, options):
    with Child(libhdf5_writer, file, options) as writer:
        writer.hear()
        with h5_open(file, "r", access=SWMR) as reader:
            follow(writer, reader["x"].__array__)


def by_libhdf5(file):
    with h5py.File(file, "w", libver="latest") as handle:
        handle.create_dataset("x", data=ROWS[:5], chunks=(200, 3), maxshape=(None, 3), compression="gzip")


@pytest.mark.parametrize(
    ("start", "compress"),
    [(id, "gzip"), (id, "none"), (lambda file: h5_write(ROWS[:5], file, "x", as_="keep"), None), (by_libhdf5, None)],
    ids=["gzip", "raw", "from h5_write", "from libhdf5"],
)
def test_libhdf5_follows_us(file, start, compress):
    def read():
        dataset.refresh()
        return dataset[()]

    start(file)
    with Child(our_writer, file, compress) as writer:
        writer.hear()
        with h5py.File(file, "r", swmr=True) as reader:
            dataset = reader["x"]
            follow(writer, read)
    assert np.array_equal(read_with_h5py(file)["x"], ROWS)
    assert h5_check(file) == []


def test_libhdf5_follows_our_table(file):
    def write(pipe):
        with h5_open(file, access=SWMR) as handle:
            for step in range(5):
                handle.append({"step": step, "note": "x" * step}, "log", as_={"note": "utf8[8]"})
                pause(pipe)

    with Child(write) as writer:
        writer.hear()
        with h5py.File(file, "r", swmr=True) as reader:
            dataset = reader["log"]
            for count in range(1, 6):
                dataset.refresh()
                assert dataset[()].tolist() == [(step, b"x" * step) for step in range(count)]
                writer.ask()


def test_we_follow_ourselves_outside_a_block(file):
    with Child(our_writer, file) as writer:
        writer.hear()
        follow(writer, h5_open(file, "r", access=SWMR)["x"].__array__)


@pytest.mark.parametrize("work", [(our_writer,), (libhdf5_writer, {})], ids=["ours", "libhdf5"])
def test_only_followers_get_past_the_mark_until_a_dead_writers_is_cleared(file, work):
    with Child(work[0], file, *work[1:]) as writer:
        writer.hear()
        writer.ask()
        assert lock_on(file) == "free"
        for mode, access in ("r", Access()), ("r", Access(write_mark="snapshot")), ("a", SWMR), ("w", Access()):
            with pytest.raises(FileMarkedInUseError, match=r"swmr=True.*h5_clear"):
                h5_open(file, mode, access=access)
        for mode in "r", "r+":
            with pytest.raises(OSError, match="already open for write"):
                h5py.File(file, mode)
    assert len(h5_open(file, "r", access=SWMR)["x"]) == ENDS[1]
    h5_clear(file)
    h5_append(ROWS[ENDS[1] : ENDS[9]], file, "x")
    assert np.array_equal(read_with_h5py(file)["x"], ROWS[: ENDS[9]])


@pytest.mark.parametrize(
    ("first", "options", "wider"),
    [
        (np.array([1], "int8"), {}, [5000]),
        ([1], {}, [0.5]),
        (pd.Categorical(["a"]), {}, pd.Categorical(["b"])),
        (pd.DataFrame({"n": [1]}), {}, pd.DataFrame({"n": [0.5]})),
        (["a"], {"as_": "utf8[2]"}, ["abc"]),
    ],
)
def test_an_append_that_would_widen_is_refused(file, first, options, wider):
    with h5_open(file, "w", access=SWMR) as handle:
        handle.append(first, "x", **options)
        handle.append(first, "x")
        with pytest.raises(ConversionError, match=r"data\.h5: /x"):
            handle.append(wider, "x")
    assert len(h5_read(file, "x")) == 2


def test_variable_length_rows_are_refused(file):
    with h5_open(file, access=SWMR) as handle, pytest.raises(UnsupportedError, match="fixed length"):
        handle.append(["a"], "x", as_="utf8")
    assert not file.exists()


def test_the_writer_reuses_no_space_and_never_shrinks_the_file(file):
    h5_write(ROWS[:5000], file, "x", compress="none", as_="keep")
    with h5_open(file, "r+", access=SWMR) as handle, h5py.File(file, "r", swmr=True) as reader:
        stale = reader["x"]
        handle.delete("x")
        handle.write(-ROWS[:5000], "y", compress="none", as_="keep")
        assert np.array_equal(stale[()], ROWS[:5000])


def test_a_mirror_cannot_follow(file):
    with pytest.raises(UnsupportedError, match="mirror"):
        h5_open(file, "r", access=Access(swmr=True, memory="mirrored"))
