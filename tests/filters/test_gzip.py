"""The short cuts in gzip: any inflater reads them, and they cost little against zlib."""

import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import deflate
import numpy as np
import pytest
from isal import isal_zlib

from h5lite._errors import FormatError
from h5lite._filters.codecs.shuffle import shuffle
from h5lite._filters.deflate import stream
from h5lite._filters.pipeline import Pipeline
from h5lite._format.filters import Filter
from tests.filters.kinds import BENCHMARKED, KINDS
from tests.filters.support import pipeline_for, raw, round_trip, spec_of


@cache
def size_against_zlib(make):
    values = make(np.random.default_rng(0))
    planes = shuffle(raw(values), values.itemsize).tobytes()
    pipeline = pipeline_for(values)
    data, mask = pipeline.encode(raw(values))
    assert (zlib.decompress(data), mask) == (planes, 0)
    assert round_trip(pipeline, values).tobytes() == values.tobytes()
    return len(data) / len(zlib.compress(planes, 5))


@pytest.mark.parametrize("kind", BENCHMARKED)
def test_the_benchmarked_arrays_are_within_three_percent_of_zlib(kind):
    assert size_against_zlib(BENCHMARKED[kind]) <= 1.03


@pytest.mark.parametrize("kind", KINDS)
def test_no_kind_of_data_is_a_tenth_larger_than_from_zlib(kind):
    assert size_against_zlib(KINDS[kind]) <= 1.1


def test_all_kinds_are_on_average_within_two_percent_of_zlib():
    assert np.mean([size_against_zlib(make) for make in KINDS.values()]) <= 1.02


@pytest.mark.parametrize(
    ("make", "compress", "share"),
    [
        *((make, "gzip", 0) for make in BENCHMARKED.values()),
        (KINDS["tiled"], "gzip", 1),
        (KINDS["text"], "gzip", 1),
        (KINDS["noise"], "gzip-6", 2 / 8),
    ],
)
def test_the_slow_search_gets_only_long_repeats_text_and_high_levels(make, compress, share, monkeypatch):
    searched, search = [], deflate.deflate_compress
    monkeypatch.setattr(deflate, "deflate_compress", lambda data, level: searched.append(data) or search(data, level))
    values = make(np.random.default_rng(0))
    pipeline_for(values, compress).encode(raw(values))
    assert sum(map(len, searched)) == share * values.nbytes


@pytest.mark.parametrize("seed", range(60))
def test_zlib_inflates_any_mix_of_planes_at_any_level(seed):
    rng = np.random.default_rng(seed)
    planes = int(rng.choice([1, 2, 3, 8, 13, 300]))
    length = int(rng.integers(30_000, 150_000)) // planes
    spans = np.where(np.arange(planes) < rng.integers(planes + 1), 256, rng.choice([1, 2, 12, 60, 256], planes))
    data = rng.integers(0, spans[:, None], (planes, length)).astype("u1").ravel()[seed % 7 == 0 :]
    assert zlib.decompress(stream.compress(data, planes, seed % 10)) == data.tobytes()


def test_planes_that_are_runs_share_a_code_and_lose_nothing_that_the_probes_miss():
    planes = np.random.default_rng(0).integers(0, 9, (40, 9000), "u1")
    planes[::2] = planes[-1] = 7
    planes[::2, 0] = 200
    assert len(stream._quick_pieces(planes.ravel(), 8, 9000, -15)) == 20
    assert zlib.decompress(stream.compress(planes.ravel(), 40, 5)) == planes.tobytes()


def test_equal_chunks_give_equal_bytes_wherever_the_deflater_lies_in_memory():
    data = np.random.default_rng(0).poisson(5, 40_000).astype("u1")
    kept, results = [], set()
    for _ in range(200):
        kept.append(isal_zlib.compressobj())
        results.add(bytes(stream.compress(data, 1, 5)))
    assert len(results) == 1


@pytest.mark.parametrize("shuffled", [False, True])
def test_an_edge_chunk_may_stop_after_its_last_element(shuffled):
    values = np.arange(1, 51, dtype="<i2")
    filters = (Filter(2, (2,)), Filter(1, (5,))) if shuffled else (Filter(1, (5,)),)
    pipeline = Pipeline(filters, spec_of((100,), "<i2"))
    data = zlib.compress(shuffle(raw(values), 2) if shuffled else values)
    chunk, still_shuffled = pipeline.decode(data, 0, in_use=100)
    assert (chunk.view("<i2").tolist(), still_shuffled) == ([*values, *[0] * 50], False)
    for stored, mask, in_use in [(data, 0, None), (data, 0, 102), (data[:-3], 0, 2), (data, pipeline.skip_all, 2)]:
        with pytest.raises(FormatError):
            pipeline.decode(stored, mask, in_use)


@pytest.mark.parametrize("compress", ["gzip", "zstd"])
def test_equal_chunks_give_equal_bytes_on_any_thread_and_from_planes(compress):
    values = KINDS["rounded"](np.random.default_rng(0))
    pipeline = pipeline_for(values, compress)
    planes = shuffle(raw(values), 8)
    planes.flags.writeable = False
    with ThreadPoolExecutor(4) as pool:
        results = set(pool.map(lambda _: bytes(pipeline.encode(planes, shuffled=True)[0]), range(8)))
    assert results == {bytes(pipeline.encode(raw(values))[0])}


@pytest.mark.parametrize("kind", ["rounded", "counts"])
def test_a_stream_keeps_within_the_narrow_window_that_it_states(kind):
    values = BENCHMARKED[kind](np.random.default_rng(0))
    data, inflater, parts = bytes(pipeline_for(values).encode(raw(values))[0]), zlib.decompressobj(9), []
    assert data[:2] == stream.NARROW_HEADER
    for start in range(0, len(data), 64):  # fed so little at a time, zlib has only its window to look back in
        parts.append(inflater.decompress(data[start : start + 64]))
    assert inflater.eof and b"".join(parts) == shuffle(raw(values), values.itemsize).tobytes()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data[:-1],
        lambda data: data[:-4],
        lambda data: data[: len(data) // 2],
        lambda data: data[:-1] + bytes([data[-1] ^ 1]),
        lambda data: data[:9] + bytes([data[9] ^ 1]) + data[10:],
        lambda data: bytes(stream.compress(np.frombuffer(zlib.decompress(data) + b"\5", "u1"), 1, 5)),
    ],
)
def test_a_narrow_stream_that_is_cut_changed_or_too_long_is_refused(spoil):
    values = KINDS["counts"](np.random.default_rng(0))
    pipeline = pipeline_for(values)
    data = spoil(bytes(pipeline.encode(raw(values))[0]))
    assert data[:2] == stream.NARROW_HEADER
    with pytest.raises(FormatError):
        pipeline.decode(data, 0)
