"""LZO and VBZ, which are read but not written."""

import struct

import h5py
import numpy as np
import pytest
import zstandard

from h5lite import FormatError, UnsupportedError, h5_inspect, h5_read, h5_repack
from h5lite._filters.pipeline import Pipeline
from h5lite._format.filters import Filter
from tests.filters.support import decoded, raw, spec_of


def pack(fields, bits):
    return sum(field << index * bits for index, field in enumerate(fields)).to_bytes(
        -(-len(fields) * bits // 8), "little"
    )


def vbz(values, version, width, has_differences, level):
    """A chunk, made one number at a time."""
    body = values.tobytes()
    if width:
        numbers = values.astype("i4")
        if has_differences:
            steps = np.diff(numbers, prepend=np.int32(0))
            numbers = steps << 1 ^ steps >> 31
        bits, lengths = (4, [0, 1, 2, 4]) if (version, width) == (1, 1) else (8, [1, 2, 3, 4])
        keys, digits = [], []
        for number in numbers.view("u4").tolist():
            keys.append(sum(number >= 1 << length * bits for length in lengths[:3]))
            digits += [(number >> place * bits) % (1 << bits) for place in range(lengths[keys[-1]])]
        body = pack(keys, 2) + pack(digits, bits)
    return struct.pack("<I", values.nbytes) + (zstandard.compress(body) if level else body)


@pytest.mark.parametrize("level", [0, 1])
@pytest.mark.parametrize("has_differences", [0, 1])
@pytest.mark.parametrize("width", [0, 1, 2, 4])
@pytest.mark.parametrize("version", [0, 1])
def test_vbz_reads_with_any_settings_and_not_when_cut_short(version, width, has_differences, level):
    rng, params = np.random.default_rng(0), (version, width, has_differences, level)
    values = (rng.integers(-(2**31), 2**31, 203) >> rng.integers(0, 32, 203)).astype(f"<i{width or 2}")
    pipeline = Pipeline((Filter(32020, params),), spec_of(values.shape, values.dtype))
    data = vbz(values, *params)
    assert np.array_equal(decoded(pipeline, data, 0, values.dtype), values)
    for size in (0, 3, 4, 20, len(data) - 1):
        with pytest.raises(FormatError):
            pipeline.decode(data[:size], 0)


def test_a_vbz_dataset_is_recompressed_but_not_written(tmp_path):
    path, values, params = tmp_path / "reads.fast5", np.arange(400, 500, dtype="<i2"), (0, 2, 1, 1)
    with h5py.File(path, "w") as file:
        options = {"compression": 32020, "compression_opts": params, "allow_unknown_filter": True}
        signal = file.create_dataset("signal", (100,), "<i2", chunks=(100,), **options)
        signal.id.write_direct_chunk((0,), vbz(values, *params))
    assert h5_inspect(path, "signal").filters == ["vbz"]
    assert np.array_equal(h5_read(path, "signal"), values)
    with pytest.raises(UnsupportedError, match="reads the vbz codec, but can't write it.*h5_repack"):
        Pipeline((Filter(32020, params),), spec_of((100,), "<i2")).encode(raw(values))
    h5_repack(path, compress="gzip")
    with h5py.File(path) as file:
        assert np.array_equal(file["signal"], values)


@pytest.mark.parametrize("shuffle", [False, True])
def test_lzo_chunks_read_as_pytables_stores_them(file, shuffle):
    pytest.importorskip("imagecodecs")
    compressor = pytest.importorskip("lzallright").LZOCompressor()  # PyTables' wheels have no LZO
    chunks = np.arange(3000, dtype="<i4").reshape(3, 1000) // 7
    lzo = {"compression": 305, "compression_opts": (1, 23, 0), "allow_unknown_filter": True}
    with h5py.File(file, "w") as theirs:
        dataset = theirs.create_dataset("x", chunks.shape, chunks.dtype, chunks=(1, 1000), shuffle=shuffle, **lzo)
        for number, chunk in enumerate(chunks):
            plain = raw(chunk).reshape(-1, 4).T if shuffle else chunk
            dataset.id.write_direct_chunk((number, 0), compressor.compress(plain.tobytes()))
    assert np.array_equal(h5_read(file, "x"), chunks)


def test_lzo_reads_long_runs_and_not_a_chunk_of_another_size():
    pytest.importorskip("imagecodecs")
    # One literal, a match of 33 + 255 × 400 + 1 bytes at distance 1, and the end mark.
    data, size = b"\x12a\x20" + bytes(400) + b"\x01\0\0\x11\0\0", 35 + 255 * 400
    filters = (Filter(305, (1, 23, 0)),)
    assert Pipeline(filters, spec_of((size,), "u1")).decode(data, 0)[0].tobytes() == b"a" * size
    for stored, length in [(data, size - 1), (data, size + 1), (data[:-3], size), (data[:100], size), (b"", size)]:
        with pytest.raises(FormatError):
            Pipeline(filters, spec_of((length,), "u1")).decode(stored, 0)
