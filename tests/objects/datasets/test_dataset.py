"""Datasets that libhdf5 wrote, in every layout and index: the same values, whole or in part, with few reads."""

import io
import itertools

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from h5lite import Access, NotFoundError, UnsupportedError, h5_check, h5_dim, h5_open, h5_read, h5_write
from tests.edit.support import Memory

LIBVERS = ["earliest", "v108", "v110", "v112", "v114", "latest"]
NUMBERS = st.sampled_from([order + code for order in "<>" for code in "i1 u2 i4 u8 f2 f4 f8 c8".split()]).map(np.dtype)
ATOMS = NUMBERS | st.sampled_from([np.dtype("S5"), np.dtype("?"), h5py.enum_dtype({"a": 0, "b": 3}, "u1")])
MEMBERS = st.recursive(
    ATOMS | NUMBERS.map(lambda base: np.dtype((base, (2,)))),
    lambda inner: st.builds(
        lambda kinds, align: np.dtype([(f"m{at}", kind) for at, kind in enumerate(kinds)], align=align),
        st.lists(inner, min_size=1, max_size=3),
        st.booleans(),
    ),
    max_leaves=4,
)


@st.composite
def storage(draw, shape):
    options = {}
    if shape and all(shape) and draw(st.integers(0, 4)):
        options["chunks"] = tuple(draw(st.integers(1, size)) for size in shape)
        options["maxshape"] = tuple(draw(st.sampled_from([size, size, size + 3, None])) for size in shape)
        options |= draw(
            st.fixed_dictionaries(
                {}, optional={"compression": st.just("gzip"), "shuffle": st.just(True), "fletcher32": st.just(True)}
            )
        )
    options["dcpl"] = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    if draw(st.booleans()):
        options["dcpl"].set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
        if "chunks" not in options:
            options["dcpl"].set_layout(h5py.h5d.COMPACT)
    return options


def native(values):
    """Comparable bytes, whatever the byte order and padding."""
    values = np.asarray(values)
    if values.dtype.names:
        return [native(values[name]) for name in values.dtype.names]
    return values.shape, values.astype(values.dtype.newbyteorder("=")).tobytes()


@settings(max_examples=300)
@given(
    st.data(),
    st.sampled_from(LIBVERS),
    MEMBERS.filter(lambda dtype: not dtype.shape),
    arrays.array_shapes(min_dims=0, min_side=0, max_side=6),
)
def test_any_dataset_reads_as_in_h5py(data, libver, dtype, shape):
    values, file = data.draw(arrays.arrays(dtype, shape)), Memory()
    written = data.draw(st.tuples(*(st.sampled_from([slice(None), slice(0, 2), slice(3, None)]) for _ in shape)))
    with h5py.File(file, "w", libver=libver, userblock_size=data.draw(st.sampled_from([0, 1024]))) as oracle:
        fill = {"fillvalue": 7} if dtype.kind in "iuf" and data.draw(st.booleans()) else {}
        dataset = oracle.create_dataset("x", shape, dtype, **fill, **data.draw(storage(shape)))
        dataset[written] = values[written]
        oracle.attrs["a"] = values
        expected, attribute = dataset[()], oracle.attrs["a"]
    assert native(h5_read(file, "x", as_="stored")) == native(expected)
    assert native(h5_read(file, "/", "a", as_="stored")) == native(attribute)
    assert h5_check(file) == []
    h5_read(file)
    if dtype.kind in "iufcb" and shape and not dtype.metadata:
        key = data.draw(arrays.basic_indices(shape, allow_newaxis=False))
        assert native(h5_open(file, "r")["x"][key]) == native(np.asarray(expected)[key])


@pytest.mark.parametrize("libver", ["earliest", "v110", "latest"])
@pytest.mark.parametrize("maxshape", [(3000, 3), (None, 3), (3000, None), (None, None)])
def test_indexes_with_many_chunks_and_gaps(libver, maxshape):
    file = io.BytesIO()
    with h5py.File(file, "w", libver=libver) as oracle:
        dataset = oracle.create_dataset(
            "x", (3000, 3), "i4", chunks=(1, 2), maxshape=maxshape, compression=1, fillvalue=-1
        )
        dataset[:700], dataset[2000:] = np.arange(2100).reshape(-1, 3), 5
        expected = dataset[()]
    assert np.array_equal(h5_read(file, "x"), expected)
    for row in (0, 699, 700, 1500, 2000, 2999):
        assert np.array_equal(h5_read(file, "x", start=row), expected[row])


class Counting(io.FileIO):
    received = 0

    def read(self, size=-1):
        data = super().read(size)
        self.received += len(data)
        return data


