"""PyTables writes the files, and judges what we read from them and what we do to them."""

import datetime as dt
import fractions
from collections import OrderedDict

import h5py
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


def test_new_booleans_can_be_changed_by_both(indexed):
    h5.h5_write({"mask": np.array([True, False]), "list": [True]}, indexed, "new", as_={".float": "float32"})
    h5.h5_append([True], indexed, "new/mask")
    h5.h5_append([False], indexed, "new/list")
    h5.h5_append([True, False], indexed, "log")
    h5.h5_open(indexed)["new/mask"][1] = True
    with tables.open_file(indexed, "a") as theirs:
        assert_same(theirs.root.new.mask.read(), np.ones(3, bool))
        assert_same(theirs.root.log.read(), np.array([True, False]))
        theirs.root.new.mask[0] = False
    assert_same(h5.h5_read(indexed, "new"), {"mask": np.array([False, True, True]), "list": [True, False]})


@pytest.mark.parametrize("source", ["dask", "iterator", "handle"])
def test_lazy_booleans_are_booleans_to_both(indexed, tmp_path, source):
    mask = np.arange(10) % 3 == 0
    h5.h5_write(mask, tmp_path / "other.h5", "x")
    make = {
        "dask": lambda: pytest.importorskip("dask.array").from_array(mask, 4),
        "iterator": lambda: iter([mask[:4], mask[4:]]),
        "handle": lambda: h5.h5_open(tmp_path / "other.h5")["x"],
    }[source]
    h5.h5_write(make(), indexed, "alone", attrs={"n": 1})
    h5.h5_write({"inner": {"mask": make()}}, indexed, "new")
    h5.h5_write({"more": make()}, indexed, "new/")
    h5.h5_write(make(), indexed, "new/more", if_exists="merge")
    h5.h5_write(["text", (make(), 1)], indexed, "listed")
    h5.h5_write(OrderedDict(mask=make()), indexed, "ordered")
    with tables.open_file(indexed) as theirs:
        for name in ("/alone", "/new/inner/mask", "/new/more", "/listed/1/0", "/ordered/mask"):
            assert_same(theirs.get_node(name).read(), mask)
    assert_same(h5.h5_read(indexed, "new"), {"inner": {"mask": mask}, "more": mask})
    assert_same([h5.h5_read(indexed, "alone"), h5.h5_attrs(indexed, "alone")], [mask, {"n": 1}])


def test_an_iterator_of_frames_gets_the_types_of_one_frame(indexed):
    frame = pd.DataFrame({"ok": [True, False, True], "n": [1, 2, 3]})
    h5.h5_write({"whole": frame, "pieces": iter([frame[:1], frame[1:]])}, indexed, "new")
    with tables.open_file(indexed) as theirs:
        assert_same(theirs.root.new.pieces.read(), theirs.root.new.whole.read())


def test_text_has_a_fixed_length_unless_its_type_was_chosen(indexed):
    texts = ["a"] * 50 + ["b" * 500]
    h5.h5_append(texts, indexed, "log")
    h5.h5_write({"n": [1], "s": texts}, indexed, "beside", as_={"n": "int8"})
    h5.h5_append(texts, indexed, "appended", as_="utf8")
    h5.h5_write(pd.DataFrame({"s": texts}), indexed, "written", as_={"s": "utf8"})
    h5.h5_create_dataset(indexed, "declared", (2,), str)
    with tables.open_file(indexed) as theirs:
        assert (theirs.root.log.dtype, theirs.root.beside.s.dtype) == ("S500", "S500")
    with h5py.File(indexed) as theirs:
        assert [theirs["appended"].dtype, theirs["written"].dtype["s"], theirs["declared"].dtype] == [object] * 3


def test_h5py_reads_the_booleans_of_new_tables_and_attributes(indexed):
    h5.h5_write(pd.DataFrame({"ok": [True, False]}), indexed, "new", attrs={"sure": True})
    with h5py.File(indexed) as theirs:
        assert (theirs["new"]["ok"].tolist(), theirs["new"].attrs["sure"]) == ([1, 0], 1)
    with tables.open_file(indexed) as theirs:
        assert theirs.root.new.read()["ok"].dtype == bool


