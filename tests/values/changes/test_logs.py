"""What a log's rows may be, and what becomes of their labels and attributes."""

import dataclasses
import datetime as dt

import h5py
import numpy as np
import pandas as pd
import pytest

from h5lite import ConversionError, h5_append, h5_attrs, h5_check, h5_inspect, h5_link, h5_ls, h5_read, h5_write
from tests.support import assert_same, read_with_h5py

FORMS = pytest.mark.parametrize("form", [None, "columns"])


def logged(file, *rows, **options):
    for row in rows:
        h5_append(row, file, "x", **options)
    read_with_h5py(file)
    assert h5_check(file) == []
    return h5_read(file, "x")


@FORMS
def test_with_union_rows_lack_and_add_columns(file, form):
    rows = [{"step": 1, "n": 5}, {"step": 2, "loss": 0.5, "note": "a"}, {"n": 7, "step": 3}]
    expected = {"step": [1, 2, 3], "n": pd.array([5, None, 7]), "loss": [None, 0.5, None], "note": [None, "a", None]}
    assert_same(logged(file, *rows, columns="union", format=form), pd.DataFrame(expected))


@FORMS
def test_a_series_is_a_row_and_its_name_the_label(file, form):
    frame = pd.DataFrame({"n": [1, 3], "x": [0.5, 1.5]}, pd.Index([2019, 2021], name="year"))
    assert_same(logged(file, frame[:1], frame.iloc[1], format=form), frame)


def test_other_things_that_are_rows(file):
    frame = pd.DataFrame({"step": [1, 2, 3, 4], "loss": [0.5] * 4})
    tuples, fields = list(frame.itertuples(index=False)), dataclasses.make_dataclass("Row", ["step", "loss"])
    assert_same(logged(file, tuples[:2], tuples[2], fields(4, 0.5)), frame)


@pytest.mark.parametrize(
    ("stored", "rows", "expected"),
    [
        (pd.Series([1], ["a"]), {"b": 2}, pd.Series([1, 2], ["a", "b"])),
        (pd.DataFrame({"v": [1]}), pd.Series([2, 3], name="v"), pd.DataFrame({"v": [1, 2, 3]})),
        (pd.DataFrame([[1, 2]]), np.array([[3, 4]]), pd.DataFrame([[1, 2], [3, 4]])),
    ],
)
def test_rows_that_pandas_would_take(file, stored, rows, expected):
    assert_same(logged(file, stored, rows), expected)


def test_a_row_of_totals_keeps_its_label(file):
    frame = pd.DataFrame({"x": [1.0, 3.0]})
    got = logged(file, frame, frame.mean(), frame.sum().rename("all"))
    assert (got.index.tolist(), got.x.tolist()) == ([0, 1, 2, "all"], [1, 3, 2, 4])


def test_nested_dicts_become_columns(file):
    got = logged(file, {"step": 1, "train": {"loss": 0.5}}, [{"train": {"loss": 0.25}, "step": 2}])
    assert_same(got, pd.DataFrame({"step": [1, 2], "train.loss": [0.5, 0.25]}))


def test_nested_dicts_fill_two_level_columns_or_a_column_of_dicts(file):
    frame = pd.DataFrame({("train", "loss"): [0.5, 0.25]})
    assert_same(logged(file, frame[:1], {"train": {"loss": 0.25}}), frame)
    h5_write(pd.DataFrame({"config": [{"a": 1}]}), file, "x")
    assert logged(file, {"config": {"b": 2}}).config.tolist() == [{"a": 1}, {"b": 2}]


@FORMS
def test_a_row_names_the_levels_of_the_index(file, form):
    frame = pd.DataFrame({"site": ["a", "b"], "day": [1, 2], "v": [0.5, 1.5]}).set_index(["site", "day"])
    assert_same(logged(file, frame[:1], {"v": 1.5, "day": 2, "site": "b"}, format=form), frame)


@FORMS
@pytest.mark.parametrize(("first", "second"), [(0.5, True), (True, 2), (1, "n/a"), ("a", 1), ([1], (2,))])
def test_a_column_of_objects_takes_any_class(file, form, first, second):
    start = pd.DataFrame({"k": [0], "v": pd.Series([first], dtype=object)})
    got = logged(file, start, {"k": 0, "v": second}, {"k": 0, "v": first}, format=form)
    assert_same(got.v.tolist(), [first, second, first])


