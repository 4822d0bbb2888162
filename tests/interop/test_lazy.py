"""Writing Dask collections and lazy Datasets: computed once, piece by piece, and committed once."""

import datetime
import io
import tracemalloc

import h5py
import numpy as np
import pandas as pd
import pytest

import h5lite as h5
from tests.support import assert_same, read_with_h5py, round_trip

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
Callback = pytest.importorskip("dask.callbacks").Callback

GRID = np.arange(37 * 23).reshape(37, 23)
SMALL_CHUNKS = h5.h5_compression(chunk_size=256)
ARRAYS = {
    "int64": GRID,
    "float32": GRID.astype("f4") / 3,
    "bool": GRID % 3 == 0,
    "complex": GRID * 1j,
    "3-d": np.arange(990.0).reshape(11, 10, 9),
    "text": np.array(["a" * (number // 3) for number in range(40)]),
    "objects": np.array([*"abcdefghij", None, "long" * 9], object),
    "times": GRID.astype("M8[s]"),
    "durations": GRID.astype("m8[ms]"),
    "records": np.array([(number, number / 2) for number in range(30)], [("a", "i2"), ("b", "f8")]),
    "masked": np.ma.array(GRID, mask=GRID > 700),
    "empty": np.zeros((0, 3)),
    "no axes": np.array(2.5),
}
FRAME = pd.DataFrame(
    {
        "index": np.arange(12),
        "text": ["a", "b", "c", "d", "long" * 20, None] * 2,
        "gaps": pd.array([1, 2, 3, 4, None, 2**60] * 2, "Int64"),
        "kind": pd.Categorical(list("xyz") * 4),
        "when": pd.date_range("2024-01-01", periods=12, tz="Europe/Paris"),
        "flag": [True, False] * 6,
    }
)
INDEXES = {
    "default": pd.RangeIndex(12),
    "range": pd.RangeIndex(5, 41, 3),
    "named range": pd.RangeIndex(12, name="row"),
    "integers": pd.Index(np.arange(12) ** 2),
    "named": pd.Index(np.arange(12) ** 2, name="id"),
    "text": pd.Index(list("abcdefghijkl")),
    "days": pd.date_range("2020-01-01", periods=12),
}


def in_partitions(*parts):
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed([dask.delayed(part) for part in parts], parts[0].iloc[:0], verify_meta=False)


def fail_late(block, block_id=None):
    if block_id[0] == 3:
        raise ZeroDivisionError
    return block


@pytest.mark.parametrize("name", ARRAYS)
def test_a_dask_array_comes_back_as_computed(name):
    assert_same(round_trip(da.from_array(ARRAYS[name], 7, asarray=False), compress=SMALL_CHUNKS), ARRAYS[name])


@pytest.mark.parametrize("chunks", [(37, 1), ((1, 30, 6), (20, 3)), -1])
@pytest.mark.parametrize("compress", [SMALL_CHUNKS, "none", "gzip"])
def test_any_blocks_fit_the_chunks_and_keep_their_type(file, chunks, compress):
    h5.h5_write(da.from_array(GRID, chunks), file, "x", compress=compress)
    assert_same(read_with_h5py(file)["x"], GRID)


def test_an_array_of_unknown_length_is_written():
    lazy = da.arange(100, chunks=10)
    assert_same(round_trip(lazy[lazy % 30 > 20]), np.arange(100)[np.arange(100) % 30 > 20])


@pytest.mark.parametrize("name", ["float32", "times"])
def test_options_reach_a_lazy_value(file, name):
    labels = [[f"r{number}" for number in range(37)], None]
    h5.h5_write(da.from_array(ARRAYS[name], 9), file, "g/x", attrs={"unit": "m", "n": (1, 2)}, dimnames=labels)
    assert_same(h5.h5_read(file), {"g": {"x": ARRAYS[name]}})
    assert (h5.h5_dimnames(file, "g/x"), h5.h5_attrs(file, "g/x")) == (labels, {"unit": "m", "n": (1, 2)})
    with h5py.File(file) as oracle:
        assert oracle["g/x"].dims[0][0].name == "/g/x_rownames"


def test_as_applies_inside_a_dict_and_errors_name_the_real_place(file):
    lazy = da.from_array(GRID, 9)
    value = {"a": lazy, "b": [lazy, "text"], "c": lazy, "t": dd.from_pandas(FRAME, 3)}
    h5.h5_write(value, file, as_={"a": "uint16", "c": "skip", "text": "skip", "index": "float32"})
    table = value["t"].compute().drop(columns="text").astype({"index": "float32"})
    assert_same(h5.h5_read(file), {"a": GRID.astype("u2"), "b": [GRID, "text"], "t": table})
    with pytest.raises(h5.ConversionError, match=r"data\.h5: /g/a: \d+ does not fit uint8"):
        h5.h5_write({"a": lazy}, file, "g", as_="uint8")
    with pytest.raises(h5.ConversionError, match=r"data\.h5: /t, column 'v'"):
        h5.h5_write(in_partitions(pd.DataFrame({"v": [1]}), pd.DataFrame({"v": [300]})), file, "t", as_="uint8")


def test_a_lossy_codec_leaves_chunks_with_gaps_alone(file):
    values = np.linspace(0, 1, 4096)
    values[3000] = np.nan
    h5.h5_write(da.from_array(values, 1024), file, "x", compress=h5.h5_compression("zfp-acc-0.001", chunk_size=8192))
    got = h5.h5_read(file, "x")
    np.testing.assert_allclose(got, values, atol=0.001)


def test_old_version_bounds_hold(file):
    h5.h5_open(file, access=h5.Access(libver=("v108", "v108"))).write(
        da.from_array(GRID * 1j, 9), "x", compress=SMALL_CHUNKS
    )
    with h5py.File(file, libver=("earliest", "v108")) as oracle:
        assert_same(oracle["x"][()], GRID * 1j)


def test_a_lazy_attribute_is_computed(file):
    h5.h5_write(da.arange(3, chunks=2), file, attr="a")
    assert_same(h5.h5_attrs(file), {"a": np.arange(3)})


def test_a_block_that_belies_its_array_is_refused(file):
    lazy = da.ones(8, chunks=-1)
    with pytest.raises(h5.ConversionError, match="claims to be plain int64"):
        h5.h5_write(lazy.map_blocks(lambda block: block / 2, dtype="i8"), file, "x")
    with pytest.raises(h5.ConversionError, match="a block has shape"):
        h5.h5_write(lazy.map_blocks(lambda block: block[1:]), file, "x")


def test_what_blocks_share_is_computed_once_and_the_bytes_are_always_the_same():
    calls, images = [], set()
    counted = da.from_array(GRID, 4).map_blocks(lambda block: calls.append(1) or block, meta=GRID[:0])
    for scheduler in ("threads", "sync"):
        with dask.config.set(scheduler=scheduler):
            h5.h5_write(counted - counted.mean(), buffer := io.BytesIO(), "x", compress=SMALL_CHUNKS)
        images.add(buffer.getvalue())
    assert (len(calls), len(images)) == (2 * counted.npartitions, 1)


@pytest.mark.parametrize("store", [h5.h5_write, h5.h5_append])
def test_a_failed_task_leaves_the_file_and_its_folder_as_they_were(file, store):
    h5.h5_write(GRID, file, "x")
    before = file.read_bytes()
    with pytest.raises(ZeroDivisionError):
        store(da.from_array(GRID, 5).map_blocks(fail_late, meta=GRID[:0]), file, "x", compress=SMALL_CHUNKS)
    assert (file.read_bytes(), list(file.parent.iterdir())) == (before, [file])


def test_memory_is_a_few_blocks_and_not_the_value(file):
    lazy = da.random.default_rng(0).random((128, 131072), chunks=(1, -1))
    tracemalloc.start()
    with dask.config.set(num_workers=2):
        h5.h5_write(lazy, file, "x", compress="none")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < lazy.nbytes / 4
    assert_same(h5.h5_read(file, "x", start=77), lazy[77].compute())


@pytest.mark.parametrize("column", [slice(None), "text"])
@pytest.mark.parametrize("index", INDEXES)
def test_a_frame_or_series_comes_back_as_computed(index, column):
    whole = FRAME.set_axis(INDEXES[index]).loc[:, column]
    lazy = in_partitions(whole.iloc[:0], whole.iloc[:4], whole.iloc[4:5], whole.iloc[5:])
    assert_same(round_trip(lazy), whole)


@pytest.mark.parametrize("column", [slice(None), "text"])
def test_an_index_that_restarts_or_has_gaps_is_kept(column):
    lazy = in_partitions(FRAME, FRAME).loc[:, column]
    assert_same(round_trip(lazy), lazy.compute())
    lazy = dd.from_pandas(FRAME, 4).query("`index` in (0, 1, 7, 11)").loc[:, column]
    assert_same(round_trip(lazy), lazy.compute())


def test_a_frame_with_no_rows_or_very_many_columns_is_written():
    assert_same(round_trip(in_partitions(FRAME.iloc[:0], FRAME.iloc[:0])), FRAME.iloc[:0])
    wide = pd.DataFrame(np.arange(4 * 300.0).reshape(4, -1), [3, 1, 4, 1]).add_prefix("c" * 250)
    assert_same(round_trip(in_partitions(wide.iloc[:2], wide.iloc[2:])), wide)


@pytest.mark.parametrize("name", [*ARRAYS, "frame", "series", "list", "labelled"])
def test_a_dataset_is_written_as_what_it_reads_even_over_itself(file, name, monkeypatch):
    monkeypatch.setattr("h5lite._interop.lazy.sources._BLOCK_BYTES", 300)
    frame = FRAME.set_axis(INDEXES["range"])
    frame.attrs["by"] = "me"
    others = {"frame": frame, "series": FRAME["gaps"], "list": [1, 2], "labelled": FRAME.set_axis(INDEXES["text"])}
    value = (ARRAYS | others)[name]
    h5.h5_write(value, file, "x", compress=SMALL_CHUNKS)
    with h5.h5_open(file) as handle:
        handle["y"] = handle["x"]
        handle.write(handle["x"], "x", compress="none")
    assert_same(h5.h5_read(file), {"x": value, "y": value})


def test_a_dask_array_may_read_the_file_that_it_replaces(file):
    h5.h5_write(GRID, file, "x", compress=SMALL_CHUNKS)
    with h5.h5_open(file, "r+") as handle:
        handle["y"] = 1
        handle["x"] = handle["x"].to_dask() + 1
    assert_same(h5.h5_read(file, "x"), GRID + 1)


@pytest.mark.parametrize("index", ["default", "text", "named"])
def test_lazy_rows_are_appended(file, index):
    frame = FRAME.set_axis(INDEXES[index]).assign(day=datetime.date(2020, 1, 1))
    h5.h5_append(in_partitions(frame.iloc[:1], frame.iloc[1:3]), file, "t")
    h5.h5_append(in_partitions(frame.iloc[3:4], frame.iloc[4:5], frame.iloc[5:]), file, "t")
    h5.h5_append(h5.h5_open(file)["t"], file, "t")
    assert_same(h5.h5_read(file, "t"), pd.concat([frame, frame], ignore_index=index == "default"))
    assert h5.h5_check(file) == []
    read_with_h5py(file)


def test_appended_pieces_become_visible_at_once():
    class Watched(io.BytesIO):
        def write(self, data):
            count = super().write(data)
            if seen:
                seen.add(h5.h5_dim(io.BytesIO(self.getvalue()), "x")[0])
            return count

    buffer, seen = Watched(), set()
    h5.h5_append(GRID, buffer, "x", compress=SMALL_CHUNKS)
    seen.add(37)
    h5.h5_append(da.from_array(GRID, 5), buffer, "x")
    assert seen == {37, 74}
    assert_same(read_with_h5py(buffer)["x"], np.vstack([GRID, GRID]))


def test_the_callers_callbacks_hear_of_the_tasks(file):
    heard = []
    with Callback(posttask=lambda key, *rest: heard.append(key)):
        h5.h5_write(da.from_array(GRID, 9), file, "x")
    assert heard and not Callback.active


def test_a_gap_in_one_part_of_rs_logicals_masks_the_whole_copy(file, monkeypatch):
    monkeypatch.setattr("h5lite._interop.lazy.sources._BLOCK_BYTES", 8)
    with h5py.File(file, "w") as oracle:
        oracle["l"] = np.array([1, 0, 1, 0, -(2**31)], "i4")
        oracle["l"].attrs["storage.mode"] = np.bytes_("logical")
    assert_same(round_trip(h5.h5_open(file)["l"]), np.ma.array([True, False, True, False, False], mask=[0, 0, 0, 0, 1]))


@pytest.mark.parametrize("value", [GRID, pd.DataFrame({"v": [1, 2]})])
def test_in_a_transaction_a_graph_can_read_the_file_that_it_goes_to(file, value):
    handle = h5.h5_open(file, access=h5.Access(lock_timeout=1))
    with handle.transaction():
        handle["x"] = value
        handle["y"] = handle["x"].to_dask() + 1
    assert_same(h5.h5_read(file, "y"), value + 1)
