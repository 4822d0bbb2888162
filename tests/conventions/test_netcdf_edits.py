"""Edits of netCDF-4 files: netCDF4 and h5netcdf read the result, and netCDF4 edits it further."""

import numpy as np
import pandas as pd
import pytest

import h5lite as h5
from tests.conventions.support import assert_refused
from tests.support import assert_same

netCDF4, xarray = pytest.importorskip("netCDF4"), pytest.importorskip("xarray")
pytest.importorskip("h5netcdf")
pytestmark = pytest.mark.filterwarnings("error::h5lite.H5Warning")
GRID = np.arange(6.0).reshape(2, 3) / 4 + 20


@pytest.fixture
def nc(file):
    with netCDF4.Dataset(file, "w") as dataset:
        for name, size in {"time": None, "x": 3, "letters": 4}.items():
            dataset.createDimension(name, size)
        dataset.createVariable("time", "i4", "time")[:] = [0, 1]
        dataset.createVariable("x", "f8", "x")[:] = [10, 20, 30]
        heat = dataset.createVariable("heat", "i2", ("time", "x"), zlib=True, fill_value=-999)
        heat.setncatts(
            {
                "scale_factor": 0.01,
                "add_offset": 15.0,
                "units": "C",
                "valid_min": np.int16(-9000),
                "valid_max": np.int16(9000),
            }
        )
        heat[:] = GRID
        dataset.createVariable("count", "i2", "time", fill_value=-1)[:1] = [7]
        dataset.createVariable("note", str, "time")[:] = np.array(["a", "b"], object)
        dataset.createVariable("code", "S1", ("time", "letters"))[:] = np.frombuffer(b"ab\0\0wxyz", "S1").reshape(2, 4)
        inner = dataset.createGroup("inner")
        inner.createDimension("y", 2)
        inner.createVariable("g", "f4", ("x", "y"))[:] = 1
    return file


def judged(file):
    """Each variable's dimensions and values, on which both libraries agree."""
    trees = [xarray.open_groups(file, engine=engine, decode_times=False) for engine in ("netcdf4", "h5netcdf")]
    found = [
        {
            f"{path}/{name}".strip("/"): (variable.dims, repr(variable.values.tolist()).replace("b'", "'"))
            for path, dataset in tree.items()
            for name, variable in dataset.variables.items()
        }
        for tree in trees
    ]
    for tree in trees:
        for dataset in tree.values():
            dataset.close()
    assert found[0] == found[1]
    with netCDF4.Dataset(file, "a") as judge:
        judge.history = "opened"
    return found[0]


def dimensions(file):
    return {name: found[0] for name, found in judged(file).items()}


def values(file, name):
    with netCDF4.Dataset(file) as judge:
        return judge[name][:].tolist()


def test_appended_values_are_packed_and_stay_in_step(nc):
    h5.h5_append(2, nc, "time", attrs={"long_name": "step"})
    h5.h5_append([[22.75, np.nan, -3.21]], nc, "heat")
    h5.h5_append(np.ma.masked_array([0, 9], [1, 0]), nc, "count")
    h5.h5_append("größe", nc, "note")
    h5.h5_append(["é"], nc, "code")
    assert values(nc, "heat")[2] == [pytest.approx(22.75), None, pytest.approx(-3.21)]
    assert (values(nc, "time"), values(nc, "count"), values(nc, "note")) == (
        [0, 1, 2],
        [7, None, 9],
        ["a", "b", "größe"],
    )
    assert (h5.h5_read(nc, "code").tolist(), h5.h5_typeof(nc, "heat")) == (["ab", "wxyz", "é"], "int16")
    with netCDF4.Dataset(nc, "a") as judge:
        judge["heat"][3], judge["note"][3], judge["code"][3] = GRID[0], "last", b"z"
    assert h5.h5_read(nc, "heat", start=3).tolist() == pytest.approx(GRID[0])
    assert (dimensions(nc)["heat"], h5.h5_attrs(nc, "time")) == (("time", "x"), {"long_name": "step"})


def test_assigned_values_are_packed_and_may_lie_past_what_was_written(nc):
    with h5.h5_open(nc) as handle:
        handle["heat"][::-1, [2, 0]] = [[1.5, None], [2.5, 3.5]]
        handle["count"][1] = 8
        handle["code"][0] = "q"
        handle["note"][:] = "same"
        handle["heat"][handle["heat"][:] == 21] = 21.5
    assert values(nc, "heat") == [pytest.approx([3.5, 20.25, 2.5]), [None, 21.5, 1.5]]
    assert (values(nc, "count"), values(nc, "note"), h5.h5_read(nc, "code", start=0)) == ([7, 8], ["same"] * 2, "q")


