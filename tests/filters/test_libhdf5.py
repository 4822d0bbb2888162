"""Single chunks, in both directions, against the filters of libhdf5, h5py and hdf5plugin."""

import h5py
import hdf5plugin as plugin
import numpy as np
import pytest
from h5py import h5d, h5p, h5s, h5t, h5z

from h5lite._filters.codecs.fletcher32 import fletcher32
from tests.filters.support import memory_file, pipeline_of, raw, read_chunk, smooth, through_our_encoder

BUILT_IN = {
    "gzip": {"compression": "gzip"},
    "shuffle gzip fletcher32": {"compression": "gzip", "compression_opts": 9, "shuffle": True, "fletcher32": True},
    "bzip2": plugin.BZip2(3),
    "zstd": plugin.Zstd(5),
    "shuffle zstd": {**plugin.Zstd(), "shuffle": True},
}
FROM_THE_EXTRA = {
    "lzf": {"compression": "lzf"},
    "lz4": plugin.LZ4(),
    "lz4 in blocks": plugin.LZ4(nbytes=1000),
    **{f"bitshuffle {name}": plugin.Bitshuffle(cname=name) for name in ("none", "lz4", "zstd")},
    "bitshuffle in blocks": plugin.Bitshuffle(nelems=64),
    **{f"blosc {name}": plugin.Blosc(name) for name in ("blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd")},
    "blosc bitshuffle": plugin.Blosc(shuffle=2),
    **{f"blosc2 {name}": plugin.Blosc2(name) for name in ("blosclz", "lz4", "lz4hc", "zlib", "zstd")},
    **{f"blosc2 filter {number}": plugin.Blosc2("zstd", filters=number) for number in (0, 2, 3)},
}
ARRAYS = [
    smooth((4099,), "u1"),
    smooth((37, 61), ">i2"),
    smooth((3, 17, 29), "f4"),
    smooth((301, 233)),
    smooth((1201,), "i4").astype("S12"),
    np.zeros((40, 50), "i4"),
    np.random.default_rng(0).integers(0, 256, 3001).astype("u1"),
    np.arange(3.0),
]


def assert_both_ways(values, **options):
    with memory_file() as file:
        dataset = file.create_dataset("theirs", data=values, chunks=values.shape, **options)
        assert read_chunk(dataset).tobytes() == dataset[()].tobytes()
        theirs = dataset[()]
        ours, mask = through_our_encoder(file, values, **options)
    return theirs, ours, mask


@pytest.mark.parametrize("name", BUILT_IN | FROM_THE_EXTRA)
def test_lossless_filters(name):
    if name in FROM_THE_EXTRA:
        pytest.importorskip("imagecodecs")
    masks = []
    for values in ARRAYS:
        _, ours, mask = assert_both_ways(values, **(BUILT_IN | FROM_THE_EXTRA)[name])
        assert ours.tobytes() == values.tobytes()
        masks.append(mask)
    assert masks[1:6] == [0] * 5


@pytest.mark.parametrize("dtype", ["u1", "<i2", ">i2", "<i4", ">f4", "<f8"])
@pytest.mark.parametrize("options", [("nn", 8), ("ec", 16), ("nn", 32), ("ec", 4), ("nn", 10)])
@pytest.mark.skipif("szip" not in h5py.filters.encode, reason="this h5py has no szip")
def test_szip(dtype, options):
    pytest.importorskip("imagecodecs")
    for shape in [(4096,), (41, 67), (700, 3), (5003,)]:
        values = smooth(shape, dtype) // 16
        _, ours, mask = assert_both_ways(values.astype(dtype), compression="szip", compression_opts=options)
        assert np.array_equal(ours, values)
        assert mask == 0


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(1001,), (30, 1, 41), (9, 10, 11), (5, 6, 7, 8)])
@pytest.mark.parametrize(
    "mode",
    [{"reversible": True}, {"accuracy": 0.01}, {"precision": 17}, {"precision": 64}, {"rate": 7.3}, {"rate": 40}],
    ids=str,
)
def test_zfp_gives_the_c_filters_values(mode, shape, dtype):
    theirs, ours, mask = assert_both_ways(smooth(shape, dtype), **plugin.Zfp(**mode))
    assert np.array_equal(ours, theirs)
    assert mask == 0


@pytest.mark.parametrize(
    ("dtype", "mode"),
    [("f8", {"minbits": 20, "maxbits": 300, "maxprec": 30, "minexp": -12}), ("i4", {"precision": 30})],
)
def test_zfp_modes_that_we_read_but_write_exactly(dtype, mode):
    values = smooth((30, 41), dtype)
    _, ours, mask = assert_both_ways(values, **plugin.Zfp(**mode))
    assert np.array_equal(ours, values)
    assert mask == 1


@pytest.mark.parametrize("dtype", ["i1", "u1", "<i2", ">u2", "<i4", ">i4", "<u8", ">i8"])
@pytest.mark.parametrize("fill", [None, 7])
def test_scale_offset_on_integers(dtype, fill):
    limits, rng = np.iinfo(dtype), np.random.default_rng(1)
    spans = [(0, 0), (7, 7), (9, 9), (0, 100), (limits.min, limits.min + 30), (limits.max - 30, limits.max)]
    spans += [(limits.min, limits.max), *((3, 2**bits) for bits in range(2, limits.bits - 1, 5))]
    for low, high in spans:
        values = rng.integers(low, high, (13, 77), dtype.strip("<>"), endpoint=True).astype(dtype)
        for bits in (0, limits.bits):
            _, ours, _ = assert_both_ways(values, scaleoffset=bits, fillvalue=fill)
            assert np.array_equal(ours, values)


