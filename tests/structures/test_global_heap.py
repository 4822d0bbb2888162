"""Variable-length data in many collections, which are read several at a time where their objects are in order."""

import h5py
import numpy as np
import pytest

from h5lite import FormatError, h5_read, h5_write


def texts(longest):
    random = np.random.default_rng(0)
    return [f"{number:x}".ljust(size, "z") for number, size in enumerate(random.integers(1, longest, 120_000))]


@pytest.mark.parametrize("longest", [8, 30])
def test_texts_come_back_after_h5py_has_changed_one_collection(tmp_path, longest):
    path, want = tmp_path / "a.h5", texts(longest)
    h5_write(want, path, "x", as_="utf8")
    with h5py.File(path, "r+") as file:
        file["x"][60_000] = want[60_000] = "another text"
    assert list(h5_read(path, "x")) == want


@pytest.mark.parametrize("longest", [8, 30])
def test_texts_that_h5py_wrote_come_back(tmp_path, longest):
    path, want = tmp_path / "a.h5", texts(longest)
    with h5py.File(path, "w") as file:
        file["x"] = want
    assert list(h5_read(path, "x")) == want


@pytest.mark.parametrize("longest", [8, 30])
def test_damage_is_reported_at_its_own_collection(tmp_path, longest):
    path = tmp_path / "a.h5"
    h5_write(texts(longest), path, "x", as_="utf8")
    data = bytearray(path.read_bytes())
    second = data.index(b"GCOL", data.index(b"GCOL") + 1)
    data[second + 32] ^= 1
    path.write_bytes(data)
    with pytest.raises(FormatError, match=f"address {second}: .*checksum"):
        h5_read(path, "x")