def test_a_resize_follows_an_unlimited_dimension(nc):
    h5.h5_open(nc)["heat"].resize((3, 3))
    assert (values(nc, "heat")[2], values(nc, "time")) == ([None] * 3, [0, 1, None])


def test_an_enum_takes_its_own_labels_and_gaps(file):
    with netCDF4.Dataset(file, "w") as dataset:
        dataset.createDimension("day", None)
        dataset.createVariable("v", dataset.createEnumType("u1", "soil", {"dry": 0, "wet": 1}), "day", fill_value=2)
    h5.h5_append(pd.Categorical(["wet", None, "dry"]), file, "v")
    assert values(file, "v") == [1, None, 0]
    for edit in (lambda: h5.h5_append("frozen", file, "v"), lambda: h5.h5_delete(file, "soil")):
        with pytest.raises(h5.ConversionError, match="netCDF"):
            edit()


def test_a_replaced_variable_keeps_its_dimensions(nc):
    before = dimensions(nc)
    for name in ("heat", "count", "x", "time", "inner/g"):
        h5.h5_write(changed := h5.h5_read(nc, name) + 1, nc, name, attrs=h5.h5_attrs(nc, name))
        assert_same(h5.h5_read(nc, name), changed)
    assert (values(nc, "count"), values(nc, "x"), values(nc, "heat")) == ([8, None], [11, 21, 31], (GRID + 1).tolist())
    assert dimensions(nc) == before
    h5.h5_append(GRID, nc, "heat")
    with netCDF4.Dataset(nc, "a") as judge:
        judge["time"][4] = judge["count"][4] = 5
        assert (judge["heat"].units, judge["heat"].shape) == ("C", (5, 3))
    assert (values(nc, "time"), values(nc, "count")) == ([1, 2, None, None, 5], [8, None, None, None, 5])


def test_a_replaced_variable_stays_on_an_unlimited_dimension_that_is_not_its_first(nc):
    with netCDF4.Dataset(nc, "a") as dataset:
        dataset.createVariable("v", "f8", ("x", "time"))[:] = GRID.T
    h5.h5_write(GRID.T + 1, nc, "v")
    with netCDF4.Dataset(nc, "a") as judge:
        judge["v"][:, 2] = 0
        assert (judge["v"].dimensions, judge["v"][0].tolist()) == (("x", "time"), [21, 21.75, 0])


def test_limits_on_the_packed_numbers_do_not_mask_the_unpacked_ones(nc):
    h5.h5_write(GRID * 1000, nc, "heat", attrs=h5.h5_attrs(nc, "heat"))
    assert values(nc, "heat") == (GRID * 1000).tolist()


def test_merging_back_what_was_read_changes_nothing(nc):
    before = nc.read_bytes()
    h5.h5_write(h5.h5_read(nc), nc, if_exists="merge")
    assert nc.read_bytes() == before


def test_a_dimension_outlives_its_coordinates_and_can_get_new_ones(nc):
    before = dimensions(nc)
    h5.h5_delete(nc, "x")
    h5.h5_delete(nc, "time")
    assert dimensions(nc) == {name: own for name, own in before.items() if name not in ("x", "time")}
    assert not {"x", "time"} & set(h5.h5_ls(nc))
    h5.h5_write({"x": np.arange(3), "inner": {"y": ["p", "q"]}}, nc, if_exists="merge")
    assert (dimensions(nc)["inner/y"], h5.h5_dimnames(nc, "inner/g")) == (("y",), [[0, 1, 2], ["p", "q"]])


NEW = {
    "grid": np.arange(6).reshape(3, 2),
    "flags": np.array([True, False]),
    "text": np.array(["a", "größe"], object),
    "words": ["a", "b"],
    "fixed": np.array(["a", "bc"]),
    "days": np.array(["2024-01-01"], "M8[D]"),
    "number": 1,
    "name": "text",
    "like_a_gap": np.array([1, -32767], "i2"),
    "gaps": np.ma.masked_array([1, 2], [0, 1], "i4"),
    "series": pd.Series([0.5, 1.5], ["p", "q"]),
    "nothing": np.empty((0, 2)),
    "group": {"v": np.ones(4, "f4")},
}


