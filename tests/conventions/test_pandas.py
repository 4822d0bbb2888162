"""pandas writes the files, and judges what we read from them and what we do to them."""

import datetime as dt
import fractions

import h5py
import numpy as np
import pandas as pd
import pytest

import h5lite as h5
from tests.conventions.pandas_samples import EITHER_FORMAT, FIXED_ONLY, MIXED, NUMBERS, TABLE_ONLY, TIMES
from tests.conventions.support import assert_refused
from tests.support import assert_same

pytest.importorskip("tables")
pytestmark = pytest.mark.filterwarnings("ignore")

SAMPLES = {"fixed": EITHER_FORMAT | FIXED_ONLY, "table": EITHER_FORMAT | TABLE_ONLY}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """One file with every sample, and what pandas reads from it."""
    file, read = tmp_path_factory.mktemp("pandas") / "store.h5", {}
    with pd.HDFStore(file) as stored:
        for form, samples in SAMPLES.items():
            for number, (name, value) in enumerate(samples.items()):
                stored.put(f"{form}{number}", value, format=form, index=False)
                read[form, name] = f"{form}{number}", stored.get(f"{form}{number}")
    return file, read


def without_frequency(value):
    return (
        value.set_axis(value.index[np.arange(len(value))]._with_freq(None)) if value.index.dtype.kind in "Mm" else value
    )


@pytest.mark.parametrize(("form", "name"), [(form, name) for form in SAMPLES for name in SAMPLES[form]])
def test_a_value_and_its_parts_read_as_in_pandas(store, form, name):
    file, (key, want) = store[0], store[1][form, name]
    assert_same(h5.h5_read(file, key), want)
    assert (h5.h5_dim(file, key), h5.h5_class(file, key)) == (want.shape, type(want).__name__)
    assert_same(h5.h5_read(file, key, start=1, count=2), want.iloc[1:3])
    if len(want) > 1:
        assert_same(without_frequency(h5.h5_open(file, "r")[key][::-1]), without_frequency(want.iloc[::-1]))


def test_dates_in_a_tables_index_are_dates(file):
    """pandas itself gives their ordinals."""
    frame = MIXED.set_axis([dt.date(2020, 1, day) for day in (1, 2, 3, 9)])
    frame.to_hdf(file, key="x", format="table")
    assert_same(h5.h5_read(file, "x").index, frame.index)


@pytest.mark.parametrize(
    "options",
    [
        {"complib": "zlib", "complevel": 1},
        {"format": "table", "complib": "zlib", "complevel": 1, "data_columns": True, "index": False},
        {"format": "table", "nan_rep": "gone", "encoding": "latin-1", "min_itemsize": {"s": 20}},
    ],
    ids=str,
)
def test_columns_and_where_apply_to_the_frame(file, options):
    MIXED.to_hdf(file, key="x", **options)
    want = pd.read_hdf(file, "x")
    assert_same(h5.h5_read(file, "x"), want)
    assert_same(h5.h5_read(file, "x", columns=["t", "m"], where="n > 1"), want.query("n > 1")[["t", "m"]])
    assert_same(h5.h5_read(file, "x", as_={"n": "float32", "s": "skip"}), want.drop(columns="s").astype({"n": "f4"}))


def test_a_table_stored_by_its_columns(file):
    frame = pd.DataFrame(np.arange(6.0).reshape(2, 3), ["p", "q"], ["a", "b", "c"])
    with pd.HDFStore(file) as stored:
        stored.append("x", frame, axes=["columns"])
    assert_same(h5.h5_read(file, "x"), pd.read_hdf(file, "x"))


def test_listings_show_the_keys_and_stored_shows_the_parts(file):
    MIXED.to_hdf(file, key="a", format="table")
    MIXED["n"].to_hdf(file, key="a/b")
    assert h5.h5_ls(file) == list(h5.h5_read(file)) == ["a", "a/b"]
    assert_same(h5.h5_read(file)["a/b"], pd.read_hdf(file, "a/b"))
    assert (h5.h5_names(file, "a"), h5.h5_attrs(file, "a"), h5.h5_attrs(file)) == (list(MIXED), {}, {})
    assert set(h5.h5_read(file, "a", as_="stored")) == {"table", "_i_table", "b"}
    assert h5.h5_read(file, "a/b/values").tolist() == MIXED["n"].tolist()


