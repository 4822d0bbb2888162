"""Appending to datasets of every layout, in turns with libhdf5."""

import h5py
import numpy as np
import pytest

from h5lite import Access, ConversionError, h5_append, h5_compression, h5_copy, h5_open, h5_read, h5_resize, h5_write
from h5lite._api.target import Target
from h5lite._format.layout import Index
from h5lite._objects.datasets.dataset import StoredDataset
from tests.edit.support import Memory, assert_libhdf5_can_edit, audit, libhdf5, new_file
from tests.objects.datasets.support import LAYOUTS, early

FILTERS = [
    {},
    {"compression": "gzip", "shuffle": True},
    {"fletcher32": True},
    {"shuffle": True},
    {"compression": "lzf"},
]
CASES = [
    (name, filters)
    for name, (_, index, _) in LAYOUTS.items()
    for filters in (FILTERS[:1] if index in (None, Index.IMPLICIT) else FILTERS if "B-tree" in name else FILTERS[:2])
]


@pytest.mark.parametrize(("name", "filters"), CASES, ids=str)
def test_we_and_libhdf5_take_turns_growing_its_dataset(name, filters):
    if "lzf" in filters.values():
        pytest.importorskip("imagecodecs")
    form, index, options = LAYOUTS[name]
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 2**31, (6, 5)).astype(">i4")
    with libhdf5(file := new_file(form), form) as oracle:
        oracle.create_dataset("x", data=rows, fillvalue=-7, **options(), **filters)
        oracle["neighbour"] = np.arange(50)
    layout = Target.of(file).look("x", None, lambda node: StoredDataset(node).layout)
    assert getattr(layout, "indexing", None) == index
    for count in (1, 1, 9, 2, 130):
        new = rng.integers(0, 2**31, (count, 5))
        h5_append(new, file, "x")
        rows = np.concatenate([rows, new, np.full((2, 5), -7)])
        audit(file)
        with libhdf5(file, form) as oracle:
            oracle["x"].resize(len(rows), axis=0)
            oracle["x"][-2, 1] = rows[-2, 1] = count
        with h5py.File(file) as oracle:
            assert oracle["x"].dtype == ">i4"
            assert np.array_equal(oracle["x"], rows)
        assert np.array_equal(h5_read(file, "x"), rows)
    assert_libhdf5_can_edit(file)


@pytest.mark.parametrize("form", ["old", "new"])
def test_unwritten_chunks_keep_their_fill_value(form):
    with libhdf5(file := new_file(form), form) as oracle:
        oracle.create_dataset("x", (10,), "f8", maxshape=(None,), chunks=(4,), fillvalue=1.5)
        oracle.create_dataset("empty", (0,), "f8", maxshape=(None,), chunks=(4,))
    h5_append([2.5], file, "x")
    h5_append([2.5], file, "empty")
    with h5py.File(file) as oracle:
        assert (oracle["x"][()].tolist(), oracle["empty"][()].tolist()) == ([1.5] * 10 + [2.5], [2.5])


def test_a_limit_on_the_rows_is_obeyed():
    with libhdf5(file := new_file("new"), "new") as oracle:
        oracle.create_dataset("x", data=[1, 2], maxshape=(4,))
    before = file.getvalue()
    with pytest.raises(ConversionError, match="at most 4 rows"):
        h5_append([3, 4, 5], file, "x")
    assert file.getvalue() == before


def test_libhdf5_can_resize_the_version_1_tree_that_we_write():
    """That needs whole nodes, exact sibling pointers and a last key on the grid."""
    file, rows = Memory(), np.arange(3000.5)
    with h5_open(file, access=Access(libver=("v108", "v108"))) as ours:
        for part in np.array_split(rows, 3):
            ours.append(part, "x", compress=h5_compression(chunk_size=64))
    with libhdf5(file) as oracle:
        assert oracle["x"].id.get_num_chunks() > 64
        oracle["x"].resize((700,))
        oracle["x"].resize((3001,))
        oracle["x"][700:] = rows[700:]
    assert np.array_equal(h5_read(file, "x"), rows)
    audit(file)


