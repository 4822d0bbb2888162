"""An object's space is freed once, with its last link."""

import h5py
import numpy as np
import pytest

from h5lite import h5_check, h5_open, h5_write


@pytest.mark.parametrize("is_changed_first", [False, True])
def test_a_group_goes_with_members_that_have_several_links(file, is_changed_first):
    values = np.random.default_rng(0).random(5000)
    h5_write({"inside": values, "shared": -values}, file, "group")
    with h5py.File(file, "r+") as oracle:
        oracle["group/inside too"] = oracle["group/inside"]
        oracle["group/shared too"] = oracle["outside"] = oracle["group/shared"]
    size = file.stat().st_size
    with (handle := h5_open(file)).transaction():
        for name in ("inside", "shared") if is_changed_first else ():
            handle["group"][name].attrs["unit"] = "m"
        del handle["group"]
    h5_write(values[:4000], file, "new")
    assert file.stat().st_size < size + values[:4000].nbytes / 2 and not h5_check(file)
    with h5py.File(file, "r+") as oracle:
        assert np.array_equal(oracle["outside"], -values) and h5py.h5o.get_info(oracle["outside"].id).rc == 1
        del oracle["outside"]
