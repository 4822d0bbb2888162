"""engine="h5lite", which must equal xarray's netCDF4 engine."""

import io
import pickle

import h5py
import numpy as np
import pandas as pd
import pytest

import h5lite as h5

netCDF4, xarray = pytest.importorskip("netCDF4"), pytest.importorskip("xarray")


@pytest.fixture(scope="module")
def weather(tmp_path_factory):
    file, heat = tmp_path_factory.mktemp("netcdf") / "weather.nc", np.arange(24.0).reshape(4, 6) / 4
    heat[1, 2] = np.nan
    variables = {
        "heat": (("time", "x"), heat, {"units": "°C", "range": [0, 9]}),
        "site": ("x", list("abcdéf")),
        "code": ("x", np.array([b"ab", b""] * 3)),
        "ok": ("x", np.arange(6) > 2),
        "lag": ("time", pd.to_timedelta(range(4), "h")),
        "scalar": 3,
    }
    coordinates = {"time": pd.date_range("2024-03-30", periods=4), "x": np.arange(6, dtype="f4"), "height": 2.0}
    packing = {"dtype": "i2", "scale_factor": 0.25, "_FillValue": -99, "zlib": True, "chunksizes": (2, 3)}
    xarray.Dataset(variables, coordinates, {"title": "t"}).to_netcdf(
        file, encoding={"heat": packing}, unlimited_dims="time"
    )
    with netCDF4.Dataset(file, "a") as dataset:
        dataset.createDimension("y", 2)
        dataset.createVariable("y", "i4", "x")[:] = range(6)
        inner = dataset.createGroup("a/b")
        inner.createVariable("short", "f4", "time", fill_value=-1)[:2] = [1, 2]
        soil = inner.createEnumType("u1", "soil", {"dry": 0, "wet": 1})
        inner.createVariable("state", soil, "x", fill_value=0)[:] = np.ones(6, "u1")
        record = np.dtype([("n", "i1"), ("v", "f8")], align=True)
        inner.createVariable("rows", inner.createCompoundType(record, "record"), "x")[:] = np.ones(6, record)
    return file


def assert_equal_datasets(ours, theirs):
    xarray.testing.assert_identical(ours, theirs)
    assert (list(ours.variables), ours.encoding) == (list(theirs.variables), theirs.encoding)
    for name, variable in theirs.variables.items():
        assert ours[name].dtype == variable.dtype
        np.testing.assert_equal(ours[name].encoding, variable.encoding)
        assert np.dtype(ours[name].encoding["dtype"]).metadata == np.dtype(variable.encoding["dtype"]).metadata


@pytest.mark.parametrize(
    "options", [{}, {"decode_cf": False}, {"group": "a/b"}, {"drop_variables": "heat", "decode_times": False}], ids=str
)
def test_a_dataset_equals_the_netcdf4_engines(weather, options):
    assert_equal_datasets(*(xarray.load_dataset(weather, engine=engine, **options) for engine in ("h5lite", "netcdf4")))


@pytest.mark.parametrize("group", [None, "a"])
def test_a_tree_equals_the_netcdf4_engines(weather, group):
    with xarray.open_datatree(weather, engine="netcdf4", group=group) as theirs:
        xarray.testing.assert_identical(xarray.open_datatree(weather, engine="h5lite", group=group), theirs)


def test_plain_hdf5_gets_netcdfs_made_up_dimensions(file):
    with h5py.File(file, "w") as plain:
        plain["a"], plain["b"], plain["g/c"], plain["text"] = (
            np.eye(2),
            np.ones((3, 2)),
            np.ones(2),
            np.array([b"ab"] * 3),
        )
    for group in ("/", "g"):
        xarray.testing.assert_identical(
            *(xarray.load_dataset(file, engine=name, group=group) for name in ("h5lite", "netcdf4"))
        )


def test_only_what_is_indexed_is_read(file):
    xarray.Dataset({"v": (("y", "x"), np.arange(40_000.0).reshape(200, 200))}).to_netcdf(file)
    lazy = xarray.open_dataset(file, engine="h5lite", access=h5.Access(max_read_bytes=10_000))["v"]
    assert lazy[[7, 2, 7], 5:1:-3].values.tolist() == [[1405, 1402], [405, 402], [1405, 1402]]
    assert lazy.isel(y=xarray.DataArray([1, 0]), x=xarray.DataArray([0, 3])).values.tolist() == [200, 3]
    assert (lazy[-1, -1].item(), lazy[:0].values.shape) == (39_999, (0, 200))
    with pytest.raises(h5.UnsupportedError, match="max_read_bytes"):
        lazy.load()


def test_dask_gets_the_stored_chunks_and_can_pickle_them(weather):
    pytest.importorskip("dask.array")
    lazy = pickle.loads(pickle.dumps(xarray.open_dataset(weather, engine="h5lite", chunks={})))
    assert lazy["heat"].chunks == ((2, 2), (3, 3))
    xarray.testing.assert_identical(lazy.compute(), xarray.load_dataset(weather, engine="netcdf4"))


def test_several_files_open_as_one(tmp_path):
    pytest.importorskip("dask.array")
    for day in (0, 1):
        xarray.Dataset({"v": ("day", [day / 2])}, {"day": [day]}).to_netcdf(tmp_path / f"{day}.nc")
    assert xarray.open_mfdataset(sorted(tmp_path.iterdir()), engine="h5lite")["v"].values.tolist() == [0, 0.5]


def test_urls_file_objects_and_bytes(weather):
    data, theirs = weather.read_bytes(), xarray.load_dataset(weather, engine="netcdf4")
    pytest.importorskip("fsspec").filesystem("memory").pipe("/weather.nc", data)
    for source in ("memory://weather.nc", io.BytesIO(data), data):
        xarray.testing.assert_identical(xarray.load_dataset(source, engine="h5lite"), theirs)


def test_a_variable_that_has_changed_since_is_not_misread(file):
    xarray.Dataset({"v": ("x", [1, 2])}).to_netcdf(file)
    lazy = xarray.open_dataset(file, engine="h5lite")
    h5.h5_write(np.array([0.5, 1.5]), file, "v")
    with pytest.raises(h5.UnsupportedError, match="Open it again"):
        lazy.load()
