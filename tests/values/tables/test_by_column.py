"""format="columns": what comes back, what lies on disk, and other programs' tables."""

import h5py
import numpy as np
import pandas as pd
import pytest

import h5lite
from h5lite import h5_open, h5_read, h5_write
from tests.support import assert_same
from tests.values import samples
from tests.values.tables.support import FORMS, assert_frames, assert_valid, write_foreign

FRAMES = {
    name: value.iloc[:, -50:] for name, value in samples.everything().items() if isinstance(value, pd.DataFrame)
} | {
    "reserved names": pd.DataFrame([[1, 2, 3]], pd.Index([5], name="MASK"), ["CATEGORIES", "..", "a/b"]),
    "bytes as labels": pd.DataFrame({"v": [1, 2]}, [b"a", b""]),
    "every fill taken": pd.DataFrame({"v": pd.array([-(2**63), 1 - 2**63, 2**63 - 1, None], "Int64")}),
    "odd NaNs": pd.DataFrame({"minus": [1, -np.nan, np.nan], "zero": [1, -0.0, np.nan]}),
    "uneven text": pd.DataFrame({"v": ["", None, "\x1f", "x" * 5000]}),
    "only gaps": pd.DataFrame({"v": np.nan, "t": pd.NaT, "s": pd.array([None] * 4, "string")}),
}


@pytest.mark.parametrize("name", FRAMES)
def test_a_frame_comes_back_from_a_valid_table(file, name):
    h5_write(FRAMES[name], file, "x", format="columns")
    assert_same(h5_read(file, "x"), FRAMES[name])
    assert_valid(file)


def test_a_nan_keeps_its_bits(file):
    h5_write(FRAMES["odd NaNs"], file, "x", format="columns")
    assert h5_read(file, "x").to_numpy().tobytes() == FRAMES["odd NaNs"].to_numpy().tobytes()


def test_columns_are_narrow_codes_and_counts(file):
    frame = pd.DataFrame({
        "byte": [0, 255] * 2,
        "delay": [-5, np.nan] * 2,
        "city": ["Oslo", None] * 2,
        "when": pd.DatetimeIndex(["1970-01-02", None] * 2, tz="UTC").as_unit("s"),
    })  # fmt: skip
    h5_write({"x": frame, "plain": [1]}, file, format="columns")
    with h5py.File(file) as judge:
        table = judge["x"]
        found = {name: (table[name].dtype, table[name][:2].tolist(), table[name].fillvalue) for name in frame}
        assert table["when"].attrs["units"] == b"days since 1970-01-01 00:00:00 UTC"
        assert judge[table["city"].attrs["CATEGORIES"]][:].tolist() == [b"Oslo"]
    assert found == {
        "byte": ("u2", [0, 255], 65535),
        "delay": ("i1", [-5, -127], -127),
        "city": ("i1", [0, -1], -1),
        "when": ("u1", [1, 255], 255),
    }


def test_as_chooses_each_columns_type_in_both_directions(file):
    frame = pd.DataFrame({"a": [1, 255], "b": [0.1, 2], "c": ["x", "yy"], "d": 1, "e": 2})
    as_ = {"a": "uint8", "b": "float32", "c": "ascii[4]", "d": "skip", "e": "keep"}
    h5_write(frame, file, "x", format="columns", as_=as_)
    assert_frames(h5_read(file, "x"), frame.drop(columns="d").astype({"a": "u1", "b": "f4"}))
    assert_valid(file)
    with h5py.File(file) as judge:
        assert [judge["x"][name].dtype for name in "abce"] == ["u1", "f4", "S4", "i8"]
    assert h5_read(file, "x", as_={".numeric": "float64", "c": "skip"}).dtypes.tolist() == ["f8"] * 3


def test_attributes_keep_clear_of_the_tables_own(file):
    frame = pd.DataFrame({"n": [1]})
    frame.attrs = {"VERSION": 3, "source": "survey"}
    h5_write(frame, file, "x", format="columns")
    assert h5_read(file, "x").attrs == h5lite.h5_attrs(file, "x") == frame.attrs
    assert_valid(file)


def test_it_is_one_table_to_every_verb(file, tmp_path):
    frame = pd.DataFrame({"n": [3, 1, 2], "kind": pd.Categorical(list("aba"))}, list("pqr"))
    h5_write(frame, file, "x", format="columns")
    assert (h5lite.h5_ls(file), h5lite.h5_dim(file, "x"), h5lite.h5_names(file, "x")) == (["x"], (3, 2), ["n", "kind"])
    assert_frames(h5_open(file)["x"][[2, 0, 2]], frame.iloc[[2, 0, 2]])
    assert_frames(h5_open(file)["x"][::-1], frame[::-1])
    assert "DataFrame" in h5_open(file)._repr_html_()
    h5lite.h5_copy(file, "x", "y")
    h5lite.h5_delete(file, "x")
    h5lite.h5_move(file, "y", "x")
    h5lite.h5_repack(file)
    assert_frames(h5_read(file, "x", where="n > 1"), frame.query("n > 1"))
    assert_valid(file)
    with pytest.raises(h5lite.H5Error):
        h5_write(1, file, "x/stray")