@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize("maxshape", [None, (None, 1000), (None, None)])
def test_a_row_of_100_gigabytes_takes_a_few_small_reads(file, libver, maxshape):
    rows = [*range(0, 12_500_000, 6250), 12_499_999]
    with h5py.File(file, "w", libver=libver) as oracle:
        dataset = oracle.create_dataset(
            "x", (12_500_000, 1000), "f8", chunks=(10, 1000), maxshape=maxshape, compression=1
        )
        dataset[0] = 1
        for row in rows:
            dataset.id.write_direct_chunk((row // 10 * 10, 0), dataset.id.read_direct_chunk((0, 0))[1])
    with Counting(file) as counted:
        assert h5_read(counted, "x", start=6_250_000).sum() == 1000
        assert h5_read(counted, "x", start=6_250_011).sum() == 0
        assert counted.received < 100_000
    with pytest.raises(UnsupportedError, match="100,000,000,000 bytes.*max_read_bytes"):
        h5_open(file, access=Access(max_read_bytes=10**9)).read("x")


@pytest.mark.parametrize("compress", ["none", "gzip"])
def test_a_few_texts_take_only_their_chunk_and_collection(file, compress):
    h5_write([None, *(f"text number {n}" for n in range(300_000))], file, "x", compress=compress)
    with Counting(file) as counted:
        assert h5_read(counted, "x", start=200_001, count=2) == ["text number 200000", "text number 200001"]
        assert counted.received < file.stat().st_size / 20


def test_text_that_was_never_written_is_empty_as_stored(file):
    with h5py.File(file, "w") as oracle:
        oracle.create_dataset("x", (3,), h5py.string_dtype())[0] = "a"
    assert h5_read(file, "x", as_="stored").tolist() == [b"a", b"", b""]
    assert h5_read(file, "x").tolist() == ["a", None, None]


def test_text_in_any_heap_order(file):
    texts = np.array([f"{n}" * (n % 50) for n in range(3000)], object)
    with h5py.File(file, "w") as oracle:
        dataset = oracle.create_dataset("x", (3000,), h5py.string_dtype())
        for start in (2, 0, 1):
            dataset[start::3] = texts[start::3]
    assert h5_read(file, "x").tolist() == texts.tolist()


def test_filters_are_undone_in_their_stored_order_and_masks_are_honoured(file):
    values, properties = np.arange(20, dtype="i4"), h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_chunk((10,))
    properties.set_fletcher32()
    properties.set_shuffle()
    properties.set_deflate(4)
    with h5py.File(file, "w") as oracle:
        h5py.h5d.create(oracle.id, b"x", h5py.h5t.STD_I32LE, h5py.h5s.create_simple((20,)), properties)
        oracle["x"][...] = values
        masked = oracle.create_dataset("y", data=values[::-1], chunks=(10,), shuffle=True, compression="gzip")
        masked.id.write_direct_chunk((10,), values[:10].tobytes(), filter_mask=3)
    assert h5_read(file, "x").tolist() == values.tolist()
    assert h5_read(file, "y").tolist() == [*range(19, 9, -1), *range(10)]


@pytest.mark.parametrize("sizes", list(itertools.product((2, 4, 8), (2, 4, 8))))
@pytest.mark.parametrize("libver", [h5py.h5f.LIBVER_EARLIEST, h5py.h5f.LIBVER_LATEST])
def test_other_address_widths(file, sizes, libver):
    creation, access = h5py.h5p.create(h5py.h5p.FILE_CREATE), h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    creation.set_sizes(*sizes)
    access.set_libver_bounds(libver, h5py.h5f.LIBVER_LATEST)
    with h5py.File(h5py.h5f.create(bytes(file), fcpl=creation, fapl=access)) as oracle:
        oracle["g/text"] = ["a", "bc"]
        oracle.create_dataset("g/x", data=[1, 2, 3], chunks=(2,), compression=1).attrs["unit"] = "m"
    assert {name: value.tolist() for name, value in h5_read(file, "g").items()} == {"text": ["a", "bc"], "x": [1, 2, 3]}
    assert h5_read(file, "g/x", "unit") == "m"


def test_external_storage_is_read_from_its_files_and_is_never_fill(file):
    parts = [file.with_name("a.bin"), file.with_name("b.bin")]
    parts[0].write_bytes(b"skip" + np.arange(3, dtype="<i2").tobytes())
    parts[1].write_bytes(np.arange(3, 5, dtype="<i2").tobytes())
    with h5py.File(file, "w") as oracle:
        oracle.create_dataset("x", (3, 2), "<i2", external=[("a.bin", 4, 6), ("b.bin", 0, h5py.h5f.UNLIMITED)])
        oracle.create_dataset("outside", (1,), "u1", external=[("../elsewhere.bin", 0, 1)])
    assert h5_read(file, "x").tolist() == [[0, 1], [2, 3], [4, 0]]
    assert (h5_open(file)["x"][1:, 0].tolist(), h5_dim(file, "x")) == ([2, 4], (3, 2))
    with pytest.raises(UnsupportedError, match="outside the file's folder"):
        h5_read(file, "outside")
    parts[1].unlink()
    with pytest.raises(NotFoundError, match="'b.bin', which is missing"):
        h5_read(file, "x")
