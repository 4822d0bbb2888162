"""Reading netCDF-4 files. The libraries that wrote them are the judges."""

import h5py
import numpy as np
import pandas as pd
import pytest

import h5lite as h5
from tests.support import assert_same

netCDF4 = pytest.importorskip("netCDF4")
NUMBERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]
GRID = np.arange(12).reshape(4, 3)


def put(file, name, dtype, dimensions, stored=None, fill=None, **attributes):
    variable = file.createVariable(name, dtype, dimensions, fill_value=fill)
    variable.setncatts(attributes)
    variable.set_auto_maskandscale(False)
    if stored is not None:
        variable[tuple(map(slice, np.shape(stored))) or ...] = stored
    return variable


def assert_as_netcdf4(got, theirs):
    """Gaps are NaN in floats, and a mask in integers."""
    assert (got.dtype, got.shape) == (theirs.dtype, theirs.shape)
    if theirs.dtype.kind == "f":
        assert_same(got, np.ma.filled(theirs, np.nan))
    else:
        assert got.tolist() == theirs.tolist()


PACKINGS = {
    "plain": {},
    "fill": {"fill": 5},
    "missing": {"missing_value": np.array([1, 7], "i1")},
    "scaled": {"fill": 5, "scale_factor": 0.1, "add_offset": 273.15},
    "single": {"scale_factor": np.float32(0.3)},
    "offset": {"add_offset": np.float32(-2), "missing_value": np.int8(0)},
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_numbers_are_what_netcdf4_reads(file, packing):
    with netCDF4.Dataset(file, "w") as dataset:
        dataset.createDimension("t", None)
        dataset.createDimension("x", 3)
        put(dataset, "longest", "f8", "t", np.arange(6))
        for dtype in NUMBERS:
            put(dataset, dtype, dtype, ("t", "x"), GRID, **PACKINGS[packing])
    got, handle = h5.h5_read(file), h5.h5_open(file)
    assert list(got) == h5.h5_names(file) == ["longest", *NUMBERS]
    with netCDF4.Dataset(file) as judge:
        for dtype in NUMBERS:
            theirs = judge[dtype][:]
            theirs[len(GRID) :] = np.ma.masked  # netCDF4 leaves the bytes that were never written unmasked
            assert_as_netcdf4(got[dtype], theirs)
            assert_as_netcdf4(handle[dtype][[5, 1, 3], ::-2], theirs[[5, 1, 3], ::-2])
            assert (h5.h5_dim(file, dtype), handle[dtype].dtype, h5.h5_attrs(file, dtype)) == ((6, 3), theirs.dtype, {})
    assert_same(h5.h5_read(file, "i2", as_="stored"), GRID.astype("i2"))


def test_integers_are_masked_only_where_the_variable_can_have_gaps(file):
    with netCDF4.Dataset(file, "w") as dataset:
        dataset.createDimension("x", 2)
        put(dataset, "plain", "i4", "x", [1, 2])
        put(dataset, "bytes", "u1", "x", [1, 255])
        put(dataset, "unwritten", "i4", "x", [1])
        put(dataset, "unsigned", "i1", "x", [-56, -1], fill=-1, _Unsigned="true")
        put(dataset, "one", "f4", (), 3, scale_factor=0.5)
        put(dataset, "none", "i4", ())
    got = h5.h5_read(file)
    assert_same([got["plain"], got["bytes"], got["one"]], [np.array([1, 2], "i4"), np.array([1, 255], "u1"), 1.5])
    assert (got["unwritten"].tolist(), got["unsigned"].tolist()) == ([1, None], [200, None])
    assert got["none"] is np.ma.masked


def test_text_and_user_defined_types(file):
    record = np.dtype([("n", "i4"), ("v", "f8")], align=True)
    with netCDF4.Dataset(file, "w") as dataset:
        for name, size in {"t": None, "site": 2, "letters": 4, "level": 3}.items():
            dataset.createDimension(name, size)
        put(dataset, "site", "S1", ("site", "letters"), np.frombuffer("éa\0wxyz".encode(), "S1").reshape(2, 4))
        put(dataset, "title", "S1", "letters", np.frombuffer(b"\xe5r\0\0", "S1"))._Encoding = "latin-1"
        put(dataset, "flags", "S1", "level", np.frombuffer(b"1A4", "S1"))
        put(dataset, "depth", "f4", "level", [1, 2, 3])
        put(dataset, "words", str, "t", np.array(["größe", "?", ""], object), fill="?")
        soil = dataset.createEnumType("u1", "soil", {"dry": 4, "wet": 1})
        put(dataset, "state", soil, "t", np.array([4, 1], "u1"), fill=9)
        put(dataset, "grid", soil, ("site", "level"), np.full((1, 3), 4, "u1"), fill=1)
        put(dataset, "rows", dataset.createCompoundType(record, "record"), "t", np.array([(1, 0.5)], record))
        put(dataset, "runs", dataset.createVLType("i2", "run"), "t")[0] = np.array([1, 2], "i2")
    got = h5.h5_read(file)
    assert_same([got["site"], got["title"]], [np.array(["éa", "wxyz"], object), "år"])
    assert (got["flags"].tolist(), got["words"].tolist()) == (["1", "A", "4"], ["größe", None, ""])
    assert_same(got["state"], pd.Categorical(["dry", "wet", None], ["wet", "dry"]))
    assert got["grid"].tolist() == [["dry"] * 3, [None] * 3]
    assert (got["rows"]["v"].tolist(), [run.tolist() for run in got["runs"]]) == ([0.5, 0, 0], [[1, 2], [], []])
    assert (h5.h5_dim(file, "site"), h5.h5_read(file, "site", start=1)) == ((2,), "wxyz")
    assert h5.h5_dimnames(file, "grid") == [["éa", "wxyz"], None]
    assert [h5.h5_class(file, name) for name in ("title", "state", "site")] == ["str", "Categorical", "ndarray"]


def test_attributes_are_as_netcdf4_gives_them(file):
    values = {"one": 2.5, "byte": np.int8(1), "many": np.arange(3, dtype="u2"), "none": np.empty(0), "text": "a b"}
    values |= {"unicode": "°C", "empty": "", "texts": ["a", "é"]}
    with netCDF4.Dataset(file, "w") as dataset:
        dataset.createDimension("x", 1)
        for holder in (dataset, dataset.createGroup("g"), dataset.createVariable("x", "f4", "x")):
            holder.setncatts(values)
    with netCDF4.Dataset(file) as judge:
        for name, holder in {"/": judge, "g": judge["g"], "x": judge["x"]}.items():
            assert_same(h5.h5_attrs(file, name), holder.__dict__)
    assert h5.h5_read(file, "x", "unicode") == "°C"


def test_a_variable_has_its_netcdf_name_where_a_dimension_has_that_too(file):
    with netCDF4.Dataset(file, "w") as dataset:
        dataset.createDimension("x", 2)
        dataset.createDimension("y", 3)
        put(dataset, "y", "i4", "x", [7, 8])
    assert (h5.h5_ls(file), list(h5.h5_open(file)), h5.h5_read(file, "y").tolist()) == (["y"], ["y"], [7, 8])
    assert "_nc4_non_coord_y" in h5.h5_read(file, as_="stored")


def test_h5netcdfs_files_and_inner_groups(file):
    h5netcdf = pytest.importorskip("h5netcdf")
    with h5netcdf.File(file, "w") as dataset:
        dataset.dimensions = {"t": None}
        dataset.create_variable("t", ("t",), "f8")
        inner = dataset.create_group("a/b").create_variable("v", ("t",), "i2", fillvalue=-1)
        inner.attrs["scale_factor"] = 0.5
        dataset.resize_dimension("t", 3)
        inner[:2] = [2, 5]
    assert_same(h5.h5_read(file, "a"), {"b": {"v": np.array([1, 2.5, np.nan])}})


def test_a_file_from_before_netcdf_marked_them_is_told_by_its_dimensions(file):
    settings = h5py.h5p.create(h5py.h5p.FILE_CREATE)
    settings.set_attr_creation_order(h5py.h5p.CRT_ORDER_TRACKED | h5py.h5p.CRT_ORDER_INDEXED)
    with h5py.File(h5py.h5f.create(bytes(file), fcpl=settings)) as old:
        old["x"], old["v"] = [0.5], np.array([4], "i2")
        old["x"].make_scale("x")
        old["v"].dims[0].attach_scale(old["x"])
        old["v"].attrs["scale_factor"] = [0.5]
    assert h5.h5_read(file, "v").tolist() == [2.0]


def test_packing_is_applied_in_netcdf_files_only(file):
    with h5py.File(file, "w", track_order=True) as other:
        other["v"] = np.array([4], "i2")
        other["v"].attrs["scale_factor"] = 0.5
    assert (h5.h5_read(file, "v").tolist(), h5.h5_attrs(file, "v")) == ([4], {"scale_factor": 0.5})


@pytest.mark.parametrize("factor", ["much", [1.0, 2.0]])
def test_a_malformed_packing_names_the_way_to_the_raw_form(file, factor):
    with netCDF4.Dataset(file, "w") as dataset:
        put(dataset, "v", "i2", (), 1, scale_factor=factor)
    with pytest.raises(h5.FormatError, match=r'/v: .*scale_factor.*as_="stored"'):
        h5.h5_read(file, "v")
    assert h5.h5_read(file, "v", as_="stored") == 1
