"""Processes and threads take turns, and nobody waits on their own handle."""

import errno
import io
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import h5py
import numpy as np
import pytest

from h5lite import Access, LockError, UnsupportedError, h5_append, h5_ls, h5_open, h5_read, h5_repack, h5_write
from h5lite._storage import locks, platform
from tests.storage.support import (
    IS_WINDOWS,
    PATIENCE,
    Child,
    descriptors_on,
    in_child,
    lock_on,
    needs_fork,
    pause,
    tell_when_waiting,
)
from tests.support import read_with_h5py

NO_WAIT = Access(lock_timeout=0)
QUICK = Access(sync="never", lock_timeout=PATIENCE)
replaces_open_files = pytest.mark.skipif(IS_WINDOWS, reason="Windows can't replace a file that is open")


@pytest.fixture
def file(file):
    h5_write(1, file, "x")
    return file


def hold(pipe, file, writes):
    with h5_open(file) as handle:
        if writes:
            handle.write(2, "y")
        pause(pipe)


def test_a_block_holds_the_lock_shared_until_it_writes(file):
    with h5_open(file, "r+") as handle:
        assert lock_on(file) == "shared"
        handle.write(2, "y")
        assert lock_on(file) == "exclusive"
        handle.read("y")
        assert (lock_on(file), descriptors_on(file)) == ("exclusive", 1)
    assert (lock_on(file), descriptors_on(file)) == ("free", 0)


@pytest.mark.parametrize("mode", [None, "r+", "a", "w"])
def test_nothing_is_held_outside_a_block(file, mode):
    handle = h5_open(file, mode)
    handle["y"] = np.arange(5)
    dataset = handle["y"]
    assert dataset[1] == 1
    with pytest.raises(KeyError):
        handle.read("nothing")
    assert (lock_on(file), descriptors_on(file), locks._table) == ("free", 0, {})


def test_readers_share_the_file_and_keep_writers_out(file):
    before = file.read_bytes()
    with Child(hold, file, False) as reader:
        reader.hear()
        assert h5_open(file, access=NO_WAIT).read("x") == 1
        with pytest.raises(LockError, match=r"data\.h5.*still locked.*lock_timeout"):
            h5_open(file, access=Access(lock_timeout=0.01)).write(2, "x")
        with pytest.raises(LockError):
            h5_open(file, "w", access=NO_WAIT)
        assert file.read_bytes() == before
        assert descriptors_on(file) == 0


def test_a_writer_keeps_readers_out_until_it_dies(file):
    with Child(hold, file, True) as writer:
        writer.hear()
        with pytest.raises(TimeoutError):
            h5_open(file, access=NO_WAIT).read("x")
    assert h5_open(file, access=NO_WAIT).read() == {"x": 1, "y": 2}


def test_mode_w_waits_for_the_lock_before_it_truncates(file):
    def truncate(pipe):
        tell_when_waiting(pipe)
        h5_open(file, "w")

    before = file.read_bytes()
    with h5_open(file, "r") as reader, Child(truncate) as writer:
        assert writer.hear() == "waiting"
        assert file.read_bytes() == before
        reader.close()
        writer.hear()
    assert h5_ls(file) == []


def test_h5py_and_h5lite_see_each_others_locks(file):
    with h5py.File(file, "r+"), pytest.raises(LockError, match="h5py"):
        h5_open(file, access=NO_WAIT).read("x")
    with h5py.File(file, "r"):
        assert h5_open(file, access=NO_WAIT).read("x") == 1
        with pytest.raises(LockError):
            h5_open(file, access=NO_WAIT).write(2, "x")
    with h5_open(file) as handle:
        with pytest.raises(OSError, match="unable to lock"):
            h5py.File(file, "r+")
        handle.write(2, "x")
        with pytest.raises(OSError, match="unable to lock"):
            h5py.File(file, "r")


def test_ones_own_handles_never_wait_and_see_each_others_changes(file, tmp_path):
    os.link(file, tmp_path / "alias.h5")
    with h5_open(file, "r", access=NO_WAIT) as reader:
        assert reader.read("x") == 1
        h5_open(tmp_path / "alias.h5", access=NO_WAIT).write(2, "x")
        assert (reader.read("x"), lock_on(file)) == (2, "shared")
        with h5_open(file, access=NO_WAIT) as writer:
            writer.write(3, "x")
            h5_open(file, access=NO_WAIT).write(4, "y")
            writer.write(5, "z")
            assert reader.read() == writer.read() == {"x": 3, "y": 4, "z": 5}
            assert lock_on(file) == "exclusive"
        assert lock_on(file) == "shared"
        h5_open(file, "w", access=NO_WAIT)
        assert reader.ls() == []
    assert descriptors_on(file) == 0


