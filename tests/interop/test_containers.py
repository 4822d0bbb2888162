"""Other libraries' containers come back as their numpy or pandas equivalent, with nothing that has meaning dropped."""

import datetime
import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import pytest

import h5lite as h5
from tests.support import assert_same, round_trip

COLUMNS = {"id": [2**62 + 1, None], "n": [1, 2], "x": [0.5, None], "ok": [True, None], "s": ["é", None]}
FRAME = pd.DataFrame(COLUMNS | {"id": pd.array(COLUMNS["id"], "Int64"), "ok": pd.array(COLUMNS["ok"], "boolean")})


class Tensor:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        if isinstance(self.values, Exception):
            raise self.values
        return np.asanyarray(self.values)


class Stream:
    def __init__(self, inner):
        self.inner = inner

    def __arrow_c_stream__(self, requested_schema=None):
        return self.inner.__arrow_c_stream__(requested_schema)


class Subclass(np.ndarray):
    pass


@pytest.fixture
def pa():
    return pytest.importorskip("pyarrow")


@pytest.fixture
def pl(pa):
    return pytest.importorskip("polars")


@pytest.fixture
def xr():
    return pytest.importorskip("xarray")


@pytest.fixture
def field(xr):
    coords = {"city": ["Oslo", "Rome"], "depth": ("depth", [0.5, 1.5, 2.5], {"units": "m"}), "code": ("city", [47, 39])}
    return xr.DataArray(np.arange(6.5, 12).reshape(2, 3), coords, ("city", "depth"), attrs={"units": "K"})


def test_arrays_by_protocol_and_subclasses_come_back_as_arrays(file):
    values, masked = np.arange(6).reshape(2, 3), np.ma.array([1, 2], mask=[True, False])
    with h5py.File(file, "w") as oracle:
        given = [Tensor(values), values.view(Subclass), oracle.create_dataset("x", data=values)]
        assert_same(round_trip(given), [values] * 3)
    assert_same(round_trip(Tensor(masked)), masked)
    assert_same(round_trip(type("Column", (np.ma.MaskedArray,), {"__module__": "other"})(masked)), masked)


@pytest.mark.parametrize("name", ["unit", "units"])
def test_what_would_lose_its_units_is_refused(file, name):
    for value in (Tensor([1.5]), np.ones(2).view(Subclass)):
        setattr(value, name, "m / s")
        for store, data in ((h5.h5_write, value), (h5.h5_write, [value, value]), (h5.h5_append, {"v": value})):
            with pytest.raises(h5.ConversionError, match="units"):
                store(data, file, "x")
    assert not file.exists()


def test_a_library_that_refuses_is_quoted(file):
    with pytest.raises(h5.ConversionError, match=r"/x: .*use detach"):
        h5.h5_write(Tensor(RuntimeError("use detach() first")), file, "x")


def test_tensors_are_appended_and_are_attributes(file):
    for step in (1, 2):
        h5.h5_append({"step": step, "loss": Tensor(1 / step)}, file, "log")
        h5.h5_append(Tensor([[step, 0]]), file, "x")
    h5.h5_write(Tensor([1, 2]), file, "x", "a")
    log = pd.DataFrame({"step": [1, 2], "loss": [1, 0.5]})
    assert_same(h5.h5_read(file), {"log": log, "x": np.array([[1, 0], [2, 0]])})
    assert_same(h5.h5_attrs(file, "x"), {"a": np.array([1, 2])})


def test_no_library_is_imported_unless_a_value_needs_it(file):
    script = """if True:
        import sys, numpy, h5lite
        class Tensor:
            def __array__(self, dtype=None, copy=None): return numpy.ones(2)
        h5lite.h5_write({"a": Tensor(), "b": [1, 2]}, sys.argv[1])
        h5lite.h5_write(h5lite.h5_open(sys.argv[1])["a"], sys.argv[1], "c")
        print(sorted({"dask", "fsspec", "pandas", "polars", "pyarrow", "xarray"} & set(sys.modules)))
    """
    assert subprocess.check_output([sys.executable, "-c", script, file], text=True).strip() == "[]"


def test_arrow_tables_keep_their_integers_exact(pa):
    table = pa.table(COLUMNS)
    for value in (table, table.to_batches()[0], table.to_reader(), Stream(table), Stream(table.to_reader())):
        assert_same(round_trip(value), FRAME)


def test_arrow_arrays(pa):
    assert_same(round_trip(pa.array([1, 2])), np.array([1, 2]))
    assert_same(round_trip(pa.chunked_array([[2**62 + 1], [None]], pa.int64())), FRAME["id"].rename(None))
    got = round_trip(pa.array([1.5, None, np.nan]))
    assert got.isna().tolist() == [False, True, False]


def test_arrow_keeps_a_pandas_index_and_metadata(pa):
    frame = FRAME.set_index("s")
    assert_same(round_trip(pa.Table.from_pandas(frame)), frame)
    schema = pa.schema([pa.field("v", pa.int8(), metadata={"units": "m"})], {"by": "me"})
    assert round_trip(pa.table({"v": [1]}, schema)).attrs == {"by": "me", "v.units": "m"}


