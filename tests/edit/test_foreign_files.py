"""Other programs' files after an edit, a copy and a repack, as libhdf5 and netCDF find them."""

import h5py
import numpy as np
import pytest

from h5lite import (
    H5Error,
    UnsupportedError,
    h5_append,
    h5_copy,
    h5_delete,
    h5_move,
    h5_read,
    h5_repack,
    h5_write,
)
from h5lite._format.header import MARK_IF_UNKNOWN, NEEDED_TO_WRITE, WAS_UNKNOWN, Kind
from tests.edit.support import FORMATS, Memory, assert_libhdf5_can_edit, audit, contents, libhdf5, new_file

every_format = pytest.mark.parametrize("form", FORMATS)


def furnished(form):
    """A file with one of everything that is an address, or that is counted."""
    with libhdf5(file := new_file(form), form) as oracle:
        top = oracle.create_group("top")
        top["type"] = np.dtype([("n", "i2"), ("x", "f8")])
        top.create_dataset("typed", (3,), top["type"]).attrs.create(
            "typed", np.ones(2, top["type"].dtype), dtype=top["type"]
        )
        grid = top.create_dataset("grid", data=np.arange(24).reshape(4, 6), chunks=(2, 4), compression="gzip")
        top["scale"] = np.arange(4.0)
        top["scale"].make_scale("depth")
        grid.dims[0].attach_scale(top["scale"])
        if form != "narrow":  # there libhdf5 writes half of each reference, and reads the rest from stray memory
            top["objects"] = np.array([grid.ref, top["type"].ref], h5py.ref_dtype)
        top["regions"] = np.array([grid.regionref[1:3, 2:]], h5py.regionref_dtype)
        many = top.create_group("many")
        many.update({f"m{n}": f"text {n}" for n in range(12, 0, -1)})
        many.attrs.update({f"a{n}": n for n in range(12, 0, -1)})
        top.update({"twin": many["m1"], "soft": h5py.SoftLink("/top/grid")})
    return file


@every_format
def test_editing_every_object_changes_nothing_else(form):
    file = furnished(form)
    before, user_block = contents(file), b"#!" * 512 * (form == "user block")
    file.getbuffer()[: len(user_block)] = user_block
    for name in ("/", "top", "top/many", "top/grid", "top/type", "top/twin"):
        h5_write("added", file, name, "note")
    h5_write({"new": [1], "top": {"new": [2], "many": {"new": [3]}}}, file, if_exists="merge")
    after = contents(file)
    assert {key: after[key] for key in before} == before
    assert (after["/top/many/m1", "note"], after["/top/many/new"][2]) == (after["/", "note"], b"\3")
    assert file.getvalue().startswith(user_block)
    audit(file)
    assert_libhdf5_can_edit(file)


@every_format
@pytest.mark.parametrize("how", ["copy", "keep", "none"])
def test_a_copy_or_a_repack_keeps_references_scales_types_and_order(form, how, file):
    source = furnished(form)
    h5_copy(source, "top", "top", to_file=file) if how == "copy" else h5_repack(source, file, compress=how)
    assert list(contents(file).items()) == list(contents(source).items())
    with h5py.File(file) as oracle:
        assert oracle["top/twin"] == oracle["top/many/m1"]
        assert oracle["top/typed"].id.get_type().committed()
        assert h5py.h5ds.is_attached(oracle["top/grid"].id, oracle["top/scale"].id, 0)
        assert oracle.userblock_size == 1024 * (form == "user block" and how != "copy")
    audit(file)
    assert_libhdf5_can_edit(Memory(file.read_bytes()))


@every_format
def test_a_copy_in_the_same_file_outlives_its_source(form):
    file = furnished(form)
    before = contents(file)
    h5_copy(file, "top", "copy")
    h5_delete(file, "top")
    h5_write({str(n): np.full(n * 9, 0.1) for n in range(30)}, file, "filler", compress=None)
    h5_move(file, "copy", "top")
    after = contents(file)
    assert {key: after[key] for key in before} == before
    audit(file)
    assert_libhdf5_can_edit(file)


