"""Changing rows and columns in both forms of table, with pandas as the model."""

import h5py
import numpy as np
import pandas as pd
import pytest

import h5lite
from h5lite import h5_append, h5_delete, h5_open, h5_read, h5_write
from tests.edit.support import Memory, audit
from tests.values import samples
from tests.values.tables.support import FORMS, assert_frames, assert_valid, write_foreign

FRAME = pd.DataFrame({"n": [1, 2, 3, 4], "s": ["a", None, "a", "a"], "kind": pd.Categorical(list("pqpq"))})
SMALL_CHUNKS = h5lite.h5_compression(chunk_size=16)


@pytest.fixture
def file():
    return Memory(b"")


def assert_holds(file, want, form="columns"):
    assert_frames(h5_read(file, "x"), want)
    audit(file)
    if form == "columns":
        assert_valid(file)


@pytest.mark.parametrize("name", samples.COLUMNS)
def test_every_kind_of_column_takes_every_edit(file, name):
    want = pd.DataFrame({"n": [1, 2, 3], "v": samples.series(name)})
    h5_append(want[:1], file, "x", format="columns")
    h5_append(want[1:], file, "x")
    assert_holds(file, want)
    table = h5_open(file)["x"]
    table[0:2, "v"] = want["v"].array[[1, 0]]
    table["w"] = want["v"]
    h5_delete(file, "x", where="n == 2")
    want["w"], want["v"] = want["v"], want["v"].take([1, 0, 2]).set_axis(want.index)
    assert_holds(file, want.drop(index=1).reset_index(drop=True))


@pytest.mark.parametrize(
    "parts",
    [
        [[1], [255], [-1], [2**40], [1 - 2**63]],
        [[1], [0.5]],
        [[1.0], [np.nan], [-0.0]],
        [[True], pd.array([None], "boolean")],
        [[1], pd.array([None], "Int64")],
        [["a"], [""], [f"text {n}" for n in range(200)], ["\x1f"], ["long" * 100], [""]],
        [["a", "b"] * 200, [f"text {n}" for n in range(130)]],
        [np.array(["2026-01-01"], "M8[s]"), np.array(["2026-01-01T00:00:00.5", "NaT"], "M8[ms]")],
        [pd.Series([[1], None]), pd.Series([[2, 3], []])],
        [np.arange(10), np.arange(3000)],
    ],
    ids=range(10),
)
def test_a_column_widens_as_concat_does(file, parts):
    frames = [pd.DataFrame({"v": part}) for part in parts]
    for count, frame in enumerate(frames, 1):
        h5_append(frame, file, "x", format="columns")
        assert_holds(file, pd.concat(frames[:count], ignore_index=True))


@pytest.mark.parametrize(("first", "later"), [(None, [1, 2]), (None, "text"), ([1, 2], "text"), (1, "text")])
def test_a_column_changes_its_kind_as_a_compounds_does(file, first, later):
    for name, form in (("x", "columns"), ("model", None)):
        for cell in (first, later):
            h5_append(pd.DataFrame({"v": [cell]}, dtype=object), file, name, format=form)
    assert h5_read(file, "x")["v"].tolist()[1] == later
    assert_holds(file, h5_read(file, "model"))


def test_new_categories_follow_the_old(file):
    h5_write(FRAME, file, "x", format="columns")
    more = [f"new {n:03}" for n in range(200)]
    h5_append(pd.DataFrame({"n": 0, "s": "a", "kind": pd.Categorical(more)}), file, "x")
    kind = h5_read(file, "x")["kind"]
    assert (kind.tolist(), kind.cat.categories.tolist()) == ([*"pqpq", *more], ["p", "q", *more])
    assert_valid(file)


def test_a_chosen_type_is_never_widened(file):
    h5_write(FRAME[["n"]], file, "x", format="columns", as_="uint8")
    h5_append({"n": 255}, file, "x")
    with pytest.raises(h5lite.ConversionError, match="never widened"):
        h5_append({"n": 256}, file, "x")
    assert_holds(file, pd.DataFrame({"n": np.array([1, 2, 3, 4, 255], "u1")}))


def test_times_that_were_chosen_to_be_text_stay_text(file):
    want = pd.DataFrame({"t": np.array(["2026-01-01", "2026-01-02T03:04"], "M8[s]")})
    h5_write(want[:1], file, "x", format="columns", as_={"t": "ascii[24]"})
    h5_append(want[1:], file, "x")
    assert_holds(file, want)
    assert h5_read(file, "x/t", as_="stored").tolist() == [b"2026-01-01T00:00:00Z", b"2026-01-02T03:04:00Z"]