def test_dask_reads_it(file):
    pytest.importorskip("dask.dataframe")
    h5_write(frame := pd.DataFrame({"n": [3, 1, 2]}), file, "x", format="columns")
    assert_frames(h5_open(file)["x"].to_dask().compute(scheduler="sync"), frame)


def test_a_lossy_codec_spares_labels_and_gaps_and_misleads_no_search(file):
    frame = pd.DataFrame({"rounded": [0.14, 0.26], "gaps": [0.123, np.nan]}, [0.123, 0.456])
    h5_write(frame, file, "x", format="columns", compress=h5lite.h5_compression(float_rounding=1))
    back = h5_read(file, "x")
    assert_frames(back[["gaps"]], frame[["gaps"]])
    assert_frames(h5_read(file, "x", where="rounded < 0.25"), back[back["rounded"] < 0.25])


@pytest.mark.parametrize("name", ["x", "/"])
def test_another_programs_table_is_a_frame(file, name):
    frame = write_foreign(file, name)
    assert_frames(h5_read(file, name), frame)
    assert_frames(h5_read(file, name, where="count > 1 or size == 'M' and key < 'b'"), frame.iloc[[0, 2]])
    assert h5lite.h5_attrs(file, name) == {"TITLE": "Runs"}


def test_what_another_program_adds_is_read(file):
    h5_write(pd.DataFrame({0: [1, 2]}), file, "x", format="columns")
    with h5py.File(file, "r+") as judge:
        judge["x/0"].resize((3,))
        judge["x/more"] = [0.5, 1, 2]
        judge["x"].attrs.modify("NROWS", 3)
    assert_frames(h5_read(file, "x"), pd.DataFrame({"0": pd.array([1, 2, None]), "more": [0.5, 1, 2]}))


@pytest.mark.parametrize(
    ("spoil", "error"),
    [
        (lambda table: table.attrs.modify("NROWS", 9), h5lite.FormatError),
        (lambda table: table.attrs.pop("NROWS"), h5lite.FormatError),
        (lambda table: table.pop("CATEGORIES"), h5lite.FormatError),
        (lambda table: table.pop("key"), h5lite.FormatError),
        (lambda table: table["size"].write_direct(np.full(4, 2, "u1")), h5lite.FormatError),
        (lambda table: table["readings/OFFSETS"].write_direct(np.array([0, 3, 1, 2, 2], "u8")), h5lite.FormatError),
        (lambda table: table.attrs.modify("VERSION", b"2.0"), h5lite.UnsupportedError),
        (lambda table: table["tags"].attrs.modify("KIND", b"OTHER"), h5lite.UnsupportedError),
    ],
)
def test_a_table_that_breaks_the_rules_is_refused(file, spoil, error):
    write_foreign(file)
    with h5py.File(file, "r+") as judge:
        spoil(judge["x"])
    with pytest.raises(error):
        h5_read(file, "x")
    assert h5lite.h5_ls(file) == ["x"]


def test_a_column_under_its_own_path_is_decoded(file):
    h5_write(
        frame := pd.DataFrame({"s": ["a", None] * 2, "n": [1, np.nan] * 2}, list("wxyz")), file, "x", format="columns"
    )
    for name in frame:
        assert_same(h5_read(file, f"x/{name}"), frame[name])
    assert h5_read(file, "x/s", as_="stored").tolist() == [0, -1, 0, -1]


def test_a_column_that_cannot_be_read_can_be_left_out(file):
    frame = write_foreign(file)
    with h5py.File(file, "r+") as judge:
        judge["x/tags"].attrs.modify("KIND", b"OTHER")
    assert_frames(h5_read(file, "x", columns=["count"]), frame[["count"]])


@FORMS
@pytest.mark.parametrize("index", [pd.RangeIndex(10, 4, -2), pd.RangeIndex(3, name="row")])
def test_any_range_but_the_default_is_data(file, form, index):
    h5_write(frame := pd.DataFrame({"v": [1, 2, 3]}, index), file, "x", format=form)
    assert_same(h5_read(file, "x"), frame)
    assert_same(h5_open(file)["x"][::2], frame[::2])
    with h5py.File(file) as judge:
        assert judge["x"][index.name or "index"][:].tolist() == list(index)