def test_a_committed_type_lives_as_long_as_its_users():
    file = furnished("new")
    h5_copy(file, "top/typed", "user")
    h5_delete(file, "top")
    h5_write({str(n): n for n in range(40)}, file, "filler")
    with h5py.File(file) as oracle:
        assert oracle["user"].dtype.names == oracle["user"].attrs["typed"].dtype.names == ("n", "x")
    assert_libhdf5_can_edit(file)


def test_libhdf5_can_share_a_message_whose_first_user_we_deleted():
    """The index of shared messages points into the header of a message's only user."""
    with libhdf5(file := new_file("shared messages"), "new") as oracle:
        oracle.update({"first": np.ones((3, 7), "i2"), "grown": np.ones(5, "f4"), "last": 1})
    h5_append(np.ones(1, "f4"), file, "grown")
    h5_delete(file, "first")
    h5_delete(file, "grown")
    h5_write({str(n): n for n in range(60)}, file, "filler")
    with libhdf5(file, "new") as oracle:
        oracle.update({"second": np.ones((3, 7), "i2"), "third": np.ones(5, "f4")})
    assert h5_read(file, "second").sum() + h5_read(file, "third").sum() == 26


def test_a_paged_file_stays_paged(file):
    file.write_bytes(furnished("paged").getvalue())
    h5_write({str(n): np.full(n * 99, 0.1) for n in range(1, 12)}, file, "ours", compress=None)
    with h5py.File(file, "r+", page_buf_size=1 << 16) as oracle:
        for dataset in oracle["ours"].values():
            start, size = dataset.id.get_offset() % 4096, dataset.nbytes
            assert start == 0 or start + size <= 4096
            dataset[0] = 0.2
        oracle["theirs"] = np.arange(999)
    assert [values[:2].tolist() for values in h5_read(file, "ours").values()] == [[0.2, 0.1]] * 11


def with_unknown_message(flags):
    """A version 1 header has no checksum, so a comment can be given a type that nobody knows."""
    with libhdf5(file := new_file("old")) as oracle:
        oracle["x"] = [1, 2]
        h5py.h5g.GroupID.set_comment(oracle["/"].id, b"x", b"mystery")
    at = file.getvalue().index(b"mystery") - 8
    assert file.getvalue()[at] == Kind.COMMENT
    file.getbuffer()[at : at + 5] = bytes([99, 0, 8, 0, flags])
    return file


def test_an_unknown_message_survives_and_is_marked(file):
    source = with_unknown_message(MARK_IF_UNKNOWN)
    h5_write(1, source, "x", "note")
    assert bytes([99, 0, 8, 0, MARK_IF_UNKNOWN | WAS_UNKNOWN, 0, 0, 0]) + b"mystery" in source.getvalue()
    h5_copy(source, "x", "y")
    h5_repack(source, file)
    assert file.read_bytes().count(b"mystery") == 2
    assert contents(file) == contents(source)


def test_an_unknown_message_that_forbids_changes_is_obeyed():
    file = with_unknown_message(NEEDED_TO_WRITE)
    before = file.getvalue()
    with pytest.raises(UnsupportedError, match="unknown type 99"):
        h5_append([3], file, "x")
    assert file.getvalue() == before


def test_an_old_header_takes_attributes_of_any_number_and_size():
    file = furnished("old")
    for number in range(70):
        h5_write(number, file, "top/twin", f"n{number}")
    h5_write(np.arange(9000.5), file, "top", "huge")
    with h5py.File(file) as oracle:
        assert len(oracle["top/many/m1"].attrs) == 70
        assert oracle["top"].attrs["huge"][-1] == 9000
    audit(file)
    assert_libhdf5_can_edit(file)