def test_new_values_come_back_exactly_and_are_variables_with_dimensions(nc):
    before = judged(nc)
    attrs = {"one": np.array([1.5]), "count": 3, "texts": np.array(["a", "b"], object), "yes": True, "unit": "°C"}
    h5.h5_write(NEW, nc, attrs=attrs)
    assert_same([{name: h5.h5_read(nc, name) for name in NEW}, h5.h5_attrs(nc)], [NEW, {"history": "opened"} | attrs])
    after = judged(nc)
    assert before.items() <= after.items()
    assert (after["grid"][0], values(nc, "gaps"), values(nc, "flags")) == (
        ("grid_dim0", "grid_dim1"),
        [1, None],
        [1, 0],
    )
    assert (values(nc, "words"), values(nc, "series"), h5.h5_dimnames(nc, "flags")) == (["a", "b"], [0.5, 1.5], [None])


def test_an_xarray_value_goes_on_the_dimensions_that_it_names(nc):
    heat = xarray.load_dataset(nc)["heat"]
    h5.h5_write(heat * 2, nc, "inner/twice")
    h5.h5_write(heat[:, :2] * 2, nc, "part")
    assert (dimensions(nc)["inner/twice"], values(nc, "inner/twice")) == (("time", "x"), (GRID * 2).tolist())
    assert (dimensions(nc)["part"][0], h5.h5_dimnames(nc, "part")) == ("time", [[0, 1], [10, 20]])


def test_packing_attributes_that_a_caller_gives_are_not_applied(nc):
    value = np.array([1, -99], "i2")
    h5.h5_write(value, nc, "p", attrs={"scale_factor": 0.5, "_FillValue": -99})
    assert_same([h5.h5_read(nc, "p"), h5.h5_attrs(nc, "p")], [value, {"scale_factor": 0.5, "_FillValue": -99}])
    with netCDF4.Dataset(nc) as judge:
        assert (judge["p"][:].tolist(), judge["p"]._FillValue.dtype) == ([0.5, None], "i2")


def test_the_dimensions_made_for_a_variable_follow_it(nc):
    h5.h5_write(np.ones(2), nc, "inner/new")
    h5.h5_write(np.ones((3, 1)), nc, "inner/new")
    h5.h5_append([[2.0]], nc, "inner/new")
    h5.h5_move(nc, "inner/new", "moved")
    h5.h5_append(1.5, nc, "log")
    h5.h5_append(2.5, nc, "log")
    assert (values(nc, "moved"), values(nc, "log")) == ([[1], [1], [1], [2]], [1.5, 2.5])
    assert dimensions(nc)["moved"] == ("moved_dim0", "moved_dim1")
    h5.h5_delete(nc, "moved")
    with netCDF4.Dataset(nc) as judge:
        assert (list(judge.dimensions), list(judge["inner"].dimensions)) == (
            ["time", "x", "letters", "log_dim0"],
            ["y"],
        )


def test_copies_and_renames_keep_their_dimensions(nc):
    h5.h5_copy(nc, "x", "x2")
    h5.h5_copy(nc, "heat", "inner/heat")
    h5.h5_copy(nc, "inner", "again")
    h5.h5_move(nc, "x", "lon")
    found = dimensions(nc)
    assert [found[name] for name in ("x2", "again/heat", "again/g")] == [("lon",), ("time", "lon"), ("lon", "y")]
    assert values(nc, "again/heat") == values(nc, "heat")


def test_a_variable_from_another_file_finds_or_gets_its_dimensions(nc, tmp_path):
    other, plain = tmp_path / "other.nc", tmp_path / "plain.h5"
    xarray.Dataset({"v": ("z", [1])}).to_netcdf(other)
    for name in ("x", "heat"):
        h5.h5_copy(nc, name, name, to_file=other)
    assert (dimensions(other)["heat"], values(other, "heat")) == (("time", "x"), values(nc, "heat"))
    h5.h5_copy(nc, "heat", "heat", to_file=plain)
    assert values(plain, "heat") == values(nc, "heat")


def test_a_fill_value_takes_its_variables_type(nc):
    h5.h5_write(7, nc, "count", "_FillValue")
    with netCDF4.Dataset(nc) as judge:
        assert_same(judge["count"]._FillValue, np.int16(7))


