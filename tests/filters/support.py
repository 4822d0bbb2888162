"""What the filter tests share: every `compress` string, sample data, and pipelines for arrays and h5py datasets."""

import io

import h5py
import hdf5plugin  # noqa: F401  (registers the plugin filters with libhdf5)
import numpy as np
import pytest

from h5lite._filters.codec import ChunkSpec
from h5lite._filters.codecs.shuffle import unshuffle
from h5lite._filters.compression import choose_pipeline, h5_compression
from h5lite._filters.pipeline import Pipeline
from h5lite._format.filters import Filter

BUILT_IN = ["gzip", "gzip-1", "gzip-9", "zstd", "zstd-12", "bzip2", "bzip2-1", "zfp-rev"]
FROM_THE_EXTRA = [
    *("lz4", "lz4-9", "lzf", "snappy", "szip-nn", "szip-ec", "bshuf-lz4", "bshuf-zstd", "bshuf-zstd-7"),
    *("blosc1", "blosc1-lz4", "blosc1-lz4-4", "blosc1-gzip", "blosc1-zstd", "blosc1-snappy"),
    *("blosc2", "blosc2-lz4", "blosc2-lz4-4", "blosc2-gzip-2", "blosc2-zstd", "blosc2-ndlz"),
]
LOSSLESS = BUILT_IN + FROM_THE_EXTRA
LOSSY = [f"{codec}-{mode}" for codec in ("zfp", "blosc2-zfp") for mode in ("acc-0.001", "prec-24", "rate-20")]


def setting(compress, **options):
    """The Compression, or a skipped test if this installation can't have it."""
    if compress in FROM_THE_EXTRA or compress.startswith("blosc"):
        imagecodecs = pytest.importorskip("imagecodecs")
        if "ndlz" in compress and not hasattr(imagecodecs, "b2nd_encode"):
            pytest.skip("this imagecodecs lacks NDLZ")
    return h5_compression(compress, **options)


def smooth(shape, dtype="f8"):
    """Values from 0 to 100 that every codec can shrink: each is held for a while."""
    wave = 50 + 50 * np.sin(np.arange(np.prod(shape)) // 8 / 40)
    return (np.round(wave * 64) / 64).astype(dtype).reshape(shape)


def raw(values):
    return np.ascontiguousarray(values).reshape(-1).view(np.uint8)


def spec_of(shape, dtype):
    dtype = np.dtype(dtype)
    return ChunkSpec(tuple(shape), dtype.itemsize, dtype if dtype.kind in "iuf" else None)


def pipeline_for(values, compress="gzip", *, exact=False, **options):
    return choose_pipeline(setting(compress, **options), spec_of(values.shape, values.dtype), values, exact=exact)


def decoded(pipeline, data, mask, dtype):
    chunk, shuffled = pipeline.decode(bytes(data), mask)
    chunk = unshuffle(chunk, pipeline.spec.itemsize) if shuffled else chunk
    return chunk.view(dtype).reshape(pipeline.spec.shape)


def round_trip(pipeline, values):
    return decoded(pipeline, *pipeline.encode(raw(values)), values.dtype)


def memory_file():
    return h5py.File(io.BytesIO(), "w", rdcc_nbytes=0)


def pipeline_of(dataset):
    plist = dataset.id.get_create_plist()
    stored = [plist.get_filter(index) for index in range(plist.get_nfilters())]
    filters = tuple(Filter(number, params, bool(flags & 1), name.decode()) for number, flags, params, name in stored)
    return Pipeline(filters, spec_of(dataset.chunks, dataset.dtype))


def read_chunk(dataset):
    """An h5py dataset's first chunk, through our decoders."""
    mask, data = dataset.id.read_direct_chunk((0,) * dataset.ndim)
    return decoded(pipeline_of(dataset), data, mask, dataset.dtype)


def through_our_encoder(file, values, **options):
    """What libhdf5 reads from a chunk that we coded under its parameters, and that chunk's mask."""
    name = f"ours{len(file)}"
    dataset = file.create_dataset(name, values.shape, values.dtype, chunks=values.shape, **options)
    data, mask = pipeline_of(dataset).encode(raw(values))
    dataset.id.write_direct_chunk((0,) * values.ndim, bytes(data), mask)
    del dataset  # while it is open, libhdf5 remembers the chunk without its mask
    return file[name][()], mask