def test_arrow_values_that_would_change_are_refused(pa):
    with pytest.raises(h5.ConversionError):
        round_trip(pa.table({"v": pa.array([1], pa.time64("ns"))}))


def test_integers_beside_a_null_stay_exact_inside_any_arrow_type(pa):
    import pyarrow.compute as pc

    big = 2**62 + 1
    columns = [
        pa.array([[big, None], None]),
        pa.array([[big, None], []], pa.list_view(pa.int64())),
        pa.array([{"a": big}, {"a": None}]),
        pc.run_end_encode(pa.array([big, None])),
    ]
    for column in columns:
        assert pa.array(round_trip(pa.table({"v": column}))["v"]).to_pylist() == column.to_pylist()


def test_polars_frames_and_series(pl, file):
    frame = pl.DataFrame(COLUMNS)
    assert_same(
        round_trip({"a": frame, "b": frame.lazy(), "c": frame["id"]}), {"a": FRAME, "b": FRAME, "c": FRAME["id"]}
    )
    h5.h5_append(frame, file, "t")
    h5.h5_append(frame.lazy(), file, "t")
    assert_same(h5.h5_read(file, "t"), pd.concat([FRAME, FRAME], ignore_index=True))


def test_polars_types(pl):
    day = datetime.date(2024, 2, 29)
    level = pl.Series(["hi", None], dtype=pl.Enum(["lo", "hi"]))
    when = pl.Series([1, None], dtype=pl.Datetime("ns", "Asia/Tokyo"))
    got = round_trip(pl.DataFrame({"level": level, "when": when, "day": [day, None], "runs": [[1, 2], [3]]}))
    assert_same(got["level"].array, pd.Categorical(["hi", None], ["lo", "hi"], ordered=True))
    assert (got["when"][0], str(got["when"].dt.tz)) == (pd.Timestamp(1, tz="UTC"), "Asia/Tokyo")
    assert (got["day"].tolist(), got["runs"][0].tolist(), got.attrs) == ([day, None], [1, 2], {})
    for column in (pl.Series([object()], dtype=pl.Object), pl.Series([2**100], dtype=pl.Int128)):
        with pytest.raises(h5.ConversionError):
            round_trip(column)


@pytest.mark.parametrize("is_lazy", [False, True])
def test_a_data_array_has_scales_labels_and_attributes(file, field, is_lazy):
    if is_lazy:
        pytest.importorskip("dask.array")
    h5.h5_write(field.chunk(1) if is_lazy else field, file, "t", attrs={"by": "me"})
    assert_same(h5.h5_read(file), {"t": field.values})
    assert h5.h5_dimnames(file, "t") == [["Oslo", "Rome"], [0.5, 1.5, 2.5]]
    assert h5.h5_attrs(file, "t") == {"units": "K", "by": "me"}
    with h5py.File(file) as oracle:
        city, depth = oracle["t"].dims
        assert (city.label, depth.label, city.keys()) == ("city", "depth", ["city", "code"])
        assert (city["code"][()].tolist(), depth["depth"].attrs["units"]) == ([47, 39], b"m")
    h5.h5_delete(file, "t")
    assert h5.h5_ls(file, scales=True) == []


def test_other_coordinates_are_kept_or_refused(file, field):
    h5.h5_write(field.sel(depth=1.5), file, "t")
    assert h5.h5_attrs(file, "t") == {"depth": 1.5, "depth.units": "m", "units": "K"}
    h5.h5_write(field.stack(place=("city", "depth")), file, "t")
    with h5py.File(file) as oracle:
        assert sorted(oracle["t"].dims[0].keys()) == ["city", "code", "depth"]
    days = pd.date_range("2024-01-01", periods=3)
    h5.h5_write(field.assign_coords(depth=days), file, "t")
    assert h5.h5_dimnames(file, "t")[1] == list(days)
    with pytest.raises(h5.ConversionError, match="to_dataset"):
        h5.h5_write(field.assign_coords(area=field), file, "t")
    with pytest.raises(h5.ConversionError, match="coordinates"):
        h5.h5_append(field, file, "u")


def test_an_xarray_dataset_is_a_group(file, field, xr):
    dataset = field.assign_coords(area=field * 2).to_dataset(name="t").assign_attrs(title="probe")
    h5.h5_write(dataset, file)
    h5.h5_write(xr.DataTree.from_dict({"inner": dataset}), file, "tree")
    for name in ("/", "tree/inner"):
        got = h5.h5_read(file, name)
        assert_same([got["t"], got["area"], got["code"]], [field.values, field.values * 2, np.array([47, 39])])
        assert h5.h5_attrs(file, name) == {"title": "probe"}
        assert h5.h5_dimnames(file, f"{name}/t")[0] == ["Oslo", "Rome"]
