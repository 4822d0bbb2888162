"""pynwb writes the file, and judges what we do to it."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

import h5lite as h5
from tests.conventions.support import assert_refused

pynwb = pytest.importorskip("pynwb")


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    file = tmp_path_factory.mktemp("nwb") / "session.nwb"
    session = pynwb.NWBFile("trial", "id", dt.datetime(2020, 1, 1, tzinfo=dt.UTC), notes="optional")
    clock = pynwb.TimeSeries(name="a", data=[1.5, 2.5], unit="m", timestamps=[0.5, 1.5])
    session.add_acquisition(clock)
    session.add_acquisition(pynwb.TimeSeries(name="b", data=[3.5, 4.5], unit="m", timestamps=clock))
    session.add_unit(spike_times=[1.5, 2.5], obs_intervals=[[0.0, 1.0]])
    with pynwb.NWBHDF5IO(file, "w") as io:
        io.write(session)
    return file


@pytest.fixture
def nwb(written, tmp_path):
    file = tmp_path / "copy.nwb"
    file.write_bytes(written.read_bytes())
    return file


def test_edits_leave_it_valid(nwb):
    h5.h5_write(2.0, nwb, "acquisition/a/data", "conversion")
    h5.h5_write(np.array([1.0, 2.0]), nwb, "acquisition/a/data")
    h5.h5_write(np.array([3.0, 4.0]), nwb, "acquisition/a/timestamps")
    h5.h5_write(np.array([8.0, 9.0]), nwb, "units/spike_times")
    h5.h5_write("größe", nwb, "session_description")
    h5.h5_write([True], nwb, "units/good")
    h5.h5_delete(nwb, "units/obs_intervals")
    h5.h5_delete(nwb, "general/notes")
    assert pynwb.validate(path=nwb) == []
    with pynwb.NWBHDF5IO(nwb) as io:
        session = io.read()
        series = session.acquisition["a"]
        assert (series.conversion, series.unit, series.data.dtype) == (2.0, "m", float)
        assert (session.session_description, session.acquisition["b"].timestamps[0]) == ("größe", 3.0)
        assert session.units.colnames == ("spike_times", "good")
        assert (session.units["spike_times"][0].tolist(), session.units["good"].data.dtype) == ([8.0, 9.0], bool)


def test_what_would_make_it_invalid_is_refused(nwb):
    for edit in (
        lambda: h5.h5_write(2, nwb, "acquisition/a/data", "conversion"),
        lambda: h5.h5_write(["a", "b"], nwb, "acquisition/a/timestamps"),
        lambda: h5.h5_write(np.eye(2), nwb, "acquisition/a/timestamps"),
        lambda: h5.h5_write(["a", "b"], nwb, "identifier"),
        lambda: h5.h5_write([1.5], nwb, "units/spike_times"),
        lambda: h5.h5_write([1, 2], nwb, "units/long"),
        lambda: h5.h5_append(0.5, nwb, "units/id"),
        lambda: h5.h5_resize(nwb, "units/id", 0),
        lambda: h5.h5_write("soon", nwb, "session_start_time"),
        lambda: h5.h5_write(pd.Categorical(["good"]), nwb, "units/kind"),
        lambda: h5.h5_delete(nwb, "acquisition/a"),
        lambda: h5.h5_delete(nwb, "acquisition/b/data"),
        lambda: h5.h5_delete(nwb, "acquisition/b/data", "unit"),
        lambda: h5.h5_delete(nwb, "units", "neurodata_type"),
        lambda: h5.h5_delete(nwb, "specifications/core"),
        lambda: h5.h5_move(nwb, "acquisition/a", "acquisition/c"),
    ):
        assert_refused(nwb, edit)
    h5.h5_delete(nwb, "acquisition/b")
    h5.h5_delete(nwb, "acquisition/a")


def test_merging_back_what_was_read_changes_nothing(nwb, written):
    h5.h5_write(h5.h5_read(nwb), nwb, if_exists="merge")
    assert nwb.read_bytes() == written.read_bytes()


def test_copies_and_renamed_columns_are_read_by_pynwb(nwb):
    h5.h5_copy(nwb, "acquisition/a", "acquisition/c")
    h5.h5_write([[1, 2]], nwb, "units/extra")
    h5.h5_copy(nwb, "units/extra", "units/again")
    h5.h5_move(nwb, "units/obs_intervals", "units/seen")
    with pynwb.NWBHDF5IO(nwb) as io:
        session = io.read()
        assert session.acquisition["c"].object_id != session.acquisition["a"].object_id
        assert session.units.colnames == ("spike_times", "seen", "extra", "again")
        assert (session.units["seen"][0].tolist(), session.units["again"][0].tolist()) == ([[0, 1]], [1, 2])
