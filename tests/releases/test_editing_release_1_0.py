"""What release 1.0.0 wrote takes the edits that it didn't have: its raw last chunks, its heaps and its free list."""

import shutil

import h5py
import numpy as np
import pandas as pd
import pytest

import h5lite
from tests.releases.test_release_1_0 import ATTRIBUTES, FILE, RAMP, ROWS, VALUES
from tests.support import assert_same, read_with_h5py


@pytest.fixture(params=["edited", "edited and repacked"])
def finish(request, file):
    """Gives the edited file, sound and readable by libhdf5."""
    pytest.importorskip("hdf5plugin")
    shutil.copy(FILE, file)

    def finish():
        if "repacked" in request.param:
            h5lite.h5_repack(file)
        assert h5lite.h5_check(file) == []
        return read_with_h5py(file)

    return finish


def test_a_raw_last_chunk_is_compressed_by_an_assignment(file, finish):
    with h5py.File(file) as oracle:
        assert oracle["log"].id.get_chunk_info(0).filter_mask
    h5lite.h5_open(file)["log"][0, "n"] = -5
    assert finish()["log"].tolist() == [(-5, b"a"), (2**40, b"")]
    assert_same(h5lite.h5_read(file, "latest"), pd.concat(ROWS, ignore_index=True).assign(n=[-5, 2**40]))
    with h5py.File(file) as oracle:
        assert not oracle["log"].id.get_chunk_info(0).filter_mask


def test_each_codec_takes_an_assignment_and_an_append(file, finish):
    for dataset in h5lite.h5_open(file)["codecs"].values():
        dataset[3] = -1.5
        dataset.append([9.25])
    want = np.r_[RAMP[:3], -1.5, RAMP[4:], 9.25]
    assert_same([value for name, value in finish().items() if str(name).startswith("codecs/")], [want] * 6)


def test_its_heaps_take_and_lose_entries(file, finish):
    values = h5lite.h5_open(file)["values"]
    values["added"], values.attrs["added"] = 1, 2
    del values["scalars"], values.attrs["dense 0"]
    finish()
    assert_same(h5lite.h5_read(file, "values"), {key: VALUES[key] for key in list(VALUES)[1:]} | {"added": 1})
    kept = {key: value for key, value in ATTRIBUTES.items() if key != "dense 0"}
    assert_same(h5lite.h5_attrs(file, "values"), kept | {"added": 2})


def test_a_frame_of_every_type_and_a_range_in_a_hint_take_rows(file, finish):
    for name in ("frame", "labels", "time index"):
        h5lite.h5_append(VALUES[name], file, f"values/{name}")
    finish()
    for name in ("frame", "labels", "time index"):
        assert_same(
            h5lite.h5_read(file, f"values/{name}", start=len(VALUES[name]), count=2).T.values.tolist(),
            VALUES[name].T.values.tolist(),
        )
        assert h5lite.h5_read(file, f"values/{name}").index.tolist() == VALUES[name].index.tolist() * 2