def test_an_assignment_keeps_the_index_true(file):
    h5_write(want := pd.DataFrame({"n": range(100), "m": 0}), file, "x", format="columns", compress=SMALL_CHUNKS)
    for rows, value in (([3, 70], 200), (slice(40, 60), 0), (slice(99, None), 10**6)):
        h5_open(file)["x"][rows, "n"] = want.iloc[rows, 0] = value
        assert_holds(file, want)
    assert h5_read(file, "x", where="n >= 200").index.tolist() == [3, 70, 99]


@pytest.mark.parametrize("rows", [0, 3, 6])
def test_a_resize_cuts_rows_or_adds_gaps(file, rows):
    h5_write(want := FRAME.astype({"n": "Int64"}), file, "x", format="columns")
    h5lite.h5_resize(file, "x", rows)
    got = h5_read(file, "x")
    assert (got["n"].array.equals(want["n"].reindex(range(rows)).array), got[4:].isna().all(axis=None)) == (True, True)
    assert_valid(file)


@FORMS
@pytest.mark.parametrize("index", [None, list("wxyz"), pd.RangeIndex(8, 0, -2), pd.date_range("2026", periods=4)])
@pytest.mark.parametrize("where", ["n == 2", "n > 0", "n > 9"])
def test_deleted_rows_take_their_labels_along(file, form, index, where):
    frame = FRAME if index is None else FRAME.set_axis(index)
    h5_write(frame, file, "x", format=form, compress=SMALL_CHUNKS)
    h5_delete(file, "x", where=where)
    want = frame[~frame.eval(where)]
    got = h5_read(file, "x")
    pd.testing.assert_frame_equal(got, want.reset_index(drop=True) if index is None else want, check_freq=False)
    audit(file)


@FORMS
def test_columns_are_added_replaced_and_deleted_as_in_pandas(file, form):
    want = FRAME.set_axis(list("wxyz"))
    want.attrs["source"] = "survey"
    h5_write(want, file, "x", format=form)
    table = h5_open(file)["x"]
    changes = {
        "one": 1.5,
        "n": list("abcd"),
        "lined up": pd.Series([0.5, 1.5], ["z", "w"]),
        "a/b": pd.Categorical(["", "a", "a", None]),
        "kind": np.arange(4),
        "index": pd.Timestamp("2026", tz="UTC"),
    }
    for label, values in changes.items():
        table[label] = want[label] = values
        assert_holds(file, want, form)
    for labels in (["a/b", "s"], ["n", "one", "lined up", "kind", "index"]):
        h5_delete(file, "x", columns=labels)
        assert_holds(file, want := want.drop(columns=labels), form)
    table["again"] = [2**53 + 1, None, 0, 0]
    assert h5_read(file, "x")["again"].tolist() == [2**53 + 1, pd.NA, 0, 0]
    assert (h5lite.h5_attrs(file, "x"), h5lite.h5_ls(file)) == (want.attrs, ["x"])


@FORMS
def test_a_refused_change_changes_nothing(file, form):
    h5_write(FRAME, file, "x", format=form)
    before, table = file.getvalue(), h5_open(file)["x"]
    with pytest.raises(h5lite.ConversionError, match="4 rows"):
        table["new"] = [1, 2]
    with pytest.raises(h5lite.NotFoundError, match="Did you mean 'kind'"):
        h5_delete(file, "x", columns=["n", "kinds"])
    with pytest.raises(ValueError, match="no such column"):
        h5_delete(file, "x", where="m > 1")
    with pytest.raises(ValueError, match="one in each call"):
        h5_delete(file, "x", where="n > 1", columns=["n"])
    assert file.getvalue() == before


def test_a_new_column_takes_the_codec_and_leaves_the_others_alone(file):
    h5_write(FRAME, file, "x", format="columns", compress="gzip-9")
    with h5py.File(file) as judge:
        chunk = judge["x/n"].id.get_chunk_info(0)
    h5_open(file)["x"]["new"] = 0.5
    with h5py.File(file) as judge:
        assert (judge["x/n"].id.get_chunk_info(0), judge["x/new"].compression_opts) == (chunk, 9)


def test_a_frame_in_several_compounds_is_edited(file):
    want = pd.DataFrame(np.arange(390).reshape(3, 130), columns=[f"{n:0500}" for n in range(130)])
    h5_write(want, file, "x")
    h5_delete(file, "x", where="index == 1")
    h5_open(file)["x"]["new"] = ["a", "b"]
    assert_holds(file, want.drop(index=1).reset_index(drop=True).assign(new=["a", "b"]), None)