@pytest.mark.parametrize("options", [{}, {"chunks": (4,), "maxshape": (None,)}])
def test_unwritten_text_keeps_its_fill_value_and_can_be_overwritten(options):
    with libhdf5(file := new_file("new"), "new") as oracle:
        oracle.create_dataset("x", (6,), h5py.string_dtype(), fillvalue=b"fill", **options)
    h5_append(["new"], file, "x")
    with libhdf5(file, "new") as oracle:
        oracle["x"][0], oracle["x"][4] = "a", "b"
    with libhdf5(file, "new") as oracle:
        assert oracle["x"][()].tolist() == [b"a", b"fill", b"fill", b"fill", b"b", b"fill", b"new"]


def test_a_widened_dataset_lets_go_of_its_committed_type():
    with libhdf5(file := new_file("old")) as oracle:
        oracle["type"] = np.dtype("i1")
        oracle.create_dataset("x", data=[1, 2], dtype=oracle["type"], maxshape=(None,))
    for row, users in ((3, 2), (3000, 1)):
        h5_append([row], file, "x")
        with h5py.File(file) as oracle:
            assert (oracle["x"][-1], h5py.h5o.get_info(oracle["type"].id).rc) == (row, users)


def test_a_copy_leaves_out_the_unfilled_chunks_of_an_implicit_index():
    with libhdf5(file := new_file("new"), "new") as oracle:
        oracle.create_dataset("x", data=[1, 2], maxshape=(8,), chunks=(2,), fillvalue=-7, dcpl=early())
    h5_copy(file, "x", "y")
    with libhdf5(file, "new") as oracle:
        oracle["y"].resize((4,))
        assert oracle["y"][()].tolist() == [1, 2, -7, -7]


def test_too_few_packing_bits_refuse_the_append_that_brings_the_value(file):
    h5_append(np.array([500, 501]), file, "x", compress=h5_compression(int_packing=4))
    with pytest.raises(ConversionError, match="int_packing"):
        h5_append([1000], file, "x")
    h5_append([502], file, "x")
    with h5py.File(file, "r") as oracle:
        assert oracle["x"][()].tolist() == [500, 501, 502]


def stored_chunks(file):
    with h5py.File(file) as oracle:
        stored = oracle["x"].id
        return [
            stored.read_direct_chunk(stored.get_chunk_info(at).chunk_offset) for at in range(stored.get_num_chunks())
        ]


@pytest.mark.parametrize("compress", ["gzip", "gzip-9", "zstd-9"])
def test_a_log_compresses_its_last_chunk_in_haste_and_again_with_care_once_it_is_full(compress):
    pytest.importorskip("hdf5plugin")
    values = np.tile(np.random.default_rng(0).random(500), 20)
    log, whole = new_file("new"), new_file("new")
    h5_append(values, whole, "x", compress=compress)
    h5_append(values[:7000], log, "x", compress=compress)
    h5_append(values[7000:7001], log, "x")
    [(mask, data)] = stored_chunks(log)
    assert mask == 0 and len(data) < values[:7001].nbytes / 4
    with h5py.File(log) as oracle:
        assert np.array_equal(oracle["x"], values[:7001])
    h5_append(values[7001:], log, "x")
    assert stored_chunks(log)[0] == stored_chunks(whole)[0]
    assert np.array_equal(h5_read(log, "x"), values)


@pytest.mark.parametrize("start", [h5_write, h5_append])
def test_an_append_sets_no_limit_on_the_other_axes(start, file):
    start(np.ones((1, 2)), file, "x")
    h5_append(np.ones((1, 2)), file, "x")
    h5_resize(file, "x", (2, 3))
    assert h5_read(file, "x").tolist() == [[1, 1, 0], [1, 1, 0]]
