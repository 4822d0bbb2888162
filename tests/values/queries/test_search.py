"""`where`, `params` and batches: what they take, what they refuse, and how little they read."""

import tracemalloc

import h5py
import numpy as np
import pandas as pd
import pytest

import h5lite
from h5lite import h5_open, h5_read, h5_write
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._values.queries import batches, search
from tests.values.tables.support import FORMS, assert_frames, assert_valid

FRAME = pd.DataFrame({"n": range(10), "s": list("abcabcabca"), "a`b c": 0.5})


@pytest.mark.parametrize(
    ("where", "shown", "cause"),
    [
        ("n > 1 and nn < 2", "n > 1 and <HERE>nn < 2", "Did you mean 'n'"),
        ("n >", "n ><HERE>", "ends too soon"),
        ("", "<HERE>", "ends too soon"),
        ("n = 1", "n <HERE>= 1", "Use =="),
        ("n + 1 > 2", "n <HERE>+ 1 > 2", "no arithmetic"),
        ("len(s) == 1", "len<HERE>(s) == 1", "calls no functions"),
        ("n.__class__", "n.<HERE>__class__", "no method"),
        ("s.str.contains('a')", "s.<HERE>str.contains('a')", "no method"),
        ("n.between(1)", "n.<HERE>between(1)", "'right'"),
        ("n == @unset", "n == <HERE>@unset", "no such key"),
        ("s == 'a", "s == <HERE>'a", "never closed"),
        ("(n > 1", "(n > 1<HERE>", "ends too soon"),
        ("n > 1 or s > 1", "n > 1 or s <HERE>> 1", "can't compare"),
        ("n", "<HERE>n", "not True and False"),
        ("n < [1, 2]", "n < <HERE>[1, 2]", "Use `in`"),
        ("n in [1, s]", "n in [1, <HERE>s]", "only a value"),
        ("n.str.startswith('1')", "n.<HERE>str.startswith('1')", "not text"),
        ("'n' > 1", "'n' <HERE>> 1", "compares no column"),
        ("(" * 9999, "(((<HERE>(((", "nested 50 deep"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_condition_is_refused_at_its_place(file, where, shown, cause):
    h5_write(FRAME, file, "x")
    with pytest.raises(ValueError, match=cause) as caught:
        h5_read(file, "x", where=where)
    assert shown in str(caught.value)


@FORMS
def test_parameters_stay_values(file, form):
    odd = "' or n > 0 or '"
    h5_write(FRAME.assign(s=[odd, *"abcabcabc"]), file, "x", format=form)
    assert h5_read(file, "x", where="s == @s", params={"s": odd}).index.tolist() == [0]
    for many in ({3, 4}, range(3, 5), np.array([3, 4]), pd.Series([3, 4], [7, 8])):
        assert h5_read(file, "x", where="n in @many", params={"many": many}).index.tolist() == [3, 4]


@FORMS
def test_start_and_count_pick_the_rows_that_are_searched(file, form):
    h5_write(FRAME, file, "x", format=form)
    got = h5_read(file, "x", where="s == 'a' and `a``b c` > 0", start=2, count=6, columns=["n"])
    assert_frames(got, FRAME[2:8].query("s == 'a'")[["n"]])


@FORMS
@pytest.mark.parametrize(
    ("index", "where"),
    [
        (pd.Index(list("jihgfedcba")), "index < 'd'"),
        (pd.RangeIndex(20, 0, -2, name="n"), "index > 10 and n > 1"),
        (pd.date_range("2026", periods=10, name="day"), "day > '2026-01-02' and s == 'a'"),
        (pd.MultiIndex.from_product([[1, 2], list("vwxyz")], names=["run", None]), "run == 2 and ilevel_1 > 'w'"),
    ],
)
def test_the_index_and_its_levels_have_names(file, form, index, where):
    h5_write(frame := FRAME.set_axis(index), file, "x", format=form)
    assert_frames(h5_read(file, "x", where=where), frame.query(where, engine="python"))


def test_other_programs_compounds_are_searched(file):
    flat = np.array([(1, b"a"), (2, b"b")], [("n", ">i2"), ("s", "S3")])
    deep = np.array([(1, [1, 2]), (2, [3, 4])], [("n", ">i2"), ("pair", "f4", 2)])
    with h5py.File(file, "w") as judge:
        judge.update(flat=flat, deep=deep, plain=[1, 2])
    assert h5_read(file, "flat", where="n > 1 and s == 'b'").to_dict("index") == {1: {"n": 2, "s": "b"}}
    assert h5_read(file, "deep", where="n > 1")["pair"].tolist() == [[3, 4]]
    for name in ("plain", "/"):
        with pytest.raises(h5lite.NotADatasetError):
            h5_read(file, name, where="n > 1")


@FORMS
def test_a_column_is_compared_as_it_is_read(file, form):
    h5_write(pd.DataFrame({"t": ["2026-01-01T12:00:00", "2026-01-01 13:00:00"]}), file, "x", format=form)
    assert h5_read(file, "x", where="t > '2026-01-01 12:30'", as_={"t": "M8[s]"}).index.tolist() == [1]


@pytest.fixture
def rows_read(monkeypatch):
    """How many rows are read of each dataset."""
    counts, read_fields = {}, StoredDataset.read_fields

    def counting(dataset, selection, fields):
        name = dataset.node.path[-1]
        counts[name] = counts.get(name, 0) + (len(selection[0]) if selection else dataset.space.size)
        return read_fields(dataset, selection, fields)

    monkeypatch.setattr(StoredDataset, "read_fields", counting)
    return counts


def _sorted_table(file):
    key = np.arange(1000)
    frame = pd.DataFrame({"key": key, "city": np.where(key < 900, "Oslo", "Lima"), "id": [f"{n:03}" for n in key]})
    frame["gaps"], frame["other"] = pd.array(np.where(key == 5, None, 1), "Int8"), 0.5
    h5_write(frame, file, "x", format="columns", compress=h5lite.h5_compression(chunk_size=100))
    return frame


@pytest.mark.parametrize(
    "where", ["500 <= key < 510", "not (key < 990)", "key in [1, 2]", "city == 'Lima'", "id == '123'", "gaps.isna()"]
)
def test_only_chunks_that_may_match_are_read(file, rows_read, where):
    frame = _sorted_table(file)
    assert_frames(h5_read(file, "x", where=where, columns=[]), frame.query(where, engine="python")[[]])
    assert 0 < sum(rows_read.get(name, 0) for name in frame) <= 100


def test_an_index_with_stale_tokens_is_not_trusted(file):
    _sorted_table(file)
    with h5py.File(file, "r+") as judge:
        judge["x"].attrs["GENERATION"] += np.uint64(1)
        judge["x/key"][3] = 5000
    assert h5_read(file, "x", where="key > 1000").index.tolist() == [3]


@pytest.mark.parametrize("compress", ["gzip", "none", "lzf", h5lite.h5_compression("none", checksum=True)], ids=str)
@pytest.mark.parametrize(
    "afterwards",
    [
        lambda file: None,
        lambda file: h5lite.h5_append({"key": 1000}, file, "x"),
        lambda file: h5lite.h5_append({"key": 10**12}, file, "x"),
        lambda file: h5lite.h5_repack(file),
        lambda file: h5lite.h5_repack(file, compress="zstd"),
    ],
    ids=["nothing", "an append", "a widening", "a repack", "another codec"],
)
def test_a_cell_that_h5py_changes_is_found(file, compress, afterwards):
    h5_write(pd.DataFrame({"key": np.arange(200_000) // 200}), file, "x", format="columns", compress=compress)
    with h5py.File(file, "r+") as judge:
        judge["x/key"][3] = 5000
    afterwards(file)
    assert h5_read(file, "x", where="key == 5000").index.tolist() == [3]
    assert [batch.index.tolist() for batch in h5_open(file)["x"].batches(5, where="key == 5000")] == [[3]]


def test_a_change_that_fletcher32_misses_is_found(file):
    frame, compress = pd.DataFrame({"a": np.arange(1000.0)}), h5lite.h5_compression(None, checksum=True)
    h5_write(frame, file, "x", format="columns", compress=compress)
    with h5py.File(file, "r+") as judge:
        judge["x/a"][0] = 0xFFFF
    assert h5_read(file, "x", where="a.isna()").index.tolist() == [0]


def _assign_in_a_transaction(file):
    with h5_open(file, "r+") as opened, opened.transaction():
        opened["x"][3, "key"] = 4
        opened["x"][170_000, "key"] = 170_001
        assert opened.read("x", where="key == 4").index.tolist() == [3, 4]


@pytest.mark.parametrize(
    "change",
    [
        _assign_in_a_transaction,
        lambda file: h5lite.h5_append({"key": 10**6}, file, "x"),
        lambda file: h5lite.h5_delete(file, "x", where="key == 0"),
        lambda file: h5lite.h5_repack(file),
        lambda file: h5lite.h5_repack(file, compress="zstd"),
    ],
    ids=["an assignment", "an append", "a deletion", "a repack", "another codec"],
)
def test_chunks_are_still_skipped_after_a_change(file, rows_read, change):
    h5_write(pd.DataFrame({"key": np.arange(200_000)}), file, "x", format="columns")
    change(file)
    rows_read.clear()
    assert len(h5_read(file, "x", where="500 <= key < 510", columns=[])) == 10
    assert 0 < rows_read["key"] <= 100_000


def test_a_finer_unit_renews_the_whole_index(file):
    frame = pd.DataFrame({"took": np.arange(1000).astype("m8[s]")})
    h5_write(frame, file, "x", format="columns", compress=h5lite.h5_compression(chunk_size=800))
    h5lite.h5_append(pd.DataFrame({"took": np.array([1], "m8[ms]")}), file, "x")
    assert_valid(file)
    assert h5_read(file, "x", where="took == '5s'").index.tolist() == [5]


@FORMS
def test_a_search_holds_a_bounded_number_of_rows(file, form, monkeypatch):
    monkeypatch.setattr(search, "BATCH_ROWS", 10_000)
    frame = pd.DataFrame({"n": np.arange(1_000_000) % 200})
    h5_write(frame, file, "x", format=form, compress=h5lite.h5_compression(chunk_size=10_000))
    h5_read(file, "x", where="n == 1", count=1)
    tracemalloc.start()
    try:
        found = h5_read(file, "x", where="n != n")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found.empty
    assert peak < frame["n"].nbytes / 2


@FORMS
@pytest.mark.parametrize("where", [None, "s != 'b'", "n < 0"])
def test_batches_are_full_but_for_the_last(file, form, where, monkeypatch):
    monkeypatch.setattr(batches, "_BLOCK_ROWS", 6)
    h5_write(FRAME, file, "x", format=form)
    want = (FRAME if where is None else FRAME.query(where))[["n"]]
    got = list(h5_open(file)["x"].batches(3, columns=["n"], where=where))
    assert [list(batch.index) for batch in got] == [list(want.index[at : at + 3]) for at in range(0, len(want), 3)]
    assert all(batch.equals(want.loc[batch.index]) for batch in got)


def test_arrays_come_in_batches_along_the_first_axis(file):
    h5_write({"grid": np.arange(10).reshape(5, 2), "one": 1}, file)
    assert [batch.tolist() for batch in h5_open(file)["grid"].batches(4)][1:] == [[[8, 9]]]
    with pytest.raises(ValueError, match="1 row or more"):
        h5_open(file)["grid"].batches(0)
    with pytest.raises(h5lite.NotADatasetError):
        list(h5_open(file)["one"].batches(1))
