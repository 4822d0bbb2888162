"""Virtual datasets, against libhdf5."""

import h5py
import numpy as np
import pytest

from h5lite import Access, NotFoundError, UnsupportedError, h5_check, h5_open, h5_read

KEYS = [np.s_[...], np.s_[1], np.s_[::2, 1:], np.s_[[3, 0], ::-1]]


def assert_reads_as_in_h5py(file):
    with h5py.File(file, "r") as oracle:
        expected = oracle["v"][()]
    for key in KEYS:
        assert np.array_equal(h5_open(file, "r")["v"][key], expected[key])


@pytest.fixture
def sources(file):
    for number in range(3):
        with h5py.File(file.with_name(f"part{number}.h5"), "w") as part:
            part.create_dataset("x", data=np.arange(12).reshape(2, 6) * 100 + number, maxshape=(None, 6))
    return [h5py.VirtualSource(f"part{number}.h5", "x", (2, 6)) for number in range(3)]


@pytest.mark.parametrize("libver", ["v110", "latest"])
@pytest.mark.parametrize("dtype", ["i8", "i1", ">f4"])
def test_strided_reshaped_and_converted_sources(file, sources, libver, dtype):
    layout = h5py.VirtualLayout((6, 6), dtype)
    layout[0:4:2] = sources[0]
    layout[1, ::2] = sources[1][1, 3:]
    layout[3:6, 1:5] = sources[1]
    layout[5, 5] = h5py.VirtualSource(".", "own", (1,))
    with h5py.File(file, "w", libver=libver) as oracle:
        oracle["own"] = [42]
        oracle.create_virtual_dataset("v", layout, fillvalue=-1)
    assert_reads_as_in_h5py(file)


def create_unlimited(file, mappings):
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    for name, target, source in mappings:
        spaces = [h5py.h5s.create_simple((2, 6), (h5py.h5s.UNLIMITED, 6)) for _ in range(2)]
        spaces[0].select_hyperslab(*target)
        spaces[1].select_hyperslab(*source)
        properties.set_virtual(spaces[0], name, b"x", spaces[1])
    with h5py.File(file, "w", libver="v110") as oracle:
        space = h5py.h5s.create_simple((2, 6), (h5py.h5s.UNLIMITED, 6))
        h5py.h5d.create(oracle.id, b"v", h5py.h5t.STD_I64LE, space, properties)


def test_an_unlimited_axis_follows_its_sources(file, sources):
    rows = (h5py.h5s.UNLIMITED, 1)
    create_unlimited(
        file, [(b"part%d.h5" % n, ((n, 0), rows, (3, 1), (1, 6)), ((0, 0), rows, (1, 1), (1, 6))) for n in range(2)]
    )
    with h5py.File(file.with_name("part1.h5"), "r+") as part:
        part["x"].resize((4, 6))
    assert_reads_as_in_h5py(file)


def test_numbered_sources(file, sources):
    create_unlimited(
        file, [(b"part%b.h5", ((0, 0), (h5py.h5s.UNLIMITED, 1), (3, 1), (2, 6)), ((0, 0), (1, 1), (1, 1), (2, 6)))]
    )
    assert_reads_as_in_h5py(file)


def test_a_missing_source_is_reported_and_only_where_it_is_needed(file, sources):
    layout = h5py.VirtualLayout((4, 6), "i8")
    layout[:2], layout[2:] = sources[:2]
    with h5py.File(file, "w") as oracle:
        oracle.create_virtual_dataset("v", layout, fillvalue=-1)
    file.with_name("part1.h5").unlink()
    assert h5_read(file, "v", start=(0, 1)) == 100
    with pytest.raises(NotFoundError, match=r"part1\.h5:x is missing"):
        h5_read(file, "v")
    assert [(problem.path, "part1.h5" in problem.message) for problem in h5_check(file)] == [("/v", True)]
    assert (h5_read(file, "v", as_="stored")[2:] == -1).all()
    with pytest.raises(UnsupportedError, match="external='never'"):
        h5_open(file, access=Access(external="never")).read("v")


def test_a_virtual_dataset_of_itself_ends_in_an_error(file):
    layout = h5py.VirtualLayout((2,), "i8")
    layout[:] = h5py.VirtualSource(".", "v", (2,))
    with h5py.File(file, "w") as oracle:
        oracle.create_virtual_dataset("v", layout)
    with pytest.raises(UnsupportedError, match="loop"):
        h5_read(file, "v")


def test_a_missing_source_does_not_shorten_an_unlimited_axis_in_silence(file):
    layout = h5py.VirtualLayout((4,), "i8", maxshape=(None,))
    layout[: h5py.h5s.UNLIMITED] = h5py.VirtualSource("gone.h5", "x", (4,), maxshape=(None,))[: h5py.h5s.UNLIMITED]
    with h5py.File(file, "w") as oracle:
        oracle.create_virtual_dataset("v", layout)
    with pytest.raises(NotFoundError, match=r"gone\.h5"):
        h5_read(file, "v")
    assert h5_read(file, "v", as_="stored").shape == (0,)