def test_a_hard_link_sees_a_frames_first_column(file):
    h5_write(pd.DataFrame(index=range(2)), file, "x")
    h5lite.h5_link(file, "y", "x", kind="hard")
    h5_open(file)["x"]["n"] = [1, 2]
    assert h5_read(file, "y")["n"].tolist() == [1, 2]
    audit(file)


def test_another_programs_compound_keeps_its_types_and_links(file):
    with h5py.File(file, "w") as judge:
        members = [("n", ">i2"), ("s", h5py.string_dtype()), ("pair", "f4", 2)]
        judge["x"] = np.array([(1, "a", [1, 2]), (2, "b", [3, 4]), (3, "c", [5, 6])], members)
        judge["link"], judge["x"].attrs["unit"] = judge["x"], "m"
    h5_delete(file, "x", where="s == 'b'")
    h5_delete(file, "x", columns=["pair"])
    h5_open(file)["x"]["half"] = [0.5, 1.5]
    with h5py.File(file) as judge:
        assert judge["link"][:].tolist() == [(1, b"a", 0.5), (3, b"c", 1.5)]
        assert (judge["link"].dtype["n"], judge["link"].attrs["unit"]) == (">i2", "m")


def test_another_programs_table_is_edited(file):
    frame = write_foreign(file)
    more = frame.set_axis(pd.Index(["long", "e", "f"], name="key"))
    more = more.assign(count=pd.array([-127, 500, None]), tags=[None, ["new", None], []], readings=[[300], [], None])
    h5_append(more, file, "x")
    assert_holds(file, want := pd.concat([frame, more]))
    h5_open(file)["x"][1:2, "tags"] = want["tags"].array[[4]]
    h5_open(file)["x"][0, "size"] = "S"
    h5_delete(file, "x", where="key == 'c'")
    h5_delete(file, "x", columns=["fit"])
    want.at["b", "tags"], want.at["a", "size"] = ["new", None], "S"
    assert_holds(file, want.drop(index="c", columns="fit"))


def test_another_programs_contiguous_columns_grow(file):
    with h5py.File(file, "w") as judge:
        judge.attrs.update(CLASS="COLUMN_TABLE", VERSION="1.0", NROWS=np.uint64(2))
        judge.update(a=np.array([1, 2, 9], "i1"), b=np.array([b"x", b"y", b"z"]))
    h5_append(pd.DataFrame({"a": [300], "b": ["long"]}), file, "/")
    h5_delete(file, "/", where="a == 1")
    assert_frames(h5_read(file), pd.DataFrame({"a": [2, 300], "b": ["y", "long"]}))


def test_another_programs_valid_range_binds(file):
    frame = write_foreign(file)
    with h5py.File(file, "r+") as judge:
        judge["x/count"].attrs["valid_max"] = np.int8(10)
    with pytest.raises(h5lite.ConversionError, match="11 is beyond this column's valid_max"):
        h5_append(frame.assign(count=11), file, "x")


def test_a_stale_index_is_rebuilt_by_the_next_append(file):
    h5_write(FRAME, file, "x", format="columns", compress=SMALL_CHUNKS)
    with h5py.File(file, "r+") as judge:
        judge["x"].attrs.modify("GENERATION", 5)
        judge["x/n"][0] = 100
    h5_append(FRAME.set_axis(range(4, 8)), file, "x")
    assert_valid(file)


@FORMS
def test_a_series_with_the_tables_labels_is_lined_up(file, form):
    h5lite.h5_write(pd.DataFrame({"a": [1, 2, 3]}, list("pqr")), file, "x", format=form)
    table = h5lite.h5_open(file)["x"]
    table[:, "a"] = table["a"].sort_values(ascending=False)
    table[table["a"] > 1, "a"] = table["a"] * 10
    assert table["a"].to_dict() == {"p": 1, "q": 20, "r": 30}
    table[:, "a"] = pd.Series([7, 8, 9])
    assert table["a"].tolist() == [7, 8, 9]


@FORMS
def test_growing_keeps_the_dtypes(file, form):
    frame = pd.DataFrame({"n": [1, 2], "b": [True, False]})
    h5lite.h5_write(frame, file, "x", format=form)
    h5lite.h5_resize(file, "x", 3)
    assert_frames(h5lite.h5_read(file, "x"), pd.DataFrame({"n": [1, 2, 0], "b": [True, False, False]}))


