"""`compress` strings and settings, and the pipelines that they give."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from h5lite._errors import UnsupportedError
from h5lite._filters.codec import ChunkSpec
from h5lite._filters.compression import as_compression, choose_pipeline, h5_compression, needs_chunks
from h5lite._filters.pipeline import Pipeline, describe_filters, refit
from h5lite._format.filters import Filter
from tests.filters.support import (
    FROM_THE_EXTRA,
    LOSSLESS,
    LOSSY,
    pipeline_for,
    raw,
    round_trip,
    setting,
    smooth,
    spec_of,
)

DEFAULT = "shuffle -> gzip-5"


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        *((given, "none") for given in (None, False, 0, "NONE")),
        *((given, "gzip-5") for given in (True, 5, np.int64(5), " Gzip ", h5_compression())),
        (1, "gzip-1"),
        ("zstd", "zstd-3"),
        ("bzip2", "bzip2-9"),
        ("zfp-acc-1e-3", "zfp-acc-0.001"),
        ("zfp-rate-8.0", "zfp-rate-8"),
    ],
)
def test_spellings(given, meant):
    assert as_compression(given).compress == meant
    assert as_compression(given) == h5_compression(meant)
    assert needs_chunks(as_compression(given)) == (meant != "none")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("zsdt-3", "Did you mean 'zstd'"),
        ("gizp", "Did you mean 'gzip'"),
        ("zfp", "'zfp-rev' or 'zfp-acc-<tolerance>'"),
        ("blosc2-snappy", "blosc1-snappy"),
        ("brotli", "The choices are none, gzip"),
        ("", "The choices are"),
        *((given, "from 1 to 9") for given in ("gzip-10", "gzip-0", "gzip--1", "gzip-1.5", 10, -1)),
        *((given, "zfp-acc-<tolerance>") for given in ("zfp-acc", "zfp-acc-0", "zfp-acc-nan", "zfp-acc-1e999")),
        ("zfp-prec-0", "from 1 to 64"),
        ("lzf-3", "takes no level"),
    ],
)
def test_a_mistyped_string(given, message):
    with pytest.raises(ValueError, match=message):
        as_compression(given)


@pytest.mark.parametrize(
    ("compress", "options", "error", "message"),
    [
        (1.5, {}, TypeError, "can't be a float"),
        (["gzip"], {}, TypeError, "can't be a list"),
        ("gzip", {"chunk_size": 0}, ValueError, "chunk_size=0"),
        ("gzip", {"chunk_size": True}, TypeError, "chunk_size=True"),
        ("gzip", {"checksum": "yes"}, TypeError, "False or True"),
        ("gzip", {"int_packing": 65}, ValueError, "from 1 to 64"),
        ("gzip", {"float_rounding": 0.01}, TypeError, "whole number"),
        ("gzip", {"blosc2_delta": True}, ValueError, "don't apply to gzip"),
        ("blosc2-zfp-rate-8", {"blosc2_truncate": 8}, ValueError, "don't apply to blosc2-zfp"),
        ("szip-nn", {"int_packing": True}, ValueError, "szip-nn needs whole values"),
        ("zfp-rev", {"float_rounding": 0}, ValueError, "zfp-rev needs whole values"),
        ("bshuf-lz4", {"int_packing": 3}, ValueError, "bshuf-lz4 needs whole values"),
        ("blosc2", {"int_packing": 3, "blosc2_delta": True}, ValueError, "pre-filter needs whole values"),
    ],
)
def test_bad_settings(compress, options, error, message):
    with pytest.raises(error, match=message):
        h5_compression(compress, **options)


def test_a_compression_is_a_frozen_value_that_prints_its_pipeline():
    value = h5_compression("zstd", chunk_size=4096, checksum=True, int_packing=True)
    assert {value, pickle.loads(pickle.dumps(value))} == {value}
    assert value != h5_compression("zstd", chunk_size=4096, checksum=True, int_packing=1)
    assert str(value) == (
        "<Compression: shuffle -> zstd-3 -> fletcher32 for floats, scaleoffset -> zstd-3 -> fletcher32 for integers, "
        "in chunks of up to 4096 bytes>"
    )
    assert {name for name in dir(value) if name[0] != "_"} == {"compress", *h5_compression.__kwdefaults__}
    with pytest.raises(AttributeError, match="can't be changed"):
        value.chunk_size = 1


@pytest.mark.parametrize(
    ("compress", "shape", "dtype", "expected"),
    [
        ("gzip", (100,), "u1", "gzip-5"),
        ("none", (100,), "f8", "none"),
        ("lz4-9", (100,), "i2", "shuffle -> lz4-9"),
        ("bshuf-zstd", (100,), "S5", "bitshuffle-zstd-3"),
        ("blosc1-lz4", (100,), "f4", "blosc1-lz4 (level 5, bitshuffle)"),
        ("blosc1-lz4-12", (100,), "f4", "blosc1-lz4hc (level 9, bitshuffle)"),
        ("blosc2-zstd-1", (100,), "f4", "blosc2-zstd (level 1, bitshuffle)"),
        ("blosc2-zfp-acc-0.005", (100,), "f4", "blosc2-zfp-acc-0.001"),
        ("blosc2-zfp-acc-0.005", (3,), "f8", DEFAULT),
        ("zfp-acc-0.3", (1, 100), "f4", "zfp-acc-0.25"),
        ("zfp-prec-16", (100,), "u4", "zfp-rev"),
        ("zfp-rev", (100,), "i2", DEFAULT),
        ("zfp-rev", (100,), ">f8", DEFAULT),
        ("zfp-rev", (100,), "S8", DEFAULT),
        ("zfp-rev", (1, 1), "f8", DEFAULT),
        ("zfp-rev", (2, 2, 2, 2, 2), "f8", DEFAULT),
        ("zfp-rev", (2, 2, 2, 4097), "f8", DEFAULT),
        ("szip-ec", (100,), "f8", "szip-ec"),
        ("szip-nn", (100,), "S8", DEFAULT),
        ("szip-nn", (3, 5), "i4", DEFAULT),
    ],
)
def test_the_pipeline_for_some_data(compress, shape, dtype, expected):
    assert describe_filters(choose_pipeline(setting(compress), spec_of(shape, dtype)).filters) == expected


@pytest.mark.parametrize("compress", LOSSLESS)
def test_any_bytes_come_back(compress):
    rng = np.random.default_rng(0)
    for shape, dtype in [((1,), "u1"), ((7,), "f8"), ((33, 35), "f4"), ((515,), "i8"), ((9, 8), "V300"), ((99,), "V3")]:
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        for data in (rng.bytes(size), bytes(size), rng.integers(0, 2, size, "u1").tobytes()):
            values = np.frombuffer(data, dtype).reshape(shape)
            pipeline = pickle.loads(pickle.dumps(pipeline_for(values, compress, checksum=len(shape) > 1)))
            assert round_trip(pipeline, values).tobytes() == data


def test_plain_snappy_reads_too():
    imagecodecs = pytest.importorskip("imagecodecs")
    values = smooth((70000,), "u1")
    pipeline = pipeline_for(values, "snappy")
    assert np.array_equal(pipeline.decode(imagecodecs.snappy_encode(values.tobytes()), 0)[0], values)
    data = pipeline.encode(values)[0]
    assert data[:6] == b"\xf0\xa2\x04\x80\x80\x02"  # 70000 and 32768
    first_block = data[10 : 10 + int.from_bytes(data[6:10], "little")]
    assert imagecodecs.snappy_decode(b"\x80\x80\x02" + first_block) == values[:32768].tobytes()


def test_variable_length_data_has_only_optional_filters():
    pipeline = choose_pipeline(h5_compression(checksum=True), ChunkSpec((10,), 16, has_pointers=True))
    assert [step.optional for step in pipeline.filters] == [True] * 3


def test_a_filter_for_numbers_is_skipped_behind_a_shuffle():
    values = smooth((400,)) / 3
    rounding = pipeline_for(values, "none", float_rounding=1)
    pipeline = Pipeline((Filter(2, (8,)), *rounding.filters), rounding.spec)
    assert pipeline.encode(raw(values))[1] == 2


@pytest.mark.parametrize("compress", LOSSLESS + LOSSY)
def test_refitting_to_another_shape_keeps_the_settings(compress):
    before, after = pipeline_for(smooth((40, 64)), compress), pipeline_for(smooth((9, 64)), compress)
    assert refit(before.filters, before.spec, after.spec).filters == after.filters


@pytest.mark.parametrize(
    ("compress", "options", "old", "new", "expected"),
    [
        ("zstd-7", {"checksum": True}, "u1", "i8", "shuffle -> zstd-7 -> fletcher32"),
        ("zstd", {"int_packing": True}, "u1", "i8", "scaleoffset -> zstd-3"),
        ("zstd", {"int_packing": True}, "i4", "f8", "shuffle -> zstd-3"),
        ("zstd", {"float_rounding": 2}, "f4", "f8", "shuffle -> zstd-3"),
        ("none", {"int_packing": 7}, "i2", "i4", DEFAULT),
        ("zfp-rev", {}, "i4", "f8", "zfp-rev"),
        ("zfp-rate-8", {"checksum": True}, "f4", "f8", f"{DEFAULT} -> fletcher32"),
        ("blosc2", {"blosc2_truncate": 5}, "f4", "f8", DEFAULT),
        ("szip-nn", {}, "i2", "S9", DEFAULT),
        ("bshuf-lz4", {}, "S3", "S9", "bitshuffle-lz4"),
    ],
)
def test_refitting_to_another_type_is_exact(compress, options, old, new, expected):
    before, values = pipeline_for(smooth((500,), old), compress, **options), (smooth((300,)) / 3).astype(new)
    after = refit(before.filters, before.spec, spec_of(values.shape, new))
    assert describe_filters(after.filters) == expected
    assert np.array_equal(round_trip(after, values), values)


def test_refitting_drops_an_unknown_filter():
    spec = spec_of((10,), "f8")
    assert describe_filters(refit((Filter(405),), spec, spec).filters) == DEFAULT


@pytest.mark.parametrize("compress", FROM_THE_EXTRA)
def test_without_the_extra_the_error_says_how_to_get_it(compress, monkeypatch):
    values = smooth((40, 64))
    pipeline = pipeline_for(values, compress)
    data, mask = pipeline.encode(raw(values))
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    assert describe_filters(pipeline.filters)
    for call in (lambda: h5_compression(compress), lambda: pipeline.decode(data, mask)):
        with pytest.raises(UnsupportedError, match=r"codec needs .* pip install imagecodecs"):
            call()


def test_libraries_are_imported_only_when_needed():
    script = (
        "import sys; from h5lite._filters.compression import h5_compression; repr(h5_compression());"
        "print(*sorted({'deflate', 'zstandard', 'zfpy', 'imagecodecs'} & set(sys.modules)))"
    )
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", script], text=True, cwd=root).split() == ["deflate"]
