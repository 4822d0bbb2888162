"""PyTables writes the files, and judges what we read from them and what we do to them."""

import datetime as dt
import fractions

import numpy as np
import pandas as pd
import pytest

import h5lite as h5
from tests.conventions.support import assert_refused
from tests.support import assert_same

tables = pytest.importorskip("tables")

ROWS = np.array([(b"a\0b", True, 1, 0.5), (b"", False, 2, 1.5)], [("s", "S4"), ("ok", "?"), ("n", "i4"), ("x", "f4")])


@pytest.fixture
def indexed(file):
    with tables.open_file(file, "w") as theirs:
        theirs.create_table("/", "t", ROWS, title="Log").cols.n.create_index()
    return file


def test_arrays_of_each_type(file):
    arrays = {f"a{at}": np.arange(6).reshape(2, 3).astype(kind) for at, kind in enumerate("? i1 >u4 f2 f8 c8".split())}
    with tables.open_file(file, "w") as theirs:
        for name, array in arrays.items():
            theirs.create_carray("/", name, obj=array)
        theirs.create_array("/", "text", np.array([b"ab\0cd", b"\0\1"]))
        theirs.create_earray("/", "when", tables.Time64Atom(), (0, 2)).append([[1_700_000_000.25, -1.5]])
        want = {name: theirs.get_node("/", name).read() for name in (*arrays, "when")}
    got = h5.h5_read(file)
    assert got.pop("text").tolist() == ["ab\0cd", "\0\1"]
    assert_same(got, {name: want[name].astype(want[name].dtype.newbyteorder("=")) for name in got})


def test_a_table_is_a_frame_without_its_bookkeeping(indexed):
    want = pd.DataFrame({"s": ["a\0b", ""], "ok": [True, False], "n": [1, 2], "x": ROWS["x"]})
    want.attrs["TITLE"] = "Log"
    assert_same(h5.h5_read(indexed), {"t": want})
    assert h5.h5_read(indexed, "t", where="ok")["n"].tolist() == [1]
    assert h5.h5_attrs(indexed, "t", as_="stored")["CLASS"] == b"TABLE"


def test_times_in_nested_and_repeated_columns(file):
    layout = {"t32": tables.Time32Col(), "inner": {"t64": tables.Time64Col(shape=2), "ok": tables.BoolCol()}}
    with tables.open_file(file, "w") as theirs:
        table = theirs.create_table("/", "t", layout)
        table.append(np.array([((True, [1.25, 2e9]), -5)], table.dtype))
    got = h5.h5_read(file, "t")
    assert (got["t32"].tolist(), got["inner"]["t64"].tolist()) == ([-5], [[1.25, 2e9]])
    assert got["inner"]["ok"].dtype == bool


@pytest.mark.parametrize(
    ("atom", "rows", "want"),
    [
        (tables.VLStringAtom(), ["é".encode(), b""], ["é", ""]),
        (tables.VLUnicodeAtom(), ["größe", "😀"], ["größe", "😀"]),
        (tables.ObjectAtom(), [{"a": (1, None)}, [2.5]], [{"a": (1, None)}, [2.5]]),
        (tables.BoolAtom(), [[True, False], []], [np.array([True, False]), np.zeros(0, bool)]),
        (tables.Time64Atom(), [[0.5], [1.5, 2]], [np.array([0.5]), np.array([1.5, 2])]),
    ],
)
def test_rows_of_a_vlarray(file, atom, rows, want):
    with tables.open_file(file, "w") as theirs:
        array = theirs.create_vlarray("/", "v", atom)
        for row in rows:
            array.append(row)
    assert_same(h5.h5_read(file, "v").tolist(), want)
    assert_same(h5.h5_read(file, "v", start=1), want[1])
    assert_refused(file, lambda: h5.h5_append(["x"], file, "v"))


def test_attributes_are_their_plain_values(file):
    attrs = {
        "d": {"a": [1, 2.5]},
        "day": dt.date(2020, 1, 2),
        "empty": "",
        "none": None,
        "ok": True,
        "t": ("é", b"\xff"),
    }
    with tables.open_file(file, "w") as theirs:
        for name, value in {**attrs, "words": b"Not a pickle.", "z": fractions.Fraction(1, 2)}.items():
            theirs.root._v_attrs[name] = value
    assert_same(h5.h5_attrs(file, as_={"z": "skip"}), {**attrs, "words": "Not a pickle."})
    with pytest.raises(h5.UnsupportedError, match="Fraction"):
        h5.h5_read(file, "/", "z")


def test_appended_rows_are_counted_and_found(indexed):
    h5.h5_append({"s": "xy", "ok": True, "n": 7, "x": 2.5}, indexed, "t")
    with tables.open_file(indexed, "a") as theirs:
        table = theirs.root.t
        assert (table.attrs.NROWS, table.dtype) == (3, ROWS.dtype)
        assert table.read_where("n > 5").tolist() == [(b"xy", True, 7, 2.5)]
        table.reindex_dirty()
        assert len(table.read_where("n > 1")) == 2


def test_assigned_and_deleted_rows_are_seen_by_queries(indexed):
    h5.h5_open(indexed)["t"][0, "n"] = 9
    h5.h5_delete(indexed, "t", where="n == 2")
    with tables.open_file(indexed) as theirs:
        assert theirs.root.t.read_where("n > 1").tolist() == [(b"a\0b", True, 9, 0.5)]
        assert theirs.root.t.attrs.NROWS == 1


def test_what_would_break_a_table_is_refused(indexed):
    assert_refused(indexed, lambda: h5.h5_append({"s": "too long", "ok": True, "n": 1, "x": 1.0}, indexed, "t"))
    assert_refused(indexed, lambda: h5.h5_write(5, indexed, "t", "NROWS"))
    assert_refused(indexed, lambda: h5.h5_delete(indexed, "_i_t/n/sorted"))
    assert_refused(indexed, lambda: h5.h5_delete(indexed, "t", columns=["n"]))


def test_an_index_follows_its_table_and_does_not_outlive_it(indexed):
    h5.h5_move(indexed, "t", "u")
    with tables.open_file(indexed) as theirs:
        assert theirs.root.u.cols.n.is_indexed
    h5.h5_write(pd.DataFrame({"n": [5, 6, 7]}), indexed, "u")
    with tables.open_file(indexed) as theirs:
        assert not theirs.root.u.indexed and len(theirs.root.u.read_where("n > 5")) == 2


def test_new_values_take_its_types(indexed):
    value = {"mask": np.array([True, False]), "n": np.array([1, 2]), "s": ["a"] * 50 + ["b" * 500], "gap": ["a", None]}
    h5.h5_write(value, indexed, "new", attrs={"ok": True, "x": 2.0})
    assert_same(h5.h5_read(indexed, "new"), value)
    with tables.open_file(indexed) as theirs:
        new = theirs.root.new
        assert [new[name].read().dtype for name in ("mask", "n", "s")] == [bool, np.int64, "S500"]
        assert (new._v_attrs.ok.dtype, new._v_attrs.x.dtype) == (bool, float)


def test_a_column_is_assigned_and_a_replaced_table_still_grows(indexed):
    h5.h5_open(indexed)["t"]["n"] = [5, 6]
    with tables.open_file(indexed) as theirs:
        assert theirs.root.t.read_where("n > 5")["x"].tolist() == [1.5]
    h5.h5_write(pd.DataFrame({"n": [1]}), indexed, "t")
    with tables.open_file(indexed, "a") as theirs:
        theirs.root.t.append([(2,)])
        assert theirs.root.t.read()["n"].tolist() == [1, 2]