def test_the_lock_outlives_the_handle_that_took_it(file):
    with h5_open(file, "r") as first, h5_open(file, "r"):
        first.close()
        assert lock_on(file) == "shared"
    assert (lock_on(file), descriptors_on(file)) == ("free", 0)


def test_a_block_that_cannot_write_keeps_its_shared_lock(file):
    with h5_open(file, access=NO_WAIT) as handle:
        with h5py.File(file, "r"), pytest.raises(LockError):
            handle.write(2, "x")
        assert (lock_on(file), handle.read("x")) == ("shared", 1)


def test_two_blocks_that_both_begin_to_write_do_not_deadlock(file):
    def upgrade(pipe, name):
        with h5_open(file) as handle:
            handle.ls()
            pause(pipe)
            handle.write(1, name)

    with Child(upgrade, "a") as first, Child(upgrade, "b") as second:
        first.hear(), second.hear()
        first.send(), second.send()
        first.hear(), second.hear()
    assert h5_ls(file) == ["a", "b", "x"]


def test_a_thread_that_waits_too_long_gets_a_lock_error(file, monkeypatch):
    inside, leave = threading.Event(), threading.Event()
    monkeypatch.setattr(platform, "sync_file", lambda descriptor: (inside.set(), leave.wait(PATIENCE)))
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(h5_write, 2, file, "x")
        assert inside.wait(PATIENCE)
        with pytest.raises(LockError, match="another thread"):
            h5_open(file, access=Access(lock_timeout=0.01)).read("x")
        assert lock_on(file) == "exclusive"
        leave.set()
        writing.result()
    assert h5_read(file, "x") == 2


def rewrite(handle, rounds):
    for number in range(rounds):
        handle.write({"a": np.full(300 + number, number), "b": {"c": str(number) * 9}, "n": number}, "state")


def check_whole(handle):
    state = handle.read("state")
    number = state["n"]
    assert (state["a"].tolist(), state["b"]["c"]) == ([number] * (300 + number), str(number) * 9)
    return number


@pytest.mark.parametrize("through", ["paths", "one block", "a file object"])
def test_threads_lose_no_write_and_never_see_half_a_call(file, through):
    handle = h5_open(io.BytesIO() if through == "a file object" else file, access=QUICK)
    rewrite(handle, 1)
    with ExitStack() as stack, ThreadPoolExecutor(8) as pool:
        if through == "one block":
            stack.enter_context(handle)
        jobs = [pool.submit(rewrite, handle, 20)]
        jobs += [pool.submit(lambda: [check_whole(handle) for _ in range(20)]) for _ in range(3)]
        jobs += [pool.submit(handle.append, number, "log") for number in range(60)]
        for job in jobs:
            job.result()
        assert sorted(handle.read("log")) == list(range(60))
    assert locks._table == {}


def test_another_process_never_sees_half_a_call(file):
    handle = h5_open(file, access=QUICK)
    rewrite(handle, 1)
    with Child(lambda pipe: rewrite(handle, 60)) as writer:
        while not writer.pipe.poll():
            check_whole(handle)
        writer.hear()
    assert check_whole(handle) == 59


def race(work, count):
    """Start `work(number)` in several processes at once."""
    with ExitStack() as stack:
        children = [stack.enter_context(Child(lambda pipe, n: pause(pipe) and work(n), n)) for n in range(count)]
        for child in children:
            child.hear()
        for child in children:
            child.send()
        return [child.hear() for child in children]


def test_eight_processes_keep_all_of_320_writes(tmp_path):
    def write(worker):
        for number in range(40):
            h5_write(np.arange(50) + 40 * worker + number, tmp_path / "new.h5", f"w{worker}/n{number}")

    race(write, 8)
    found = read_with_h5py(tmp_path / "new.h5")
    assert [found[f"w{worker}/n{number}"][0] for worker in range(8) for number in range(40)] == list(range(320))


def no_hard_links(*args, **options):
    raise OSError(errno.EPERM, "Operation not permitted")