def test_a_pickled_class_is_named(file):
    pd.DataFrame({"v": [fractions.Fraction(1, 3)], "n": [1]}).to_hdf(file, key="x")
    with pytest.raises(h5.UnsupportedError, match=r"fractions\.Fraction"):
        h5.h5_read(file, "x")


@pytest.mark.parametrize("form", SAMPLES)
def test_any_missing_or_garbled_part_is_an_error_that_names_the_way_out(file, form):
    MIXED.set_index(["t", "n"]).to_hdf(file, key="x", format=form, index=False)
    whole, errors = file.read_bytes(), 0
    with h5py.File(file) as raw:
        places = [(node.name, key) for node in (raw["x"], *raw["x"].values()) for key in (None, *node.attrs)]
        places = [(path, key) for path, key in places if not (key or "").isupper()]  # PyTables' own
    for path, key in places[1:]:
        file.write_bytes(whole)
        with h5py.File(file, "r+") as raw:
            if key is None:
                del raw[path]
            else:
                raw[path].attrs[key] = np.bytes_(b"(lp0\n(lp1\na.")
        try:
            h5.h5_read(file, "x")
        except h5.H5Error as error:
            assert 'as_="stored"' in str(error)
            errors += 1
    assert errors > 10


@pytest.mark.parametrize(
    "name", ["numbers", "mixed", "times", "zoned index", "period index", "multi index", "categories", "text series"]
)
def test_an_append_is_what_pandas_would_have_appended(file, name):
    value = SAMPLES["table"][name]
    for key in ("ours", "theirs"):
        value.to_hdf(file, key=key, format="table", index=False)
    h5.h5_append(value.iloc[1:], file, "ours")
    value.iloc[1:].to_hdf(file, key="theirs", append=True, index=False)
    assert_same(pd.read_hdf(file, "ours"), pd.read_hdf(file, "theirs"))


def test_queries_find_appended_rows_and_pandas_appends_after_them(file):
    pd.DataFrame({"a": np.arange(10.0)}).to_hdf(file, key="x", format="table", data_columns=True)
    h5.h5_append({"a": 100.0}, file, "x")
    pd.DataFrame({"a": [101.0]}, [11]).to_hdf(file, key="x", append=True)
    assert pd.read_hdf(file, "x", where="a > 50")["a"].to_dict() == {10: 100, 11: 101}
    with pd.HDFStore(file) as stored:
        assert stored.get_storer("x").nrows == 12


@pytest.mark.parametrize(
    "rows",
    [
        MIXED.assign(t="too long"),
        MIXED.assign(n=0.5),
        MIXED.assign(n="a"),
        MIXED.assign(t=None),
        MIXED.drop(columns="n"),
        MIXED.set_axis(TIMES),
    ],
)
def test_rows_that_the_table_cannot_hold_are_refused(file, rows):
    MIXED.to_hdf(file, key="x", format="table", index=False, data_columns=["t"])
    assert_refused(file, lambda: h5.h5_append(rows, file, "x"))


def test_edits_inside_a_value_are_refused_and_the_whole_can_go(file):
    MIXED.to_hdf(file, key="f")
    MIXED.to_hdf(file, key="t", format="table", index=False)
    h5.h5_link(file, "alias", "t/table")
    for edit in (
        lambda: h5.h5_append(MIXED, file, "f"),
        lambda: h5.h5_append(h5.h5_read(file, "t/table"), file, "alias"),
        lambda: h5.h5_write([1], file, "f/axis0"),
        lambda: h5.h5_write({"f": {"new": [1]}}, file, if_exists="merge"),
        lambda: h5.h5_move(file, "t/table", "out"),
        lambda: h5.h5_delete(file, "f", "nblocks"),
        lambda: h5.h5_delete(file, "t", columns=["n"]),
    ):
        assert_refused(file, edit)
    h5.h5_write("mine", file, "f", "note")
    h5.h5_move(file, "f", "moved")
    h5.h5_write([1, 2], file, "t")
    assert_same(pd.read_hdf(file, "moved"), h5.h5_read(file, "moved"))


def test_merging_back_what_was_read_changes_nothing(store):
    file, before = store[0], store[0].read_bytes()
    h5.h5_write(h5.h5_read(file), file, if_exists="merge")
    assert file.read_bytes() == before


