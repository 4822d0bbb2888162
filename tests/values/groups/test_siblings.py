"""Small datasets that are read together give what each gives alone."""

import h5py
import numpy as np
import pytest

from h5lite import Access, FormatError, UnsupportedError, h5_open, h5_read, h5_write
from h5lite._values.groups import reader
from tests.support import assert_same

KINDS = {
    "floats": lambda n: np.arange(6).reshape(2, 3) / 7 + n,
    "narrowed": lambda n: np.arange(300, 305) + n,
    "whole floats": lambda n: np.full(3, float(n)),
    "nan": lambda n: np.array([np.nan, n], "f4"),
    "flags": lambda n: np.arange(4) == n % 4,
    "big-endian": lambda n: np.array([n + 0.5, 1], ">f8"),
    "masked": lambda n: np.ma.array([n, 1], mask=[0, 1]),
    "list": lambda n: [n, 1],
    "int": int,
    "float": lambda n: n + 0.1,
    "bool": lambda n: n % 2 == 0,
    "numpy": np.float32,
    "no axes": np.array,
}


def assert_as_each_alone(file):
    whole = h5_read(file)
    with h5_open(file, "r") as handle:
        assert_same(whole, {name: handle.read(name) for name in handle})
    return whole


@pytest.mark.parametrize("compress", ["gzip", "none", "zstd"])
def test_they_come_back_in_order_each_with_its_own_memory(file, compress, monkeypatch):
    values = {f"{name} {n}": make(n) for n in range(5) for name, make in KINDS.items()}
    h5_write(values, file, compress=compress)
    together, read_siblings = [], reader.read_siblings
    monkeypatch.setattr(reader, "read_siblings", lambda *given: together.extend(read_siblings(*given)) or together)
    whole = assert_as_each_alone(file)
    assert list(whole) == list(values) and whole["floats 1"].flags.owndata and whole["floats 1"].flags.writeable
    assert {"floats 4", "narrowed 4", "int 4"} <= {name for some in together for name in some}


def test_what_h5py_wrote_or_changed(file):
    h5_write({f"a{n}": np.array([1, 2**40 + n]) for n in range(10)}, file, as_="float64")
    with h5py.File(file, "r+") as oracle:
        oracle["a3"][0] = 0.5
        for n in range(10):
            oracle[f"big{n}"] = np.array([n, 300], ">i4")
            oracle.create_dataset(f"unwritten{n}", (2,), "i2", fillvalue=7)
    assert assert_as_each_alone(file)["a3"][0] == 0.5


def test_one_dataset_under_two_names_gives_two_arrays(file):
    h5_write({f"a{n}": np.full(3, n + 0.5) for n in range(20)}, file)
    with h5py.File(file, "r+") as oracle:
        oracle["again"] = oracle["a7"]
    whole = assert_as_each_alone(file)
    assert whole["again"].tolist() == [7.5] * 3 and not np.shares_memory(whole["again"], whole["a7"])


def test_a_transactions_changes_show(file):
    h5_write({f"a{n}": np.full(3, 0.1) for n in range(20)}, file)
    with (handle := h5_open(file)).transaction():
        handle["a7"][1] = 0.2
        assert handle.read()["a7"].tolist() == [0.1, 0.2, 0.1]


def test_damage_and_the_limit_are_reported(file):
    h5_write({f"a{n}": np.arange(100) / 7 for n in range(20)}, file)
    with pytest.raises(UnsupportedError, match="max_read_bytes"):
        h5_open(file, access=Access(max_read_bytes=10_000)).read()
    with h5py.File(file) as oracle:
        address = oracle["a7"].id.get_chunk_info(0).byte_offset
    raw = bytearray(file.read_bytes())
    raw[address + 50] ^= 1
    file.write_bytes(raw)
    with pytest.raises(FormatError, match="/a7"):
        h5_read(file)