@pytest.mark.parametrize("unit", ["Y", "D", "25s", "us", "ns"])
def test_times_are_read_in_their_unit(file, unit):
    times = np.array([["1969", "NaT"], ["2020", "2200"]], f"M8[{unit}]")
    with tables.open_file(file, "w") as theirs:
        theirs.create_array("/", "one", times[1, 0])
        theirs.create_carray("/", "big", obj=times, byteorder="big")
        theirs.create_earray("/", "pairs", tables.DateTime64Atom(unit, (2,)), (0,)).append(times)
        theirs.create_vlarray("/", "runs", tables.DateTime64Atom(unit)).append(times[0])
    got = h5.h5_read(file)
    assert_same(got.pop("runs").tolist(), [times[0]])
    assert_same(got, {"big": times, "one": times[1, 0], "pairs": times})
    handle = h5.h5_open(file)
    for name in ("big", "pairs"):
        assert_same(
            [handle[name][1], handle[name][::-1, 0], handle[name][1, 1]], [times[1], times[::-1, 0], times[1, 1]]
        )
        assert (handle[name].dtype, h5.h5_attrs(file, name)) == (times.dtype, {})
    assert_same(h5.h5_read(file, "big", as_="stored"), times.view(np.int64))


@pytest.mark.parametrize(("values", "unit"), [([1.5], "s"), ([1], "fortnight"), ([1], "generic"), ([1], "0s")])
def test_a_unit_that_pytables_ignores_is_ignored(file, values, unit):
    with tables.open_file(file, "w") as theirs:
        theirs.create_array("/", "x", np.array(values)).attrs.DATETIME_UNIT = unit
    assert_same(h5.h5_read(file, "x"), np.array(values))


@pytest.fixture
def with_times(file):
    with tables.open_file(file, "w") as theirs:
        theirs.create_earray("/", "when", obj=np.array(["2020-01-01", "NaT"], "M8[s]"))
    return file


@pytest.mark.parametrize(
    ("new", "want"),
    [
        (np.array(["2021-02-03"], "M8[D]"), ["2021-02-03"]),
        (np.datetime64("2021-02-03T04", "ns"), ["2021-02-03T04"]),
        (pd.Series(pd.to_datetime(["2021-02-03", None])), ["2021-02-03", "NaT"]),
        ([dt.datetime(2021, 2, 3, 4), None], ["2021-02-03T04", "NaT"]),
        (dt.date(2021, 2, 3), ["2021-02-03"]),
        (pd.Timestamp("2021-02-03"), ["2021-02-03"]),
        ("2021-02-03T04:05", ["2021-02-03T04:05"]),
        ([None], ["NaT"]),
        (pd.NaT, ["NaT"]),
        ([], []),
    ],
)
def test_times_are_appended_in_the_stored_unit(with_times, new, want):
    h5.h5_append(new, with_times, "when")
    with tables.open_file(with_times, "a") as theirs:
        theirs.root.when.append([np.datetime64("2030")])
        assert_same(theirs.root.when.read(), np.array(["2020-01-01", "NaT", *want, "2030"], "M8[s]"))


def test_times_are_assigned_and_cut(with_times):
    h5.h5_open(with_times)["when"][:] = dt.datetime(1999, 1, 2)
    h5.h5_write(np.array(["2001"], "M8[Y]"), with_times, "when", start=1)
    h5.h5_resize(with_times, "when", 3)
    with tables.open_file(with_times) as theirs:
        assert_same(theirs.root.when.read(), np.array(["1999-01-02", "2001", "1970"], "M8[s]"))


@pytest.mark.parametrize(
    "new", [5, 0.5, "soon", "2020-01-01T00:00+01:00", np.datetime64(1, "ms"), pd.Timestamp("2020", tz="Asia/Tokyo")]
)
def test_what_is_no_time_of_the_stored_unit_is_refused(with_times, new):
    assert_refused(with_times, lambda: h5.h5_append([new], with_times, "when"))
    assert_refused(with_times, lambda: h5.h5_open(with_times)["when"].__setitem__(0, new))


@pytest.mark.parametrize("if_exists", ["replace", "merge"])
def test_integers_that_replace_times_are_no_times(with_times, if_exists):
    h5.h5_write(np.array([1, 2]), with_times, "when", if_exists=if_exists)
    with tables.open_file(with_times) as theirs:
        assert_same([theirs.root.when.read(), h5.h5_read(with_times, "when")], [np.array([1, 2])] * 2)


def test_a_column_is_assigned_and_a_replaced_table_still_grows(indexed):
    h5.h5_open(indexed)["t"]["n"] = [5, 6]
    with tables.open_file(indexed) as theirs:
        assert theirs.root.t.read_where("n > 5")["x"].tolist() == [1.5]
    h5.h5_write(pd.DataFrame({"n": [1]}), indexed, "t")
    with tables.open_file(indexed, "a") as theirs:
        theirs.root.t.append([(2,)])
        assert theirs.root.t.read()["n"].tolist() == [1, 2]
