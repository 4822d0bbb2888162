"""Old releases read what is written for them. H5DUMP_1_8 and H5DUMP_1_10 give the paths of their h5dump."""

import os
import subprocess

import h5py
import numpy as np
import pandas as pd
import pytest

from h5lite import Access, UnsupportedError, h5_check, h5_compression, h5_open, h5_read, h5_typeof
from tests.support import assert_same

V108 = Access(libver=("v108", "v108"), sync="never")
DEFAULT = Access(sync="never")
SMALL_CHUNKS = h5_compression("gzip", chunk_size=1024, checksum=True)
MATRIX = np.arange(24_000).reshape(200, 120) / 8
FRAME = pd.DataFrame(
    {"n": [1, 2], "text": ["a", None], "kind": pd.Categorical(["x", "y"]), "at": pd.to_datetime(["2020", "2021"])},
    index=["first", "second"],
)


def fill(handle):
    handle.write({"scalar": 1.5, "null": None, "flags": np.array([True, False]), "half": np.ones(3, "f2")})
    handle.write({"frame": FRAME, "text": ["é", "b" * 300], "bytes": b"\0\1", "empty": np.zeros((0, 3))})
    handle.write(MATRIX, "chunked", compress=SMALL_CHUNKS)
    handle.write(MATRIX[:2, :2], "labelled", dimnames=[["a", "b"], None], attrs={"large": np.arange(20_000) / 3})
    handle.write({f"member {n}": n for n in range(60)}, "dense", attrs={f"attribute {n}": n for n in range(30)})
    for start in range(0, 200, 40):
        handle.append(MATRIX[start : start + 40], "appended", compress=SMALL_CHUNKS)
        handle.append({"step": start, "note": "x" * start}, "log")
    handle.write([1, 2], "widened")
    handle.append([0.5], "widened")
    handle.append(MATRIX[:3], "chunked")
    handle.link("soft", "frame")
    handle.link("hard", "scalar", kind="hard")
    handle.copy("labelled", "dense/copy")
    handle.move("dense/member 3", "moved")
    handle.delete("dense/member 4")


def h5dump(variable, *arguments):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    return subprocess.run([os.environ[variable], *arguments], capture_output=True, text=True, errors="replace")


def check_readable(variable, file, prefix=""):
    assert h5_check(file) == []
    dump = h5dump(variable, file)
    assert (dump.returncode, dump.stderr) == (0, "")
    assert all(f'"{name}"' in dump.stdout for name in ("member 59", "attribute 29", "x" * 160, "second"))
    for name, rows in ("appended", MATRIX), ("chunked", np.vstack([MATRIX, MATRIX[:3]])):
        h5dump(variable, "-d", f"{prefix}/{name}", "-b", "LE", "-o", file.with_suffix(".bin"), file)
        with h5py.File(file) as oracle:
            dtype = oracle[f"{prefix}/{name}"].dtype
        assert np.array_equal(np.fromfile(file.with_suffix(".bin"), dtype), rows.ravel())


@pytest.fixture(scope="module")
def modern(tmp_path_factory):
    file = tmp_path_factory.mktemp("libver") / "modern.h5"
    fill(h5_open(file, access=DEFAULT))
    return file


def test_1_10_reads_a_default_file_and_1_8_does_not(modern):
    check_readable("H5DUMP_1_10", modern)
    assert h5dump("H5DUMP_1_8", modern).returncode != 0


def test_1_10_reads_a_file_that_was_once_marked(file):
    with h5_open(file, "w", access=Access(page_buffer=1 << 16, sync="never")) as handle:
        fill(handle)
    check_readable("H5DUMP_1_10", file)


def test_1_8_reads_a_new_file(file, modern):
    fill(h5_open(file, access=V108))
    assert_same(h5_read(file), h5_read(modern))
    check_readable("H5DUMP_1_8", file)


@pytest.mark.parametrize("libver", ["earliest", ("v108", "v108")])
def test_1_8_reads_an_old_file_after_edits(file, libver):
    with h5py.File(file, "w", libver=libver) as old:
        old.create_dataset("appended", (0, 120), "f8", maxshape=(None, 120), chunks=(3, 50), compression="gzip")
    fill(h5_open(file, access=V108))
    check_readable("H5DUMP_1_8", file)


@pytest.mark.parametrize("compress", ["keep", "gzip"])
def test_1_8_reads_a_modern_file_once_it_is_repacked(file, modern, compress):
    h5_open(modern, "r", access=V108).repack(file, compress=compress)
    assert_same(h5_read(file), h5_read(modern))
    check_readable("H5DUMP_1_8", file)


def test_1_8_reads_what_is_copied_from_a_modern_file(file, modern):
    h5_open(modern).copy("/", "all", to_file=h5_open(file, access=V108))
    check_readable("H5DUMP_1_8", file, "/all")


def test_1_8_reads_what_is_copied_from_libhdf5s_newest_formats(file, tmp_path):
    with h5py.File(tmp_path / "latest.h5", "w", libver="latest") as latest:
        latest["pairs"] = np.array([(1, [2.5, 3.5])], [("a", "i4"), ("b", "f8", 2)])
        latest["named"] = np.dtype([("a", "i2")])
        latest.create_dataset("typed", data=np.array([(7,)], [("a", "i2")]), dtype=latest["named"])
        latest.create_dataset("growing", data=MATRIX[:9], maxshape=(None, 120), chunks=(2, 50), compression="gzip")
        latest.attrs["flag"] = True
    h5_open(tmp_path / "latest.h5", access=V108).repack(file)
    dump = h5dump("H5DUMP_1_8", file)
    assert (dump.returncode, dump.stderr) == (0, "")
    assert "[ 2.5, 3.5 ]" in dump.stdout


@pytest.mark.parametrize(("high", "variable"), [("v108", "H5DUMP_1_8"), ("v114", "H5DUMP_1_10")])
def test_complex_numbers_are_pairs_before_2_0(file, tmp_path, high, variable):
    value, native = np.array([1.5 + 2.5j]), h5_open(tmp_path / "native.h5")
    native.write(value, "z")
    handle = h5_open(file, access=Access(libver=("earliest", high)))
    handle.write(value, "written", attrs={"z": 1j})
    handle.append(value, "appended")
    handle.append(value, "appended")
    native.copy("z", "copied", to_file=handle)
    assert h5_typeof(native, "z") == "complex"
    for name in "written", "copied":
        assert_same(handle.read(name), value)
    dump = h5dump(variable, file)
    assert (dump.returncode, dump.stderr, dump.stdout.count("H5T_COMPOUND"), dump.stdout.count("2.5")) == (0, "", 4, 4)


def test_what_an_old_release_has_no_form_for_is_refused(file, tmp_path):
    with h5py.File(tmp_path / "virtual.h5", "w") as source:
        source["x"] = [1, 2]
        layout = h5py.VirtualLayout((2,), "i8")
        layout[:] = h5py.VirtualSource(source["x"])
        source.create_virtual_dataset("view", layout)
    with pytest.raises(UnsupportedError, match="/view.*Copy its values"):
        h5_open(tmp_path / "virtual.h5", access=V108).repack(file)
    assert not file.exists()


def test_the_lower_bound_allows_newer_formats_without_requiring_them(tmp_path):
    for low in "earliest", "v114":
        h5_open(tmp_path / low, access=Access(libver=(low, "v114"))).write(MATRIX, "x")
    assert (tmp_path / "earliest").read_bytes() == (tmp_path / "v114").read_bytes()