@FORMS
def test_assigned_text_is_a_time_in_the_columns_zone(file, form):
    naive = pd.date_range("2024", periods=3)
    h5lite.h5_write(pd.DataFrame({"t": naive, "z": naive.tz_localize("Europe/Oslo")}), file, "x", format=form)
    table = h5lite.h5_open(file)["x"]
    table[:, "z"] = ["2025-01-01", "2025-01-01 01:00+02:00", None]
    assert table["z"].tolist() == [pd.Timestamp("2025", tz="Europe/Oslo")] * 2 + [pd.NaT]
    with pytest.raises(h5lite.ConversionError, match="has an offset"):
        table[0, "t"] = "2025-01-01 01:00+02:00"
    with pytest.raises(h5lite.ConversionError, match="not one time"):
        table[0, "z"] = "2025-03-30 02:30"


@FORMS
def test_rows_without_labels_count_on_from_the_last(file, form):
    h5lite.h5_write(pd.DataFrame({"a": [1, 2, 3, 4]}).query("a != 1 and a != 3"), file, "x", format=form)
    h5lite.h5_append([{"a": 9}, {"a": 10}], file, "x")
    assert h5lite.h5_read(file, "x").index.tolist() == [1, 3, 4, 5]


@FORMS
def test_arrow_lists_take_a_row_with_a_gap_inside(file, form):
    pa = pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"v": pd.array([[1], [2, None]], pd.ArrowDtype(pa.list_(pa.int64())))})
    h5lite.h5_write(frame[:1], file, "x", format=form)
    h5lite.h5_append(frame[1:], file, "x")
    assert_frames(h5lite.h5_read(file, "x"), frame)


@FORMS
@pytest.mark.parametrize(
    "value", [0.5, [1, "b"], np.ones((4, 2)) / 2, [(1, 2), (3, 4), (5, 6), (7, 8)], FRAME[["kind", "n"]][::-1]]
)
def test_a_list_of_labels_adds_and_replaces_columns_as_in_pandas(file, form, value):
    want = FRAME.copy()
    h5_write(want, file, "x", format=form)
    table = h5_open(file)["x"]
    table[["n", "new"]] = want[["n", "new"]] = value
    assert table.columns.equals(want.columns)
    assert_holds(file, want, form)


@FORMS
def test_all_rows_of_a_new_label_make_a_column(file, form):
    h5_write(FRAME, file, "x", format=form)
    table = h5_open(file)["x"]
    table[:, "new"] = 5
    with pytest.raises(h5lite.ConversionError):
        table[["fine", "bad"]] = {"fine": 1, "bad": [1, 2]}
    assert_holds(file, FRAME.assign(new=5), form)


def test_only_tables_have_columns(file):
    h5_write({"records": np.zeros(2, "i4,f4"), "array": np.zeros((2, 2))}, file, "x")
    assert h5_open(file)["x/records"].columns == ("f0", "f1")
    assert not hasattr(h5_open(file)["x/array"], "columns")


@FORMS
@pytest.mark.parametrize(
    ("value", "want"),
    [
        ([{"b": 20, "a": 10}, {"a": 30, "b": 40}], [[10, 20], [30, 40]]),
        ([np.array([10, 20]), np.array([30, 40])], [[10, 20], [30, 40]]),
        (range(2), [[0, 1], [0, 1]]),
        (pd.Index([5, 6]), [[5, 6], [5, 6]]),
        (pd.Series({"b": 20, "a": 10}), [[10, 20], [10, 20]]),
    ],
)
@pytest.mark.parametrize("key", [["a", "b"], (slice(None), ["a", "b"])])
def test_a_square_table_takes_rows_as_rows(file, form, key, value, want):
    h5_write(pd.DataFrame({"a": [1, 2], "b": [3, 4]}), file, "x", format=form)
    h5_open(file)["x"][key] = value
    assert_holds(file, pd.DataFrame(want, columns=["a", "b"]), form)


@FORMS
def test_a_label_is_assigned_to_the_columns_that_it_reads(file, form):
    h5_write(pd.DataFrame({2020: [1], 2021: [2]}), file, "x", format=form)
    h5_open(file)["x"][:, "2020"] = 8
    h5_open(file)["x"][["2021"]] = 0.5
    assert_holds(file, pd.DataFrame({2020: [8], 2021: [0.5]}), form)
    columns = pd.MultiIndex.from_tuples([("a", "u"), ("a", "v"), ("b", "u")])
    h5_write(pd.DataFrame([[1, 2, 3]], columns=columns), file, "x", format=form)
    h5_open(file)["x"][["a"]] = h5_read(file, "x")[["a"]] * 2
    assert_holds(file, pd.DataFrame([[2, 4, 3]], columns=columns), form)