OWN_FORM = {"numbers", "unsigned index", "period index", "unnamed levels", "multi labels", "repeated labels"}
OWN_FORM |= {"categories", "the text nan"}
WRITTEN = SAMPLES["table"] | {
    "plain numbers": NUMBERS.drop(columns=["f2", "c8", "c16"]),
    "some categories": TABLE_ONLY["categories"].drop(columns="none"),
    "no rows": MIXED[["n", "x"]].iloc[:0],
    "a stepped range": MIXED[["n"]].set_axis(pd.RangeIndex(9, 1, -2, name="größe")),
}


@pytest.mark.parametrize("name", WRITTEN)
def test_a_value_written_into_a_store_comes_back_exactly_and_pandas_reads_it(file, name):
    value = WRITTEN[name]
    value = value.fillna({"s": np.nan}) if isinstance(value, pd.DataFrame) and "s" in value else value
    value = value.fillna(np.nan) if name == "text series" else value
    pd.Series([1]).to_hdf(file, key="x")
    h5.h5_write(value, file, "x")
    assert_same(h5.h5_read(file, "x"), value)
    if name not in OWN_FORM:
        theirs = pd.read_hdf(file, "x")
        assert theirs.equals(value)
        assert theirs.index.names == value.index.names


@pytest.mark.parametrize("if_exists", ["replace", "merge"])
def test_a_changed_table_is_still_queried_and_appended_to_by_pandas(file, if_exists):
    frame = MIXED.assign(when=TIMES, kind=pd.Categorical(list("abab")), ok=True).drop(columns="s")
    frame.to_hdf(file, key="run/x", format="table", data_columns=["n", "t"])
    changed = h5.h5_read(file, "run/x").assign(t=["longer text", "b", "c", "d"])
    h5.h5_write({"run": {"x": changed}}, file, if_exists=if_exists)
    changed.to_hdf(file, key="run/x", append=True)
    h5.h5_append(changed, file, "run/x")
    assert pd.read_hdf(file, "run/x", where="n == 3 & t == 'longer text'").equals(changed.iloc[[0, 0, 0]])
    h5.h5_write(changed, file, "new", attrs={"by": "me"})
    assert (pd.read_hdf(file, "new").equals(changed), h5.h5_attrs(file, "new")) == (True, {"by": "me"})


def test_a_codec_that_pandas_lacks_is_refused(file):
    MIXED.to_hdf(file, key="x")
    assert_refused(file, lambda: h5.h5_repack(file, compress="zstd"), "PyTables")
    assert_refused(file, lambda: h5.h5_write(MIXED, file, "y", compress="zstd"), "PyTables")


def test_categories_read_as_nullable_text_are_their_labels(file):
    pd.DataFrame({"c": pd.Categorical(["b", None])}).to_hdf(file, key="x", format="table")
    assert h5.h5_read(file, "x", as_={"c": "string"})["c"].tolist() == ["b", pd.NA]


def test_text_beyond_ascii_is_appended_to_a_table(file):
    for queried in (None, True):
        pd.DataFrame({"s": ["Tromsø city"]}).to_hdf(file, key="t", format="table", data_columns=queried)
        h5.h5_append({"s": "Malmö"}, file, "t")
        assert pd.read_hdf(file, "t")["s"].tolist() == ["Tromsø city", "Malmö"]


@pytest.mark.parametrize(
    "value", [pd.DataFrame({"v": pd.array([True, None]), "w": [True, False]}), [True, None]], ids=["frame", "list"]
)
def test_booleans_with_a_gap_go_into_a_store(file, value):
    pd.DataFrame({"a": [1]}).to_hdf(file, key="p")
    h5.h5_write(value, file, "t")
    assert_same(h5.h5_read(file, "t"), value)


@pytest.mark.filterwarnings("ignore:(?s).*(nsupported|not supported|pickle)")
def test_pandas_refuses_a_frame_with_lists_rather_than_crash(file):
    frame = pd.DataFrame({"k": range(3), "v": [[1, 2], [], [3]]})
    pd.DataFrame({"a": [1]}).to_hdf(file, key="p")
    h5.h5_write(frame, file, "t")
    assert_same(h5.h5_read(file, "t"), frame)
    with pytest.raises(TypeError):
        pd.read_hdf(file, "t")
