"""Parts of the format that h5py has no interface for. libhdf5 writes them through its C API."""

import ctypes

import h5py
import numpy as np
import pytest

import h5lite
from h5lite import h5_attrs, h5_check, h5_read
from tests.platforms.support import hdf5_library
from tests.support import read_with_h5py

Id = ctypes.c_int64


def call(name, *arguments):
    function = getattr(hdf5_library(), name)
    function.restype = Id if name.endswith(("create2", "copy")) else ctypes.c_int
    result = function(*(Id(each.id) if hasattr(each, "id") else each for each in arguments))
    assert result >= 0
    return result


def create(file, creation=None, access=None):
    access = access or h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_libver_bounds(h5py.h5f.LIBVER_LATEST, h5py.h5f.LIBVER_LATEST)
    return h5py.File(h5py.h5f.create(bytes(file), fcpl=creation, fapl=access))


def fill(group):
    for number in range(30):
        dataset = group.create_dataset(f"d{number}", data=np.arange(4) + number, compression=1, fillvalue=9)
        dataset.attrs.update({f"a{n}": "same" for n in range(number % 12)})


def assert_filled(file, name="/"):
    assert {key: value[0] for key, value in h5_read(file, name).items()} == {f"d{n}": n for n in range(30)}
    assert h5_attrs(file, f"{name}/d11") == {f"a{n}": "same" for n in range(11)}
    assert h5_check(file) == []


def test_the_shared_message_heap(file):
    creation = h5py.h5p.create(h5py.h5p.FILE_CREATE)
    call("H5Pset_shared_mesg_nindexes", creation, 1)
    call("H5Pset_shared_mesg_index", creation, 0, 0x182A, 1)  # every kind that can be shared
    with create(file, creation) as oracle:
        fill(oracle)
    assert b"SMTB" in file.read_bytes()
    assert_filled(file)


def test_a_group_whose_heap_is_compressed(file):
    with create(file) as oracle:
        properties = h5py.h5p.create(h5py.h5p.GROUP_CREATE)
        call("H5Pset_deflate", properties, 6)
        fill(h5py.Group(h5py.h5g.create(oracle.id, b"g", gcpl=properties)))
    assert_filled(file, "g")
    h5lite.h5_write(1, file, "g/new")
    assert read_with_h5py(file).keys() >= {"g/new", "g/d29"}


def test_a_cache_image_is_read_and_must_be_repacked_away_before_an_edit(file):
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    call("H5Pset_mdc_image_config", access, (ctypes.c_int * 3)(1, 1, -1))
    with create(file, access=access) as oracle:
        fill(oracle)
    assert b"MDCI" in file.read_bytes()
    assert_filled(file)
    with pytest.raises(h5lite.UnsupportedError, match="cache image.*h5_repack"):
        h5lite.h5_write(1, file, "x")
    h5lite.h5_repack(file)
    assert read_with_h5py(file)["d29"][0] == 29


def test_references_of_hdf5_1_12_are_read_and_survive_a_repack(file):
    references = (ctypes.c_uint8 * 64 * 4)()
    with create(file) as oracle:
        oracle["g/x"] = np.arange(12).reshape(3, 4)
        oracle["g"].attrs["unit"] = "m"
        region = oracle["g/x"].id.get_space()
        region.select_hyperslab((1, 0), (2, 2), (1, 2))
        call("H5Rcreate_object", oracle.id, b"g/x", Id(0), references[0])
        call("H5Rcreate_region", oracle.id, b"g/x", region, Id(0), references[1])
        call("H5Rcreate_attr", oracle.id, b"g", b"unit", Id(0), references[2])
        kind, space = Id.in_dll(hdf5_library(), "H5T_STD_REF_g"), h5py.h5s.create_simple((4,))
        dataset = Id(call("H5Dcreate2", oracle.id, b"refs", kind, space, Id(0), Id(0), Id(0)))
        call("H5Dwrite", dataset, kind, Id(0), Id(0), Id(0), references)
        call("H5Dclose", dataset)
        for reference in references[:3]:
            call("H5Rdestroy", reference)
    for _ in range(2):
        whole, part, attribute, null = h5_read(file, "refs")
        assert (whole.path, bool(null), h5_read(file, attribute)) == ("/g/x", False, "m")
        assert h5_read(file, part).tolist() == h5_read(file, whole)[part.selection].tolist() == [[4, 6], [8, 10]]
        h5lite.h5_repack(file)