@pytest.mark.parametrize("repacks", [False, True])
def test_netcdf_reads_and_edits_what_we_edited(file, repacks):
    netCDF4 = pytest.importorskip("netCDF4")
    with netCDF4.Dataset(file, "w") as dataset:
        dataset.createDimension("time", None)
        dataset.createDimension("x", 3)
        dataset.createVariable("x", "f4", ("x",))[:] = [1, 2, 3]
        for number in range(12, 0, -1):
            dataset.createVariable(f"v{number}", "f8", ("time", "x"), zlib=True)[0] = number
            dataset.setncattr(f"a{number}", number)
    h5_write("K", file, "v3", "units")
    h5_write("edited", file, "/", "history")
    h5_delete(file, "v5")
    h5_move(file, "v6", "renamed")
    h5_copy(file, "v7", "copied")
    h5_append(np.full((2, 3), 0.5), file, "v1")
    if repacks:
        h5_repack(file)
    with netCDF4.Dataset(file, "a") as dataset:
        assert list(dataset.variables) == [
            "x",
            *(f"v{n}" for n in (12, 11, 10, 9, 8, 7, 4, 3, 2, 1)),
            "renamed",
            "copied",
        ]
        assert dataset.ncattrs() == [*(f"a{n}" for n in range(12, 0, -1)), "history"]
        assert (dataset["v3"].units, dataset["copied"].dimensions) == ("K", ("time", "x"))
        dataset["v1"][3] = 9
        dataset.createVariable("later", "i4", ("x",))[:] = [4, 5, 6]
        dataset.renameVariable("copied", "again")
    with netCDF4.Dataset(file) as dataset:
        assert dataset["v1"][:, 0].tolist() == [1, 0.5, 0.5, 9]
        assert (dataset["again"][0, 0], dataset["later"][2]) == (7, 6)
    audit(file)


def test_a_file_that_outgrows_its_addresses_is_left_as_it_was(monkeypatch):
    monkeypatch.setitem(FORMATS, "tiny", (False, lambda creation: creation.set_sizes(2, 2)))
    file = new_file("tiny")
    h5_write([1, 2], file, "x")
    before = file.getvalue()
    with pytest.raises(H5Error, match="too narrow"):
        h5_write(np.arange(0.1, 9000), file, "y", compress=None)
    assert file.getvalue() == before


def test_netcdf_opens_a_copied_variable(file):
    netCDF4 = pytest.importorskip("netCDF4")
    with netCDF4.Dataset(file, "w") as dataset:
        for name in "xy":
            dataset.createDimension(name, 2)
            dataset.createVariable(name, "f8", (name,))[:] = [1, 2]
        dataset.createVariable("t", "f8", ("x", "y"))[:] = np.eye(2)
    h5_copy(file, "t", "t", to_file=file.with_name("copy.nc"))
    for path in (file, file.with_name("copy.nc")):
        with netCDF4.Dataset(path) as dataset:
            assert dataset["t"][:].tolist() == [[1, 0], [0, 1]]


def test_references_come_along_or_stay_valid_or_stop_a_copy(file):
    source = furnished("new")
    h5_copy(source, "top/objects", "again")
    assert [each.path for each in h5_read(source, "again")] == ["/top/grid", "/top/type"]
    with pytest.raises(H5Error, match="refers to /top/grid, which would not come along"):
        h5_copy(source, "again", "again", to_file=file)
    h5_copy(source, "top/scale", "scale", to_file=file)
    assert ("/scale", "REFERENCE_LIST") not in contents(file)


def test_a_repack_and_a_delete_follow_every_kind_of_pointer(file, monkeypatch):
    monkeypatch.chdir(file.parent)
    text = h5py.string_dtype()
    with h5py.File(file, "w") as oracle:
        oracle.create_dataset("pairs", (1,), np.dtype((text, (2,))))[0] = np.array(["a", "b"], text)
        oracle.create_dataset("filled", (2,), text, fillvalue="none")
        oracle.create_dataset("outside", data=np.arange(4), external=[("outside.raw", 0, 32)])
        oracle["type"] = np.dtype("i2")
        oracle.attrs.create("typed", 1, dtype=oracle["type"])
    before = contents(file)
    h5_repack(file)
    assert contents(file) == before
    h5_delete(file, "pairs")
    h5_delete(file, "/", "typed")
    assert before.keys() - contents(file).keys() == {"/pairs", ("/", "typed")}
    audit(file)
