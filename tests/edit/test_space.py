"""Freed space is used again, and a call's reading and writing follow what it changes."""

import gc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from h5lite import h5_append, h5_copy, h5_delete, h5_move, h5_read, h5_write
from h5lite._edit.free_space import FreeSpace, straddles
from h5lite._edit.transaction import Transaction
from tests.edit.support import Memory, audit, contents, libhdf5, new_file


class Metered(Memory):
    moved = 0

    def read(self, size=-1):
        data = super().read(size)
        self.moved += len(data)
        return data

    def write(self, data):
        self.moved += len(data)
        return super().write(data)

    def cost(self, call, times=20):
        self.moved = 0
        for number in range(times):
            call(number)
        return self.moved / times


def mixed_value(rng):
    size = rng.integers(1800, 2200)
    text = [None, *("x" * length for length in rng.integers(0, 200, size // 20))]
    return {"reals": rng.random(size), "counts": rng.integers(0, 999, (size // 10, 10)), "text": text}


def test_200_overwrites_stay_within_three_and_a_half_times_the_first_size():
    rng, file, sizes = np.random.default_rng(0), Memory(), []
    for _ in range(201):
        h5_write(mixed_value(rng), file, "value")
        sizes.append(file.size)
    assert max(sizes) <= 3.5 * sizes[0]
    assert audit(file) < 100


def test_a_text_heap_that_values_share_is_freed_with_the_last_of_them():
    file, sizes = Memory(), []
    for _ in range(12):
        h5_write({name: [name * 50, None] for name in "abc"}, file, attrs={"note": ["text", None]})
        for name in "bca":
            h5_delete(file, name)
        sizes.append(file.size)
    assert max(sizes) < 4 * 4096
    assert audit(file) < 100


def test_a_text_heap_that_libhdf5_shares_is_not_freed_early():
    with libhdf5(file := new_file("old")) as oracle:
        oracle.update({"a": ["gone"], "b": ["kept"]})
    h5_delete(file, "a")
    h5_write({"c": ["new", None], "d": np.full(512, 0.1)}, file, compress=None)
    assert contents(file)["/b"] == ((1,), [b"kept"])


@pytest.mark.parametrize("members", [1, 30])
def test_a_free_tail_is_cut_off(members):
    h5_write({str(number): number for number in range(members)}, file := Memory())
    size = file.size
    h5_write(np.random.default_rng(0).random(50_000), file, "group/large")
    h5_delete(file, "group")
    assert file.size < size + 4096


def test_the_free_list_is_dropped_when_libhdf5_writes():
    h5_write({"a": np.full(999, 0.1), "b": np.full(999, 0.2)}, file := Memory(), compress=None)
    h5_delete(file, "a")
    assert b"h5liteFS" in file.getvalue()[-200:]
    with libhdf5(file) as oracle:
        oracle["c"] = np.arange(999)
    h5_write(np.full(999, 0.3), file, "d", compress=None)
    assert audit(file) > 7992
    assert [values[-1] for values in h5_read(file).values()] == [0.2, 998, 0.3]


def test_a_damaged_free_list_is_ignored():
    h5_write({"a": np.full(999, 0.1), "b": np.full(999, 0.2)}, file := Memory(), compress=None)
    h5_delete(file, "a")
    file.getbuffer()[-11] ^= 0x40
    h5_write(np.full(2000, 0.3), file, "c", compress=None)
    assert (h5_read(file, "b") == 0.2).all()
    audit(file)


def test_one_row_appends_fill_their_chunk_and_their_heap():
    h5_append(["first"], file := Memory(), "log", as_="utf8")
    size = file.size
    for _ in range(200):
        h5_append(["sixteen letters."], file, "log")
    assert file.size < size + 2 * 4096
    assert audit(file) < 100


def test_an_append_costs_the_same_however_many_rows_there_are():
    costs = []
    for rows in (10, 1_000_000):
        file = Metered()
        h5_append(np.zeros(10), file, "log")
        h5_append(np.zeros(rows), file, "log")
        costs.append(file.cost(lambda number, file=file: h5_append([0.5], file, "log")))
    assert costs[1] < 2 * costs[0] < 10_000


def test_adding_to_a_large_group_touches_a_small_part_of_it():
    h5_write({f"member {number}": number for number in range(5000)}, file := Metered(), "g")
    assert file.cost(lambda number: h5_write(1, file, f"g/new {number}")) < min(20_000, file.size / 30)


def test_most_small_writes_to_a_large_file_take_two_syncs(monkeypatch):
    h5_write({f"member {number}": number for number in range(1000)}, file := Memory())
    syncs = []
    monkeypatch.setattr("h5lite._storage.store.FileObjectStore.sync", lambda store: syncs.append(store))
    for number in range(30):
        h5_write(number, file, f"new {number}")
    assert 60 <= len(syncs) < 70


def test_the_same_calls_give_the_same_bytes():
    def made():
        rng, file = np.random.default_rng(0), Memory()
        for number in range(12):
            h5_write(mixed_value(rng), file, f"g/{number % 10}", attrs={"n": number})
            h5_append(pd.Series([number], index=["x" * number]), file, "log")
        h5_copy(file, "g", "copy")
        h5_move(file, "log", "g/log")
        h5_delete(file, "g/3")
        return file.getvalue()

    assert made() == made()


requests = st.tuples(st.sampled_from([8, 33, 150, 512, 4096, 5000]), st.booleans())


@given(st.lists(st.tuples(st.lists(requests), st.sets(st.integers(0, 9)))), st.sampled_from([None, 4096]))
def test_the_allocator_never_hands_out_a_byte_twice(commits, page_size):
    live, stored, end = [], b"", 4096
    for wanted, gone in commits:
        space, freed = FreeSpace(stored, end, page_size, True), [block for at, block in enumerate(live) if at in gone]
        space.is_roomy, old_count = len(wanted) % 2, len(live)
        for size, is_header in wanted:
            live.append((space.allocate(size, min(size, 33) * is_header), size))
            assert not (is_header and straddles(live[-1][0], min(size, 33)))
        for number, (at, size) in enumerate(live):
            assert space.has_given(at) == space.has_given(at + size - 1) == (number >= old_count)
        ordered = sorted(live)
        assert all(at + size <= following for (at, size), (following, _) in zip(ordered, ordered[1:]))
        space.close(1 << 40)
        space.release(freed)
        live, stored, end = [block for block in live if block not in freed], space.encode(), space.end
        assert all(at + size <= end for at, size in live)
        assert end % (page_size or 1) == 0


def test_a_finished_write_leaves_nothing_to_the_garbage_collector():
    h5_write({f"member {number}": number for number in range(50)}, file := Memory(), "g")
    gc.collect()
    gc.disable()
    try:
        h5_write(1, file, "g/new")
        assert not [
            each for each in gc.get_objects() if type(each) is Transaction and each.committed.location.file is file
        ]
    finally:
        gc.enable()
