"""Several calls as one commit: what joins it, what an exception drops, and what it costs."""

import itertools
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import h5py
import numpy as np
import pytest

import h5lite
from h5lite import Access, LockError, UnsupportedError, h5_append, h5_open, h5_read, h5_write
from h5lite._api.target import Target
from h5lite._session.transaction_block import TransactionBlock
from h5lite._storage.store import FileObjectStore
from tests.edit.random_calls import DroppedError, Model, cramp
from tests.edit.support import Memory, assert_libhdf5_can_edit, audit, new_file


def test_other_handles_and_verbs_on_the_thread_join_it(file):
    h5_write(1, file, "a")
    with suppress(DroppedError), h5_open(file).transaction():
        h5_write(2, file, "b")
        with h5_open(file, "r+") as other:
            other["c"] = 3
        assert h5_open(file, "r").read() == {"a": 1, "b": 2, "c": 3}
        raise DroppedError
    assert h5_read(file) == {"a": 1}


@pytest.mark.parametrize("is_in_block", [False, True])
def test_other_threads_wait(file, is_in_block):
    h5_write(1, file, "a")
    handle = h5_open(file, access=Access(lock_timeout=0.05))
    if is_in_block:
        handle.__enter__()
    with ThreadPoolExecutor(1) as pool:
        with handle.transaction():
            handle["a"] = 2
            assert isinstance(pool.submit(handle.read).exception(), LockError)
            assert isinstance(pool.submit(handle.write, 3, "b").exception(), LockError)
        assert pool.submit(handle.read).result() == {"a": 2}
    handle.close()


def test_transactions_that_race_to_create_a_file_lose_nothing(file):
    start = threading.Barrier(6)

    def work(number):
        start.wait()
        with suppress(DroppedError), h5_open(file).transaction():
            h5_append([number], file, "log")
            if number % 2:
                raise DroppedError

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
    assert sorted(h5_read(file, "log")) == [0, 2, 4]


def test_a_failed_transaction_makes_no_file(file):
    blank = Memory()
    for target in (file, blank):
        with suppress(DroppedError), h5_open(target).transaction():
            h5_write(1, target, "a")
            raise DroppedError
    assert not file.exists()
    assert blank.size == 0


def test_closing_the_handle_inside_keeps_the_changes_and_frees_the_file(file):
    with h5_open(file, "a") as handle, handle.transaction():
        handle["a"] = 1
        handle.close()
    with h5py.File(file, "r+") as oracle:
        assert oracle["a"][()] == 1


@pytest.mark.parametrize("call", [h5lite.h5_repack, h5lite.h5_clear, lambda file: h5_open(file, "w")])
def test_what_replaces_the_whole_file_is_refused_at_once(file, call):
    with h5_open(file).transaction():
        h5_write(1, file, "a")
        with pytest.raises(UnsupportedError, match="transaction"):
            call(file)
    assert h5_read(file) == {"a": 1}


def test_the_number_of_syncs_is_constant(monkeypatch):
    syncs, counts = [], []
    monkeypatch.setattr(FileObjectStore, "sync", lambda store: syncs.append(store))
    for calls in (10, 100):
        h5_write({f"g{number}": {} for number in range(calls)}, file := Memory())
        syncs.clear()
        with h5_open(file).transaction():
            for number in range(calls):
                h5_write(number, file, f"g{number}/x")
        counts.append(len(syncs))
    assert counts == [3, 3]


def test_space_that_it_wrote_and_freed_is_used_again():
    file, rng = new_file("ours"), np.random.default_rng(0)
    with h5_open(file).transaction():
        for _ in range(50):
            h5_write(values := rng.random(20_000), file, "x", compress=None)
            assert file.size < 6 * values.nbytes
    assert (h5_read(file, "x") == values).all()
    assert audit(file) < 100


def test_memory_does_not_grow_with_what_is_written(file, monkeypatch):
    monkeypatch.setattr("h5lite._edit.lists._MOST_HELD_BYTES", 1 << 20)
    handle, values = h5_open(file, access=Access(metadata_cache=1 << 20)), np.arange(50_000) + 0.1
    handle.write(values, "first", attrs={"large": values})
    tracemalloc.start()
    with handle.transaction():
        for number in range(40):
            handle.write(values, f"d{number}", compress=None)
            handle["first"].attrs[f"a{number}"] = values[:20_000]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < file.stat().st_size / 2


@pytest.mark.parametrize(("form", "is_cramped"), [("ours", False), ("ours", True), ("old", True), ("paged", True)])
def test_nested_blocks_keep_and_drop_exactly_their_own_changes(form, is_cramped, monkeypatch):
    if is_cramped:
        cramp(monkeypatch)
    model = Model(file := new_file(form), seed=len(form) + is_cramped)
    for _ in range(8):
        model.block()
        model.check()
        audit(file)
    assert_libhdf5_can_edit(file)


def test_ctrl_c_at_any_call_leaves_no_transaction_open(file):
    """One that stayed open, held by the traceback, would swallow the thread's later writes."""
    handle, errors = h5_open(file, access=Access(sync="never")), []
    handle.write({"a": 0, "b": 0})

    def interrupt_at(count):
        def trace(frame, event, argument):
            nonlocal count
            is_last_moment = frame.f_code is TransactionBlock.__exit__.__code__  # no Python code can guard its start
            if "_session" in frame.f_code.co_filename and not is_last_moment and (count := count - 1) == 0:
                raise KeyboardInterrupt

        return trace

    for step in itertools.count(1):
        block = Target.of(handle).session.transaction()
        sys.settrace(interrupt_at(step))
        try:
            with block:
                handle["a"] = handle["b"] = step
            break
        except KeyboardInterrupt as error:
            errors.append(error)
        finally:
            sys.settrace(None)
        handle["later"] = step
        with h5py.File(file, "r+") as oracle:
            assert (oracle["a"][()], oracle["later"][()]) == (oracle["b"][()], step)
    assert len(errors) > 30
