"""Listings and reads leave out the bookkeeping that a library left in a group."""

import h5py
import numpy as np
import pytest

import h5lite as h5
from h5lite._values import lookup, recognition


def assert_lists(file, group, names):
    with h5.h5_open(file, "r") as handle:
        assert list(handle[group]) == names
        assert len(handle[group]) == len(names)
        assert [name for name, _ in handle[group].items()] == names
    assert list(h5.h5_read(file, group)) == h5.h5_names(file, group) == names
    assert h5.h5_ls(file, group, recursive=False) == sorted(names)
    assert [name for name in h5.h5_ls(file, group) if "/" not in name] == sorted(names)


@pytest.mark.parametrize("count", [0, 1, 30])
def test_the_store_of_a_matlab_cell_is_hidden_in_any_file(file, count):
    names = [f"number_{number}" for number in range(count)]
    for name in names:
        h5.h5_write(1, file, name)
    h5.h5_write(np.array([1, "a"], object), file, "cell", format="matlab")
    assert_lists(file, "/", [*names, "cell"])


def test_a_users_group_with_the_stores_name_is_shown(file):
    h5.h5_write({"a": 1, "#refs#": {"b": 2}}, file, "/")
    assert_lists(file, "/", ["a", "#refs#"])


@pytest.fixture
def nc(tmp_path):
    with pytest.importorskip("netCDF4").Dataset(tmp_path / "source.nc", "w") as dataset:
        group = dataset.createGroup("g")
        group.createDimension("x", 3)
        group.createVariable("v", "f8", "x")[:] = [1, 2, 3]
    return tmp_path / "source.nc"


def test_a_group_copied_out_of_netcdf_hides_its_bare_dimensions(nc, file):
    h5.h5_copy(nc, "g", "ours", to_file=file)
    with h5py.File(nc) as source, h5py.File(file, "r+") as target:
        source.copy("g", target, "theirs")
    assert_lists(file, "ours", ["v"])
    assert_lists(file, "theirs", ["v"])


def test_so_does_one_that_starts_with_members_that_netcdf_does_not_mark(tmp_path, file):
    with pytest.importorskip("netCDF4").Dataset(source := tmp_path / "source.nc", "w") as dataset:
        group = dataset.createGroup("g")
        group.createGroup("inner")
        group.createVariable("crs", "i4")[...] = 1
        group.createDimension("x", 3)
        group.createVariable("v", "f8", "x")[:] = [1, 2, 3]
    h5.h5_copy(source, "g", "g", to_file=file)
    assert_lists(file, "g", ["inner", "crs", "v"])


def test_reading_a_group_does_not_survey_it_for_each_bare_dimension(file, monkeypatch):
    with pytest.importorskip("netCDF4").Dataset(file, "w") as dataset:
        for number in range(20):
            dataset.createDimension(f"x{number}", 3)
    asked = []
    monkeypatch.setattr(lookup, "is_plain", lambda group: bool(asked.append(group)))
    assert h5.h5_ls(file) == []
    assert not asked


def test_a_bare_dimension_among_plain_arrays_is_not_read_as_zeros(nc, file):
    h5.h5_write({"a": np.arange(3)}, file, "plain")
    h5.h5_copy(nc, "g/x", "plain/x", to_file=file)
    assert list(h5.h5_read(file, "plain")) == h5.h5_ls(file, "plain") == ["a"]


@pytest.mark.parametrize("bound", ["_LARGEST_COPIED", "_MOST_ASKED"])
def test_nor_is_one_in_a_group_too_large_to_survey(nc, file, monkeypatch, bound):
    monkeypatch.setattr(recognition, bound, 0)
    h5.h5_copy(nc, "g", "g", to_file=file)
    assert list(h5.h5_read(file, "g")) == h5.h5_ls(file, "g") == ["v"]
    assert_lists(nc, "g", ["v"])
