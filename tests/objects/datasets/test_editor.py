"""Assigning to, resizing and converting datasets, with numpy as the model and libhdf5 as the judge."""

import zlib

import h5py
import numpy as np
import pytest

from h5lite import (
    Access,
    ConversionError,
    UnsupportedError,
    h5_append,
    h5_check,
    h5_compression,
    h5_open,
    h5_read,
    h5_write,
)
from h5lite._filters.compression import as_compression
from h5lite._format import datatypes as types
from h5lite._objects.datasets import chunk_writer
from h5lite._objects.nodes.plan import Elements
from tests.edit.support import Memory, assert_libhdf5_can_edit, audit, libhdf5, new_file
from tests.objects.datasets.support import (
    FLOAT,
    LAYOUTS,
    assign,
    change,
    change_at_random,
    declare,
    masks,
    resize,
    resized,
    texts,
    theirs,
)


@pytest.mark.parametrize("libver", [None, ("v108", "v108")], ids=["default", "v108"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_we_and_libhdf5_take_turns_assigning_and_resizing(name, libver):
    form, index, options = LAYOUTS[name]
    rng, filters = np.random.default_rng(1), {"compression": "gzip"} if index not in (None, 2) else {}
    model = rng.integers(0, 1000, (6, 5)).astype(">i4")
    with libhdf5(file := new_file(form), form) as oracle:
        limits = oracle.create_dataset("x", data=model, fillvalue=-7, **options(), **filters).maxshape
    ours = h5_open(file, access=Access(libver=libver) if libver else Access())
    most = [12 if limit is None or limits == (6, 5) else min(12, limit) for limit in limits]
    for turn in range(4):
        change_at_random(rng, ours, model)
        change_at_random(rng, ours, model)
        assert np.array_equal(theirs(file), model)
        shape = tuple(int(rng.integers(1, size)) for size in most)
        resize(ours, shape)
        model = resized(model, shape, -7)
        audit(file)
        with libhdf5(file, form) as oracle:
            oracle["x"][-1, 0] = model[-1, 0] = turn
            assert oracle["x"].compression == filters.get("compression")
        assert np.array_equal(theirs(file), model)
        assert np.array_equal(h5_read(file, "x"), model)
    assert_libhdf5_can_edit(file)


def test_large_assignments_stream_and_small_ones_make_room(monkeypatch):
    monkeypatch.setattr(chunk_writer, "_LARGEST_GATHERED", 400)
    monkeypatch.setattr(chunk_writer, "MOST_HELD_BYTES", 2000)
    rng, file, model = np.random.default_rng(2), Memory(), np.full((23, 17), -1.0)
    declare(file, FLOAT, model.shape, fill=Elements(FLOAT, (), np.array(-1.0)), chunks=(3, 4))
    assign(file, (range(1, 23), range(17)), np.arange(17))
    model[1:] = np.arange(17)
    for _ in range(10):
        change_at_random(rng, file, model)
    assert np.array_equal(theirs(file), model)
    audit(file)


def test_a_terabyte_costs_only_the_chunks_that_are_written():
    declare(file := Memory(), types.UINT8, (10**6, 10**6))
    assign(file, (range(5, 7), range(999_990, 10**6)), 9)
    resize(file, (6, 999_995))
    resize(file, (10**7, 10**7))
    with h5py.File(file) as oracle:
        assert oracle["x"][5:7, 999_993:999_997].tolist() == [[9, 9, 0, 0], [0] * 4]
    assert len(masks(file)) == 1


@pytest.mark.parametrize("shape", [(5,), (5, 3), (0, 3)])
@pytest.mark.parametrize("compress", ["gzip", "none"])
def test_libhdf5_can_be_the_first_to_fill_what_we_declared(shape, compress):
    declare(file := Memory(), FLOAT, shape, compress)
    with libhdf5(file) as oracle:
        oracle["x"].resize(6, axis=0)
        oracle["x"][1] = 1
    assign(file, (range(2, 3), *map(range, shape[1:])), 2)
    assert theirs(file).reshape(6, -1)[:, -1].tolist() == [0, 1, 2, 0, 0, 0]
    audit(file)


def test_a_resize_past_the_maximum_or_to_another_rank_changes_nothing():
    with libhdf5(file := new_file("new"), "new") as oracle:
        oracle.create_dataset("x", data=np.ones((2, 3)), maxshape=(4, 3))
    before = file.getvalue()
    for shape in [(5, 3), (2, 4), (2,)]:
        with pytest.raises(ConversionError, match="maximum shape|number of axes"):
            resize(file, shape)
    assert file.getvalue() == before


def test_a_filter_that_cannot_be_written_is_not_swapped_for_another():
    with libhdf5(file := new_file("new"), "new") as oracle:
        oracle.create_dataset("x", (2,), "i2", chunks=(2,), compression=32020, allow_unknown_filter=True)
    with pytest.raises(UnsupportedError, match="can't write it"):
        resize(file, (3,))


def test_growing_shows_the_fill_whatever_is_stored_past_the_extent():
    with libhdf5(file := new_file("new"), "new") as oracle:
        data = oracle.create_dataset("x", (2, 2), "i1", chunks=(1, 4), maxshape=(2, None), fillvalue=7, compression=1)
        data.id.write_direct_chunk((0, 0), zlib.compress(bytes([1, 2, 99, 99])))
        data.id.write_direct_chunk((1, 0), zlib.compress(bytes([3, 4])))
    assert h5_read(file, "x").tolist() == [[1, 2], [3, 4]]
    resize(file, (2, 4))
    assert theirs(file).tolist() == [[1, 2, 7, 7], [3, 4, 7, 7]]


@pytest.mark.parametrize("shape", [(), (3,)])
def test_some_members_of_a_compound_leave_the_others(shape):
    rows = np.array([(1, "one", 1.5)] * 3, [("n", "i4"), ("s", h5py.string_dtype()), ("f", "f8")])
    with libhdf5(file := new_file("old")) as oracle:
        oracle["x"] = rows if shape else rows[0]
    given = types.packed([("f", FLOAT), ("s", types.VARIABLE_TEXT)])
    elements = Elements(given, (), [Elements(FLOAT, (), np.array(2.5)), texts("two", shape=())])
    change(file, lambda editor: editor.assign(tuple(range(1, size) for size in shape), elements))
    assert theirs(file).tolist() == ([(1, b"one", 1.5), *[(1, b"two", 2.5)] * 2] if shape else (1, b"two", 2.5))
    audit(file)


def test_overwritten_and_cut_off_text_is_freed():
    declare(file := Memory(), types.VARIABLE_TEXT, (6,), chunks=(4,))
    sizes = []
    for letter in "abcdefghij":
        change(file, lambda editor: editor.assign((range(1, 6),), texts(letter * 20_000, shape=())))  # noqa: B023
        resize(file, (3,))
        resize(file, (6,))
        sizes.append(file.size)
    assert max(sizes) < 350_000
    assert theirs(file).tolist() == [b"", b"j" * 20_000, b"j" * 20_000, b"", b"", b""]
    audit(file)


def test_each_element_owns_its_copy_of_a_text_fill():
    declare(file := Memory(), types.VARIABLE_TEXT, (3,), fill=texts("none", shape=()), chunks=(4,))
    assert theirs(file).tolist() == [b"none"] * 3
    change(file, lambda editor: editor.assign((range(1, 2),), texts("ours")))
    resize(file, (6,))
    change(file, lambda editor: editor.assign((range(1),), texts("again")))
    with libhdf5(file, "new") as oracle:
        oracle["x"][2] = "theirs"
    assert h5_read(file, "x").tolist() == ["again", "ours", "theirs", "none", "none", "none"]
    assert theirs(file).tolist() == [b"again", b"ours", b"theirs", b"none", b"none", b"none"]


def test_converting_leaves_unwritten_chunks_unwritten_and_converts_the_fill():
    with libhdf5(file := new_file("new"), "new") as oracle:
        data = oracle.create_dataset("x", (1000,), "u1", chunks=(10,), maxshape=(2000,), fillvalue=3, compression=9)
        data[995] = 5

    def widen(editor):
        editor.convert(FLOAT, lambda raw: Elements(FLOAT, raw.shape, raw / 2))
        editor.resize((1002,))
        editor.assign((range(1),), Elements(FLOAT, (), np.array(0.25)))

    change(file, widen)
    assert theirs(file).tolist() == [0.25, *[1.5] * 994, 2.5, *[1.5] * 6]
    with h5py.File(file) as oracle:
        assert (oracle["x"].compression_opts, oracle["x"].maxshape, oracle["x"].id.get_num_chunks()) == (9, (2000,), 2)
    audit(file)


def test_replacing_rows_and_starting_over_keep_the_header_and_the_codec():
    h5_write(np.arange(10) + 0.5, file := Memory(), "x", compress="gzip-9")
    with libhdf5(file, "new") as oracle:
        oracle["alias"] = oracle["x"]
    blocks = [Elements(FLOAT, (2,), np.array(pair)) for pair in ([1.0, 2], [3.0, 4])]
    change(file, lambda editor: editor.replace(editor.dataset.type, 4, blocks))
    assert theirs(file).tolist() == [1, 2, 3, 4]
    change(file, lambda editor: editor.start_over(texts("a", "b", shape=(1, 2)), as_compression("none")))
    with h5py.File(file) as oracle:
        assert (oracle["alias"][()].tolist(), oracle["alias"].compression_opts) == ([[b"a", b"b"]], 9)
    audit(file)


LOSSY = ["zfp-acc-0.01", "zfp-rate-12", "zfp-rate-64", h5_compression(float_rounding=2, checksum=True)]


@pytest.mark.parametrize("compress", LOSSY, ids=str)
def test_a_lossy_codec_rounds_no_untouched_element_again(compress):
    rng = np.random.default_rng(3)
    h5_write(rng.normal(size=(10, 10)), file := Memory(), "x", compress=compress)
    model = h5_read(file, "x")
    for row, value in enumerate([0.123456, np.nan, 5.4321]):
        assign(file, (range(row, row + 1), range(3, 4)), value)
        now = h5_read(file, "x")
        assert now[row, 3] == pytest.approx(value, abs=0.1, nan_ok=True)
        model[row, 3] = now[row, 3]
        np.testing.assert_array_equal(now, model)
    resize(file, (9, 9))
    resize(file, (11, 11))
    np.testing.assert_array_equal(h5_read(file, "x"), resized(model[:9, :9], (11, 11), 0))


def test_a_lossy_chunk_is_encoded_once_all_of_it_has_been_written():
    declare(file := Memory(), FLOAT, (8, 8), "zfp-acc-0.01", chunks=(4, 8))
    values = np.random.default_rng(4).normal(size=(8, 8))
    for row in range(5):
        assign(file, (range(row, row + 1), range(8)), values[row])
    assert masks(file) == [0, 1]
    assert 0 < np.abs(h5_read(file, "x")[:4] - values[:4]).max() < 0.01
    assert np.array_equal(h5_read(file, "x")[4:], [values[4], *np.zeros((3, 8))])


def test_an_exact_chunk_of_a_lossy_dataset_keeps_its_checksum():
    h5_append([1.2345678], file := Memory(), "x", compress=h5_compression("zfp-acc-0.01", checksum=True))
    assert theirs_at(file, 0) == 1.2345678
    file.seek(file.getvalue().index(np.float64(1.2345678).tobytes()))
    file.write(b"\0")
    assert "checksum" in h5_check(file)[0].message


def theirs_at(file, index):
    pytest.importorskip("hdf5plugin")
    return theirs(file)[index]


def test_a_raw_last_chunk_is_compressed_by_its_next_change(tmp_path):
    with libhdf5(file := new_file("new"), "new") as oracle:
        data = oracle.create_dataset("x", (2,), "i1", chunks=(4,), maxshape=(None,), compression=1)
        data.id.write_direct_chunk((0,), bytes([1, 2, 99, 99]), filter_mask=1)
    assigned, appended, repacked = Memory(file.getvalue()), Memory(file.getvalue()), tmp_path / "repacked.h5"
    assign(assigned, (range(1),), 5)
    h5_append([3], appended, "x")
    h5_open(file).repack(repacked)
    for changed, expected in ((assigned, [5, 2]), (appended, [1, 2, 3]), (repacked, [1, 2])):
        assert (theirs(changed).tolist(), masks(changed)) == (expected, [0])


def test_one_chunk_of_a_large_version_1_tree_is_switched_in_place():
    file = h5_open(memory := Memory(), access=Access(libver=("v108", "v108")))
    declare(file, FLOAT, (599,), chunks=(2,))
    assign(file, (range(599),), model := np.arange(599.0))
    trees = memory.getvalue().count(b"TREE")
    assign(file, (range(3, 4),), -1)
    file.append([-2.0], "x")
    assert memory.getvalue().count(b"TREE") == trees
    for at in range(0, 599, 13):
        assign(file, (range(at, at + 1),), -1)
    model[3] = model[::13] = -1
    assert theirs(memory).tolist() == [*model, -2]
    audit(memory)
    assert_libhdf5_can_edit(memory)


@pytest.mark.parametrize(("compress", "most"), [("none", 600), ("gzip", 2000)])
def test_an_append_under_swmr_leaves_little_behind(file, compress, most):
    values = np.random.default_rng(5).normal(size=60)
    with h5_open(file, "w", access=Access(swmr=True, sync="never")) as ours:
        ours.append(values[:10], "x", compress=compress)
        before = file.stat().st_size
        for value in values[10:]:
            ours.append([value], "x")
    assert file.stat().st_size - before < 50 * most
    assert np.array_equal(theirs(file), values)
