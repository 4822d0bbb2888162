"""What a copy or a repack brings along, besides what links lead to."""

import ctypes

import h5py
import numpy as np
import pytest

from h5lite import Access, h5_check, h5_compression, h5_copy, h5_delete, h5_open, h5_repack
from tests.platforms.support import hdf5_library


def unlink_but_keep(oracle, name):
    """As JLD2 stores what it refers to. h5py doesn't wrap the call."""
    item = oracle[name]
    assert hdf5_library().H5Oincr_refcount(ctypes.c_int64(item.id.id)) >= 0
    del oracle[name]


def test_a_repack_follows_references_through_objects_without_a_link(file):
    with h5py.File(file, "w") as oracle:
        oracle["shared"], oracle["last"] = [1, 2], [3, 4]
        hidden = oracle.create_group("hidden")
        hidden["alias"] = oracle["shared"]
        hidden.attrs["next"], oracle["last"].attrs["back"] = oracle["last"].ref, hidden.ref
        oracle.attrs["first"] = hidden.ref
        unlink_but_keep(oracle, "hidden")
        unlink_but_keep(oracle, "last")
    h5_repack(file)
    with h5py.File(file) as oracle:
        hidden = oracle[oracle.attrs["first"]]
        last = oracle[hidden.attrs["next"]]
        assert (list(oracle), last[()].tolist(), oracle[last.attrs["back"]]) == (["shared"], [3, 4], hidden)
        assert (hidden["alias"], h5py.h5o.get_info(oracle["shared"].id).rc) == (oracle["shared"], 2)


def test_a_copy_does_not_bring_back_what_was_deleted(file, tmp_path):
    with h5py.File(file, "w") as oracle:
        oracle["secret"] = np.arange(100)
        oracle["refs"] = [oracle["secret"].ref]
    h5_delete(file, "secret")
    h5_copy(file, "refs", "refs", to_file=tmp_path / "other.h5")
    with h5py.File(tmp_path / "other.h5") as oracle:
        assert not oracle["refs"][0]


@pytest.mark.parametrize(("newest", "keeps_chunks"), [("v108", False), ("v114", False), ("latest", True)])
def test_chunks_of_4_gib_are_cut_for_versions_that_lack_them(file, tmp_path, newest, keeps_chunks):
    with h5py.File(file, "w", libver="latest") as oracle:
        oracle.create_dataset("x", (3,), "f8", chunks=(2**29 + 1,), maxshape=(None,), fillvalue=2)
    h5_open(file, "r", access=Access(libver=("v108", newest))).repack(tmp_path / "other.h5")
    with h5py.File(tmp_path / "other.h5") as oracle:
        assert (oracle["x"][()].tolist(), oracle["x"].chunks == (2**29 + 1,)) == ([2, 2, 2], keeps_chunks)


def test_a_repack_with_checksums_covers_variable_length_text(file):
    with h5py.File(file, "w") as oracle:
        oracle["x"] = ["pay 100", "to Ann"]
    h5_repack(file, compress=h5_compression(checksum=True))
    file.write_bytes(file.read_bytes().replace(b"pay 100", b"pay 900"))
    assert [problem.path for problem in h5_check(file)] == ["/x"]