@pytest.mark.parametrize(
    "system",
    ["as it is", pytest.param("no nameless files", marks=needs_fork), pytest.param("no hard links", marks=needs_fork)],
)
def test_racing_creators_all_land_in_one_file(tmp_path, monkeypatch, system):
    if system != "as it is":
        monkeypatch.setattr("h5lite._storage.local.DraftStore._open_nameless", lambda store: None)
    if system == "no hard links":
        monkeypatch.setattr(os, "link", no_hard_links)

    def create(worker):
        won = 0
        for number in range(5):
            h5_append(worker, tmp_path / f"{number}.h5", "log")
            try:
                won += bool(h5_open(tmp_path / f"sole{number}.h5", "x"))
            except FileExistsError:
                continue
        return won

    assert sum(race(create, 4)) == 5
    assert [sorted(h5_read(tmp_path / f"{number}.h5", "log")) for number in range(5)] == [[0, 1, 2, 3]] * 5
    assert len(os.listdir(tmp_path)) == 10


@replaces_open_files
def test_a_writer_that_waited_through_a_repack_writes_to_the_new_file(file):
    def write(pipe):
        tell_when_waiting(pipe)
        h5_write(2, file, "late")

    with h5_open(file) as handle:
        handle.write(1, "early")
        with Child(write) as writer:
            assert writer.hear() == "waiting"
            handle.repack()
            assert lock_on(file) == "exclusive"
            handle.close()
            writer.hear()
    assert h5_read(file) == {"x": 1, "early": 1, "late": 2}


@replaces_open_files
def test_repacking_among_writers_loses_nothing(file):
    def work(worker):
        for number in range(15):
            h5_append(15 * worker + number, file, "log") if worker < 3 else h5_repack(file)

    race(work, 5)
    assert sorted(h5_read(file, "log")) == list(range(45))


def test_a_forked_child_competes_for_the_lock_and_never_releases_its_parents(file):
    def child():
        assert descriptors_on(file) == 0
        with pytest.raises(LockError):
            handle.read("x")
        handle.close()

    with h5_open(file, access=NO_WAIT) as handle:
        handle.write(2, "x")
        in_child(child)
        assert lock_on(file) == "exclusive"


@needs_fork
def test_a_forked_worker_that_reads_through_its_parents_block_keeps_no_lock(file):
    def worker(pipe):
        assert handle.read("x") == 1
        pause(pipe)

    with h5_open(file, access=NO_WAIT) as handle, Child(worker) as child:
        child.hear()
        handle.write(2, "x")
    assert h5_read(file, "x") == 2


@pytest.fixture
def no_locks(monkeypatch):
    def try_lock(*args):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(platform, "try_lock", try_lock)


def test_where_there_are_no_locks_the_default_reads_and_creates_but_changes_nothing(file, no_locks, monkeypatch):
    before = file.read_bytes()
    with h5_open(file) as handle:
        assert handle.read() == {"x": 1}
        for change in lambda: handle.write(2, "x"), lambda: h5_open(file, "w"), lambda: h5_repack(file):
            with pytest.raises(LockError, match=r"data\.h5.*no locks.*HDF5_USE_FILE_LOCKING=FALSE.*'disabled'"):
                change()
        h5_repack(file, file.with_name("new.h5"))
    assert (file.read_bytes(), h5_read(file.with_name("new.h5")), descriptors_on(file)) == (before, {"x": 1}, 0)
    h5_open(file, access=Access(locking="disabled")).write(2, "y")
    monkeypatch.setenv("HDF5_USE_FILE_LOCKING", "FALSE")
    h5_write(3, file, "x")
    assert h5_read(file) == {"x": 3, "y": 2}


def test_locking_enabled_stops_where_there_are_no_locks(file, no_locks, monkeypatch):
    with pytest.raises(UnsupportedError, match=r"data\.h5.*no locks.*best_effort"):
        h5_open(file, access=Access(locking="enabled")).read("x")
    monkeypatch.setenv("HDF5_USE_FILE_LOCKING", "BEST_EFFORT")
    assert h5_open(file, access=Access(locking="enabled")).read("x") == 1


@pytest.mark.parametrize(
    ("policy", "variable", "lock"),
    [
        ("disabled", "", "free"),
        ("enabled", "", "shared"),
        ("enabled", "FALSE", "free"),
        ("best_effort", "0", "free"),
        ("disabled", "TRUE", "shared"),
        ("disabled", "1", "shared"),
        ("disabled", "BEST_EFFORT", "shared"),
        ("best_effort", "nonsense", "shared"),
    ],
)
def test_the_variable_overrides_the_locking_policy(file, monkeypatch, policy, variable, lock):
    monkeypatch.setenv("HDF5_USE_FILE_LOCKING", variable)
    with h5_open(file, access=Access(locking=policy)):
        assert lock_on(file) == lock
