"""Like objects share their encoded hints and attributes. Those that only compare equal must not."""

import io

import numpy as np
import pandas as pd
import pytest

from h5lite import Access, h5_attrs, h5_compression, h5_open, h5_read, h5_write
from h5lite._objects.hierarchy import create
from h5lite._values.groups import writer

EQUALS = (1, 1.0, True)


def test_equal_names_and_categories_keep_their_classes(file):
    for one in EQUALS:
        h5_write(pd.Series([5], name=one), file, "series")
        h5_write(pd.Categorical([one]), file, "series", "codes")
        assert type(h5_read(file, "series").name) is type(one)
        assert type(h5_read(file, "series", "codes").categories.tolist()[0]) is type(one)


def test_equal_attributes_and_keys_keep_their_classes(file):
    for one in EQUALS:
        h5_write([5], file, "list", attrs={one: one})
        ((key, value),) = h5_attrs(file, "list").items()
        assert type(key) is type(value) is type(one)


def many_arrays():
    random, signalling = np.random.default_rng(0), np.array([0x7FF00000000007A2] * 6, "u8").view("f8")
    makers = [
        lambda: random.normal(size=6),
        lambda: random.normal(size=6).round(),
        lambda: random.normal(size=(3, 2)).astype(">f4").T,
        lambda: random.integers(-3, 10 ** random.integers(1, 12), 6),
        lambda: random.integers(0, 9, 12, "u1")[::2],
        lambda: np.array(random.integers(500)),
        lambda: np.full(6, np.nan),
        lambda: np.zeros(0),
        lambda: signalling,
    ]
    return {f"a{number}": makers[number % len(makers)]() for number in range(180)}


@pytest.mark.parametrize("libver", [None, "v108"])
@pytest.mark.parametrize("as_", ["auto", "keep"])
@pytest.mark.parametrize(
    "compress", ["gzip", "none", "zfp-acc-0.1", h5_compression("lzf", checksum=True, chunk_size=16)], ids=str
)
def test_many_like_arrays_are_written_as_each_alone_would_be(monkeypatch, compress, as_, libver):
    def written():
        file, access = io.BytesIO(), Access(libver=(libver, libver)) if libver else Access()
        h5_open(file, "w", access=access).write(many_arrays(), "g", compress=compress, as_=as_)
        return file.getvalue()

    together = written()
    monkeypatch.setattr(create, "_MANY_MEMBERS", 10**9)
    monkeypatch.setattr(writer, "_MANY_MEMBERS", 10**9)
    assert together == written()