@FORMS
@pytest.mark.parametrize(
    ("first", "second", "way_out"),
    [
        (0.5, True, "dtype object"),
        (True, 2, "dtype object"),
        (1, "n/a", "dtype object"),
        (pd.Timestamp("2020-01-02"), dt.date(2020, 1, 1), "dtype object"),
        (dt.date(2020, 1, 1), pd.Timestamp("2020-01-02"), "Convert them first"),
    ],
)
def test_a_typed_column_refuses_another_class(file, form, first, second, way_out):
    before = logged(file, {"k": 0, "v": first}, format=form)
    with pytest.raises(ConversionError, match=f"column 'v'.*can't be appended.*{way_out}"):
        h5_append({"k": 1, "v": second}, file, "x")
    assert_same(h5_read(file, "x"), before)


@FORMS
def test_lists_in_cells_gain_fractions(file, form):
    got = logged(file, *({"k": 0, "v": cell} for cell in ([1, 0], [], [0.5])), format=form)
    assert got.v.tolist() == [[1, 0], [], [0.5]]


def test_batches_go_to_a_groups_members_all_or_nothing(file):
    batch = {"vectors": np.full((2, 3), 0.5), 7: np.arange(2), "more": {"rows": pd.DataFrame({"a": [1, 2]})}}
    h5_append(batch, file, "x", as_={"vectors": "float32"}, attrs={"unit": "m"})
    with pytest.raises(ConversionError, match="/x/7"):
        h5_append(batch | {7: np.array(["a", "b"])}, file, "x")
    got = logged(file, batch | {"new": [1]})
    assert (got["vectors"].dtype, len(got["vectors"]), got[7].tolist()) == ("float32", 4, [0, 1, 0, 1])
    assert (len(got["more"]["rows"]), got["new"], h5_attrs(file, "x")) == (4, [1], {"unit": "m"})


def with_attrs(**attrs):
    frame = pd.DataFrame({"v": [1]})
    frame.attrs = attrs
    return frame


def test_rows_may_add_attributes_but_not_contradict_them(file):
    same = {"unit": "mm", "range": [0, np.nan]}
    logged(file, with_attrs(**same), with_attrs(**same, site="a"), with_attrs())
    with pytest.raises(ConversionError, match="'unit' as 'mm', and these as 'm'"):
        h5_append(with_attrs(unit="m"), file, "x")
    got = logged(file, {"v": 2}, attrs={"site": "b"})
    assert (len(got), got.attrs["unit"], got.attrs["site"]) == (4, "mm", "b")


@FORMS
@pytest.mark.parametrize("cuts", [[[151, 834], [1032, 1084]], [[0, 1], [2], [7]], [[5, 6], [0, 1]], [[], [4, 2]]])
@pytest.mark.parametrize("columns", [["v", "s"], "s", []], ids=["frame", "series", "no columns"])
def test_labels_are_kept_as_concat_keeps_them(file, form, cuts, columns):
    whole = pd.DataFrame({"v": np.arange(2000) + 0.5, "s": ["a", "b" * 200] * 1000})
    parts = [whole[columns].take(cut) if cut else whole[columns][:0] for cut in cuts]
    h5_write(parts[0], file, "x", format=form)
    got, expected = logged(file, *parts[1:]), pd.concat(parts)
    assert got.index.tolist() == expected.index.tolist() and got.values.tolist() == expected.values.tolist()


def test_storing_an_index_keeps_the_codec_the_chosen_types_and_hard_links(file):
    frame = pd.DataFrame({"v": np.arange(6.0), "s": list("ab") + [None] * 4})
    h5_write(frame[:3], file, "x", as_={"v": "float32"}, compress="lzf")
    h5_link(file, "alias", "x", kind="hard")
    h5_append(frame[4:], file, "x")
    assert_same(h5_read(file, "alias"), frame.drop(3).astype({"v": "float32"}).set_axis([0, 1, 2, 4, 5]))
    assert h5_inspect(file, "x").filters[-1] == "lzf" and h5_check(file) == []


def test_an_empty_frame_takes_the_first_rows_index_and_keeps_its_types(file):
    rows = pd.DataFrame({"v": [0.5]}, pd.Index(["a"], name="key"))
    h5_write(pd.DataFrame({"v": np.zeros(0)}), file, "x", as_="float32")
    assert_same(logged(file, rows), rows.astype("float32"))
    assert h5_ls(file) == ["x"]