def test_scale_offset_with_fixed_bits():
    values = (smooth((999,), "i4") + 5000).astype("i4")
    _, ours, mask = assert_both_ways(values, scaleoffset=9, compression="gzip")
    assert np.array_equal(ours, values)
    assert mask == 0


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f8", ">f8"])
@pytest.mark.parametrize("fill", [None, -9999.0])
@pytest.mark.parametrize("decimals", [0, 1, 3])
def test_scale_offset_on_floats(dtype, fill, decimals):
    values = np.random.default_rng(2).normal(3, 20, (31, 33)).astype(dtype)
    values[5] = fill or 0
    _, ours, mask = assert_both_ways(values, scaleoffset=decimals, fillvalue=fill)
    assert np.abs(ours - values).max() <= 0.51 * 10.0**-decimals
    assert mask == 0


def test_scale_offset_on_floats_too_far_apart_to_pack():
    values = np.array([1e30, -1e30, 0.125, 3], "f4")
    _, ours, _ = assert_both_ways(values, scaleoffset=2)
    assert np.array_equal(ours, values)


def narrowed(base, precision, offset):
    kind = base.copy()
    kind.set_precision(precision)
    kind.set_offset(offset)
    return kind


def nbit_types():
    """Each type, with the mask of its significant bits."""
    little, big = narrowed(h5t.STD_U32LE, 17, 4), narrowed(h5t.STD_U16BE, 7, 3)
    little_mask, big_mask = (0x1FFFF << 4).to_bytes(4, "little"), (0x7F << 3).to_bytes(2, "big")
    text = h5t.C_S1.copy()
    text.set_size(3)
    inner = h5t.create(h5t.COMPOUND, 6)
    inner.insert(b"a", 0, big)
    inner.insert(b"b", 2, little)
    outer = h5t.create(h5t.COMPOUND, 17)
    outer.insert(b"text", 0, text)
    outer.insert(b"array", 4, h5t.array_create(big, (3,)))
    outer.insert(b"inner", 11, inner)
    return [
        (little, little_mask),
        (big, big_mask),
        (h5t.STD_I64LE, b"\xff" * 8),
        (h5t.array_create(little, (2, 2)), little_mask * 4),
        (h5t.array_create(inner, (2,)), (big_mask + little_mask) * 2),
        (outer, b"\xff\xff\xff\0" + big_mask * 3 + b"\0" + big_mask + little_mask),
    ]


def low_level_dataset(file, kind, items, *filters):
    plist = h5p.create(h5p.DATASET_CREATE)
    plist.set_chunk(items.shape[:1])
    for number, params in filters:
        plist.set_filter(number, h5z.FLAG_OPTIONAL, params)
    dataset = h5d.create(file.id, b"x", kind, h5s.create_simple(items.shape[:1]), plist)
    dataset.write(h5s.ALL, h5s.ALL, items, kind)
    return h5py.Dataset(dataset)


@pytest.mark.parametrize("count", [1, 43, 40001])
@pytest.mark.parametrize("case", range(6))
def test_nbit(case, count):
    kind, significant = nbit_types()[case]
    items = np.random.default_rng(3).integers(0, 256, (count, len(significant)), "u1") & np.frombuffer(
        significant, "u1"
    )
    with memory_file() as file:
        dataset = low_level_dataset(file, kind, items, (h5z.FILTER_NBIT, ()), (h5z.FILTER_DEFLATE, (1,)))
        pipeline = pipeline_of(dataset)
        mask, data = dataset.id.read_direct_chunk((0,))
    assert mask == 0
    assert np.array_equal(pipeline.decode(data, mask)[0], items.ravel())
    assert np.array_equal(pipeline.decode(*pipeline.encode(items.ravel()))[0], items.ravel())


def test_filters_run_in_their_stored_order():
    values = smooth((501,), "i8")
    order = [(h5z.FILTER_FLETCHER32, ()), (h5z.FILTER_SHUFFLE, ()), (h5z.FILTER_DEFLATE, (4,)), (307, (2,))]
    with memory_file() as file:
        dataset = low_level_dataset(file, h5t.STD_I64LE, values, *order)
        assert not pipeline_of(dataset).shuffles
        assert np.array_equal(read_chunk(dataset), values)
        data, mask = pipeline_of(dataset).encode(raw(values + 1))
        dataset.id.write_direct_chunk((0,), bytes(data), mask)
        assert np.array_equal(dataset[()], values + 1)


@pytest.mark.parametrize("size", [1, 2, 1023, 1024, 1025, 300001])
@pytest.mark.parametrize("byte", [0, 255, None])
def test_fletcher32_folds_its_sums_as_libhdf5_does(size, byte):
    data = np.random.default_rng(4).integers(0, 256, size, "u1") if byte is None else np.full(size, byte, "u1")
    with memory_file() as file:
        _, stored = file.create_dataset("x", data=data, chunks=data.shape, fletcher32=True).id.read_direct_chunk((0,))
    assert fletcher32(data) == int.from_bytes(stored[-4:], "little")
