"""Whole files: for every `compress` string, libhdf5 reads and overwrites what we wrote, and we read what it wrote."""

import sys

import h5py
import numpy as np
import pandas as pd
import pytest

from h5lite import ConversionError, UnsupportedError, h5_compression, h5_dimnames, h5_inspect, h5_ls, h5_read, h5_write
from h5lite._filters.pipeline import describe_filters
from tests.filters.support import LOSSLESS, LOSSY, pipeline_of, setting, smooth
from tests.filters.test_libhdf5 import BUILT_IN, FROM_THE_EXTRA

SETTINGS = [(name, {}) for name in ["none", *LOSSLESS]] + [
    ("none", {"checksum": True}),
    ("none", {"int_packing": True}),
    ("gzip", {"checksum": True, "int_packing": 12}),
    ("blosc1-zstd", {"int_packing": True}),
    ("lzf", {"int_packing": True, "checksum": True}),
    ("blosc2-zstd", {"blosc2_delta": True}),
]
each_setting = pytest.mark.parametrize(("name", "options"), SETTINGS, ids=str)

ARRAYS = {
    "vector": smooth((5003,)),
    "matrix": smooth((70, 61), "f4"),
    "cube": smooth((9, 20, 23), "i4"),
    "five": smooth((3, 4, 5, 6, 7), "i2"),
    "bytes": smooth((150, 140), "u1"),
    "one": np.array([1.5]),
}
WORDS = np.array(["alpha", "βeta", "gamma"])[np.arange(3000) // 7 % 3]
OTHERS = {
    "frame": pd.DataFrame({"x": smooth((3000,)), "n": smooth((3000,), "i8"), "word": WORDS}),
    "fixed": WORDS,
    "gaps": pd.Series(WORDS).mask(np.arange(3000) % 5 == 0),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "test.h5"


def filters_of(path, name):
    with h5py.File(path) as file:
        return describe_filters(pipeline_of(file[name]).filters)


@each_setting
def test_arrays_of_any_rank(path, name, options):
    h5_write(ARRAYS, path, as_="keep", compress=setting(name, chunk_size=16384, **options))
    for key, values in h5_read(path, as_="stored").items():
        assert np.array_equal(values, ARRAYS[key])
    if name == "snappy" or (name.startswith("szip") and "szip" not in h5py.filters.encode):  # h5py has no such filter
        return
    with h5py.File(path, "r+") as file:
        for key, values in ARRAYS.items():
            assert np.array_equal(file[key], values)
            file[key][...] = values[::-1] + 1
    for key, values in h5_read(path, as_="stored").items():
        assert np.array_equal(values, ARRAYS[key][::-1] + 1)


@each_setting
def test_frames_and_text(path, name, options):
    h5_write(OTHERS, path, compress=setting(name, chunk_size=16384, **options))
    back = h5_read(path)
    pd.testing.assert_frame_equal(back["frame"], OTHERS["frame"])
    pd.testing.assert_series_equal(back["gaps"], OTHERS["gaps"])
    assert np.array_equal(back["fixed"], WORDS)
    if name == "snappy" or (name.startswith("szip") and "szip" not in h5py.filters.encode):  # h5py has no such filter
        return
    with h5py.File(path, "r+") as file:
        assert np.array_equal(file["frame"]["x"], OTHERS["frame"]["x"])
        assert file["fixed"].asstr()[()].tolist() == WORDS.tolist()
        assert file["gaps"].asstr()[1:5].tolist() == WORDS[1:5].tolist()
        file["frame"]["x"] = file["frame"]["x"] + 1
        file["fixed"][1] = b"new"
        file["gaps"][1] = "changed"
    back = h5_read(path)
    pd.testing.assert_frame_equal(back["frame"], OTHERS["frame"].assign(x=OTHERS["frame"]["x"] + 1))
    assert back["fixed"].tolist() == [WORDS[0], "new", *WORDS[2:]]
    assert back["gaps"][1] == "changed"


@pytest.mark.parametrize(
    ("name", "options"),
    [*((name, {}) for name in LOSSY), ("gzip", {"float_rounding": 3}), ("blosc2", {"blosc2_truncate": 18})],
    ids=str,
)
def test_lossy_settings(path, name, options):
    rng = np.random.default_rng(0)
    fields = {key: ARRAYS[key] + rng.random(ARRAYS[key].shape, "f4") for key in ("vector", "matrix", "cube", "five")}
    h5_write(fields, path, compress=setting(name, chunk_size=16384, **options))
    back = h5_read(path)
    assert not np.array_equal(back["matrix"], fields["matrix"])
    with h5py.File(path, "r+") as file:
        for key, values in fields.items():
            assert np.abs(back[key] - values).max() <= (0.001 if "acc" in name or options else 0.01)
            assert np.array_equal(file[key], back[key])
            file[key][...] = values + 2
    back = h5_read(path)
    with h5py.File(path) as file:
        for key, values in fields.items():
            assert np.array_equal(file[key], back[key])
            assert np.abs(back[key] - values - 2).max() <= 0.01


@pytest.mark.parametrize("name", BUILT_IN | FROM_THE_EXTRA)
def test_hdf5plugins_own_datasets(path, name):
    if name in FROM_THE_EXTRA:
        pytest.importorskip("imagecodecs")
    with h5py.File(path, "w") as file:
        for key, values in ARRAYS.items():
            chunks = tuple(size * 2 // 3 + 1 for size in values.shape)
            file.create_dataset(key, data=values, chunks=chunks, **(BUILT_IN | FROM_THE_EXTRA)[name])
    back = h5_read(path, as_="stored")
    for key, values in ARRAYS.items():
        assert np.array_equal(back[key], values)


@pytest.mark.parametrize("compress", ["zfp-rate-2", h5_compression(float_rounding=0)], ids=["zfp", "rounding"])
def test_lossy_settings_spare_labels_attributes_and_nan(path, compress):
    labels = np.random.default_rng(0).random(200)
    gaps = np.where(labels < 0.1, np.nan, labels)
    h5_write(labels * 50, path, "x", compress=compress, dimnames=[labels], attrs={"scale": labels})
    h5_write(gaps, path, "gaps", compress=compress)
    assert not np.array_equal(h5_read(path, "x"), labels * 50)
    assert np.array_equal(h5_dimnames(path, "x")[0], labels)
    assert np.array_equal(h5_read(path, "x", "scale"), labels)
    assert np.array_equal(h5_read(path, "gaps"), gaps, equal_nan=True)
    assert filters_of(path, "gaps") == "shuffle -> gzip-5"


def test_too_few_packing_bits_leave_the_old_value(path):
    h5_write([1, 2], path, "x")
    with pytest.raises(ConversionError, match="/x: int_packing=4"):
        h5_write(np.arange(1000), path, "x", compress=h5_compression(int_packing=4))
    assert list(h5_read(path, "x")) == [1, 2]


def test_without_the_extra_nothing_is_written_and_listing_works(path, monkeypatch):
    h5_write(ARRAYS["vector"], path, "x", compress=setting("lzf"))
    before = path.read_bytes()
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    with pytest.raises(UnsupportedError, match=r"/y: the lzf codec .*pip install imagecodecs"):
        h5_write(ARRAYS["vector"], path, "y", compress="lzf")
    with pytest.raises(UnsupportedError, match=r"/x: the lzf codec .*pip install imagecodecs"):
        h5_read(path, "x")
    assert (h5_ls(path), path.read_bytes()) == (["x"], before)


def test_an_unknown_filter_is_named(path):
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("x", (4,), "u1", compression=405, allow_unknown_filter=True)
        dataset.id.write_direct_chunk((0,), b"abc")
    assert h5_ls(path) == ["x"]
    assert "filter 405" in str(h5_inspect(path, "x"))
    with pytest.raises(UnsupportedError, match="/x: .*filter 405"):
        h5_read(path, "x")