def test_what_release_1_0_left_to_the_hint_or_spelled_unevenly_is_mended(file):
    with h5py.File(file, "w") as oracle:
        oracle["x"] = np.array([(1,), (2,)], [("v", "u1")])
        oracle["x"].attrs["_h5lite"] = np.bytes_(
            '{"v":1,"stored":"compound[1]:44d00f1f/1","class":"frame","index":{"names":["step"],"range":[10,10]}}'
        )
        oracle["t"] = np.array(["2020-01-01T00:00:01Z", "2020-01-01T00:00:01.25Z"], h5py.string_dtype("utf-8", 23))
        oracle["t"].attrs["_h5lite"] = np.bytes_(
            '{"v":1,"stored":"utf8[23]/1","class":"ndarray","values":{"type":"datetime","unit":"us"}}'
        )
    got = logged(file, {"step": 30, "v": 3})
    assert_same(got, pd.DataFrame({"v": [1, 2, 3]}, pd.RangeIndex(10, 40, 10, name="step")))
    h5_append(np.datetime64("2021-01-01T00:00:00"), file, "t")
    assert [text[17:] for text in read_with_h5py(file)["t"]] == [b"01.00Z", b"01.25Z", b"00.00Z"]


def test_times_keep_one_number_of_fraction_digits(file):
    texts = ["2020-01-01T00:00:01", "2020-01-01T00:00:01.5", "2020-01-02", "2020-01-01T00:00:01.000001"]
    values = np.array(texts, "M8[us]")
    for count in range(1, 5):
        assert_same(logged(file, values[count - 1]), values[:count])
        assert len(set(map(len, read_with_h5py(file)["x"]))) == 1


def test_text_that_would_fill_its_type_widens_it(file):
    h5_write(["ab"], file, "x")
    logged(file, ["abc"])
    with h5py.File(file, "r+") as oracle:
        oracle["x"][:] = oracle["x"][:]
    assert h5_read(file, "x") == ["ab", "abc"]


@pytest.mark.parametrize("longer", ["a longer key", "x" * 500])
def test_widening_keeps_the_bytes_after_a_nul(file, longer):
    with h5py.File(file, "w") as oracle:
        oracle["x"] = np.array([(b"ab\0cd", 1)], [("key", "S5"), ("n", "i4")])
    logged(file, {"key": longer, "n": 2})
    assert read_with_h5py(file)["x"]["key"].tolist() == [b"ab\0cd", longer.encode()]


def test_a_new_category_never_takes_a_code_that_marks_a_gap(file):
    with h5py.File(file, "w") as oracle:
        oracle.create_dataset("x", (3,), h5py.enum_dtype({"a": 0, "b": 1}, "u1"), fillvalue=2)[:2] = [3, 0]
    assert_same(logged(file, ["c"]), pd.Categorical([None, "a", None, "c"], list("abc")))


def test_a_long_list_of_categories_takes_known_and_new_ones(file):
    names = [f"user {number}" + "x" * (number == 5) * 300 for number in range(9000)]
    for labels in (names, names[6:]):
        h5_write(pd.DataFrame({"v": pd.Categorical(labels, labels)}), file, "x")
        got = logged(file, {"v": "user 77"}, {"v": ["new", "user 8999", None, "new"]}).v
        assert got.cat.categories.tolist() == [*labels, "new"]
        assert got.cat.codes[-5:].tolist() == [labels.index("user 77"), len(labels), len(labels) - 1, -1, len(labels)]


def test_unsigned_rows_keep_a_column_unsigned(file):
    assert_same(logged(file, np.array([1], "u1"), np.array([300], "u2")), np.array([1, 300], "u4"))


def test_an_arrow_list_takes_any_sequence_that_it_gives_back(file):
    pyarrow = pytest.importorskip("pyarrow")
    dtype = pd.ArrowDtype(pyarrow.list_(pyarrow.struct({"x": pyarrow.list_(pyarrow.float64())})))
    first = pd.DataFrame({"k": [0], "v": pd.array([[{"x": [0.5]}]], dtype)})
    got = logged(file, first, {"k": 1, "v": [{"x": np.array([1.5, np.nan])}]})
    assert got.v.dtype == dtype and np.array_equal(got.v[1][0]["x"], [1.5, np.nan], equal_nan=True)


@FORMS
def test_an_arrow_column_refuses_what_its_type_would_cut(file, form):
    pa = pytest.importorskip("pyarrow")
    for kind, fits, misfit in [
        (pa.list_(pa.int64()), [1], [0.5]),
        (pa.list_(pa.int64(), 2), [1, 2], [1]),
        (pa.binary(2), b"ab", b"abc"),
        (pa.time32("s"), dt.time(1), dt.time(1, microsecond=5)),
    ]:
        frame = pd.DataFrame({"k": 0, "v": pd.array([fits, fits, None], pd.ArrowDtype(kind))})
        h5_write(frame[:1], file, "x", format=form)
        with pytest.raises(ConversionError, match="don't fit the column's dtype"):
            h5_append({"k": 0, "v": misfit}, file, "x")
        assert_same(logged(file, [{"k": 0, "v": fits}, {"k": 0, "v": None}]), frame)