def test_edge_chunks_that_skip_their_filters(file):
    with create(file) as oracle:
        properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        properties.set_chunk((4,))
        call("H5Pset_chunk_opts", properties, 2)
        oracle.create_dataset("x", data=np.arange(10), chunks=(4,), maxshape=(None,), compression=1, dcpl=properties)
    assert h5_read(file, "x").tolist() == list(range(10))
    h5lite.h5_append([10, 11, 12], file, "x")
    assert read_with_h5py(file)["x"].tolist() == list(range(13))


def test_the_pages_of_a_long_extensible_array(file):
    places = [0, 5, 131_059, 131_060, 140_000, 700_001]
    with create(file) as oracle:
        dataset = oracle.create_dataset("x", (10**6,), "u1", chunks=(1,), maxshape=(None,))
        for place in places:
            dataset[place] = 1
    assert np.flatnonzero(h5_read(file, "x")).tolist() == places
    assert [h5_read(file, "x", start=place) for place in (140_000, 140_001, 150_000)] == [1, 0, 0]


@pytest.mark.parametrize(
    "name", ["H5T_VAX_F32_g", "H5T_VAX_F64_g", "H5T_NATIVE_LDOUBLE_g", "H5T_FLOAT_F8E4M3_g", "H5T_FLOAT_BFLOAT16BE_g"]
)
def test_other_float_layouts(file, name):
    values = np.array([0, -1.5, 0.0625, 12.0])
    with create(file) as oracle:
        kind = h5py.h5t.typewrap(call("H5Tcopy", Id.in_dll(hdf5_library(), name)))
        h5py.h5d.create(oracle.id, b"x", kind, h5py.h5s.create_simple((4,))).write(h5py.h5s.ALL, h5py.h5s.ALL, values)
        oracle["x"].id.read(h5py.h5s.ALL, h5py.h5s.ALL, values)  # libhdf5 2.0 garbles VAX floats as it writes
    assert h5_read(file, "x").astype("f8").tolist() == values.tolist()


def test_edge_chunks_that_skip_the_filters(file):
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_chunk((4,))
    call("H5Pset_chunk_opts", properties, 2)
    with create(file) as oracle:
        oracle.create_dataset("x", data=np.arange(10), chunks=(4,), compression=1, dcpl=properties)
    assert h5_read(file, "x").tolist() == list(range(10))


@pytest.mark.parametrize("shares", [False, True], ids=["superblock 1", "superblock 2"])
def test_b_trees_of_other_sizes(file, shares):
    creation, access = h5py.h5p.create(h5py.h5p.FILE_CREATE), h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_libver_bounds(h5py.h5f.LIBVER_EARLIEST, h5py.h5f.LIBVER_LATEST)
    call("H5Pset_istore_k", creation, 3)
    call("H5Pset_shared_mesg_nindexes", creation, int(shares))
    with h5py.File(h5py.h5f.create(bytes(file), fcpl=creation, fapl=access)) as oracle:
        oracle.create_dataset("x", data=np.arange(50), chunks=(1,), maxshape=(None,))
    assert file.read_bytes()[8] == 1 + shares
    h5lite.h5_open(file, access=h5lite.Access(libver=("v108", "v108"))).append([50], "x")
    assert read_with_h5py(file)["x"].tolist() == h5_read(file, "x").tolist() == list(range(51))


def test_a_paged_fixed_array_of_ours(file):
    h5lite.h5_write(np.arange(3000) / 7, file, "x", compress=h5lite.h5_compression(chunk_size=16))
    assert np.array_equal(read_with_h5py(file)["x"], np.arange(3000) / 7)