REFUSED = {
    "between the steps": lambda nc: h5.h5_append([[1.004, 1, 1]], nc, "heat"),
    "out of range": lambda nc: h5.h5_append([[1e4, 1, 1]], nc, "heat"),
    "too wide": lambda nc: h5.h5_append(100_000, nc, "count"),
    "fraction": lambda nc: h5.h5_append(0.5, nc, "count"),
    "the fill value": lambda nc: h5.h5_append(-1, nc, "count"),
    "text for numbers": lambda nc: h5.h5_append("1", nc, "count"),
    "long text": lambda nc: h5.h5_append("abcde", nc, "code"),
    "short row": lambda nc: h5.h5_append([[1.0]], nc, "heat"),
    "fixed dimension": lambda nc: h5.h5_append(40.0, nc, "x"),
    "fixed dimension of a variable": lambda nc: h5.h5_append([[1.0, 1.0]], nc, "inner/g"),
    "coordinates of another length": lambda nc: h5.h5_write(np.ones(4), nc, "x"),
    "dimension": lambda nc: h5.h5_delete(nc, "letters"),
    "away from a dimension": lambda nc: h5.h5_move(nc, "inner/g", "g"),
    "dimension away": lambda nc: h5.h5_move(nc, "x", "inner/x"),
    "none": lambda nc: h5.h5_write({"a": None}, nc, "g"),
    "half floats": lambda nc: h5.h5_write(np.ones(3, "f2"), nc, "x"),
    "link": lambda nc: h5.h5_link(nc, "again", "/"),
    "bookkeeping": lambda nc: h5.h5_delete(nc, "x", "_Netcdf4Dimid"),
    "given bookkeeping": lambda nc: h5.h5_write(GRID, nc, "new", attrs={"_Netcdf4Dimid": 0}),
    "fill too wide": lambda nc: h5.h5_write(1e9, nc, "count", "_FillValue"),
    "text as a factor": lambda nc: h5.h5_write("much", nc, "heat", "scale_factor"),
}


def test_an_edit_that_netcdf_would_misread_is_refused(nc):
    before = nc.read_bytes()
    for name, edit in REFUSED.items():
        with pytest.raises(h5.ConversionError):
            edit(nc)
        assert nc.read_bytes() == before, name


def test_an_assigned_float_rounds_to_the_variables_type(nc):
    h5.h5_open(nc)["inner/g"][0] = [0.1, None]
    assert_same(h5.h5_read(nc, "inner/g", start=0), np.array([0.1, np.nan], "f4"))


def test_a_variable_that_is_copied_out_keeps_its_values(nc, tmp_path):
    other = tmp_path / "plain.h5"
    for name in ("heat", "code"):
        h5.h5_copy(nc, name, name, to_file=other)
        assert_same(h5.h5_read(other, name), h5.h5_read(nc, name))
    with netCDF4.Dataset(other) as judge:
        np.testing.assert_allclose(judge["heat"][:], GRID)


def test_what_netcdf_could_not_open_is_refused(nc):
    assert_refused(nc, lambda: h5.h5_write(GRID, nc, "heat", "matrix"), "one axis")
    assert_refused(nc, lambda: h5.h5_write({}, nc, attrs={"matrix": GRID}), "one axis")
    assert_refused(nc, lambda: h5.h5_repack(nc, compress="zfp-rev"), "netCDF")


def test_a_dimension_is_read_as_stored_where_a_variable_has_its_name(nc):
    with netCDF4.Dataset(nc, "a") as dataset:
        dataset.createVariable("letters", "i4", "x")[:] = 7
    assert (h5.h5_read(nc, "letters").shape, h5.h5_read(nc, "letters", as_="stored").shape) == ((3,), (4,))
    assert h5.h5_read(nc, "letters", "CLASS") == "DIMENSION_SCALE"


@pytest.mark.parametrize("units", ["days since 2020-01-01", "hours since 1900-1-1 00:00:0.0"])
def test_an_xarray_value_with_the_files_times_is_on_its_time_dimension(nc, units):
    h5.h5_write(units, nc, "time", "units")
    heat = xarray.load_dataset(nc, engine="netcdf4")["heat"].drop_attrs()
    h5.h5_write(heat + 1, nc, "warmer")
    h5.h5_write(heat.assign_coords(time=heat.time + np.timedelta64(1, "s")), nc, "later")
    found = judged(nc)
    assert found["warmer"][0] == ("time", "x") != found["later"][0]