@pytest.mark.parametrize(
    ("step", "word", "dtype"),
    [("D", "days", "u2"), ("h", "hours", "u4"), ("s", "seconds", "u4"), ("ms", "milliseconds", "i8")],
)
@pytest.mark.parametrize("zone", [None, "UTC"])
def test_times_are_counted_in_the_coarsest_exact_unit(file, step, word, dtype, zone):
    frame = pd.DataFrame({"t": pd.date_range("2024", periods=5, freq=step, unit="ns", tz=zone)})
    frame.loc[2, "t"] = pd.NaT
    h5_write(frame, file, "x", format="columns")
    with h5py.File(file) as judge:
        column = judge["x/t"]
        assert (column.dtype, column.attrs["units"].split()[0].decode()) == (dtype, word)
        assert pd.to_datetime(column[1], unit=step) == frame["t"][1].tz_localize(None)
    assert_frames(h5_read(file, "x"), frame)
    for later in ("1960-01-01", "2024-06-01 00:00:00.000000001"):
        row = pd.DataFrame({"t": pd.DatetimeIndex([later], tz=zone).as_unit("ns")})
        h5lite.h5_append(row, file, "x")
        frame = pd.concat([frame, row], ignore_index=True)
        assert_frames(h5_read(file, "x"), frame)
        assert_frames(h5_read(file, "x", where="t > '2024'"), frame.query("t > @frame.t[0]"))
        assert_valid(file)


def test_a_count_that_the_hinted_unit_cannot_reach_is_read_in_the_stored_unit(file):
    h5_write(pd.DataFrame({"t": np.array(["2024-01-01T00:00:01"], "M8[ns]")}), file, "x", format="columns")
    with h5py.File(file, "r+") as judge:
        judge["x/t"].attrs["units"] = "hours since 1970-01-01"
        judge["x/t"][0] = 24 * 365 * 400
    assert h5_read(file, "x")["t"][0].year == 2369


@FORMS
@pytest.mark.parametrize("lossy", ["zfp-acc-0.1", h5lite.h5_compression(float_rounding=1)], ids=str)
def test_no_lossy_codec_changes_a_table_or_its_labels(file, form, lossy):
    x = np.random.default_rng(0).random(5000)
    frame = pd.DataFrame({"v": x, "dose": pd.Categorical(x), "lists": x[:, None].tolist()}, x)
    h5_write(frame, file, "x", format=form, compress=lossy)
    assert_frames(h5_read(file, "x"), frame)
    h5lite.h5_repack(file, compress=lossy)
    assert_frames(h5_read(file, "x"), frame)


def test_times_whose_units_are_gone_are_plain_counts(file):
    h5_write(pd.DataFrame({"t": np.array(["1970-01-03"], "M8[s]")}), file, "x", format="columns")
    with h5py.File(file, "r+") as judge:
        del judge["x/t"].attrs["units"]
    assert h5_read(file, "x")["t"].tolist() == [2]


@FORMS
@pytest.mark.parametrize("codes", [["a", "b"], ["ab", "é"], ["JFK", "LGA"], ["abcd", "éé"], ["ab", "c"], ["ab", None]])
def test_many_short_codes_come_back_from_any_slice_of_arrows_chunks(file, form, codes):
    texts = pd.Series(np.random.default_rng(0).choice(np.array(codes, object), 20_000), dtype="string[pyarrow]")
    want = pd.concat([texts[3:9000], texts[9500:]], ignore_index=True).to_frame("code")
    h5_write(want, file, "x", format=form)
    assert_frames(h5_read(file, "x"), want)
    with h5py.File(file) as judge:
        stored = judge["x"]["code"][:]
        if form == "columns":
            stored = np.append(judge[judge["x/code"].attrs["CATEGORIES"]][:], b"")[stored]
    assert stored.tolist() == [text.encode() for text in want["code"].fillna("")]


@pytest.mark.parametrize("subgroup", ["CATEGORIES", "SEARCH_INDEXES"])
def test_a_column_is_served_by_what_it_points_to_whatever_that_is_named(file, subgroup):
    frame = pd.DataFrame({"a": pd.Categorical(["x", "y", "y"]), "b": pd.Categorical(["q", "q", "q"], ["p", "r", "q"])})
    h5_write(frame, file, "x", format="columns")
    with h5py.File(file, "r+") as judge:
        group = judge["x"][subgroup]
        first, second = group
        for old, new in ((first, "spare"), (second, first), ("spare", second)):
            group.move(old, new)
    assert_frames(h5_read(file, "x", where="a == 'y' and b == 'q'"), frame[1:])
