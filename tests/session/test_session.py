"""What each mode does to each kind of target, and what is left after a failure."""

import io
import os
import stat
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pytest

from h5lite import (
    ConversionError,
    ExistsError,
    FormatError,
    NotFoundError,
    UnsupportedError,
    h5_create_file,
    h5_delete,
    h5_ls,
    h5_move,
    h5_open,
    h5_read,
    h5_repack,
    h5_write,
)
from tests.storage.support import IS_WINDOWS, in_child, lock_on
from tests.support import link_or_skip, read_with_h5py

TEXT = b"name,age\n" * 100
NOBODY = 65534


def image():
    buffer = io.BytesIO()
    h5_write(1, buffer, "old")
    return buffer.getvalue()


# For a file that is missing, empty, HDF5, or something else: the names after a write of "new", or the error.
OUTCOMES = {
    None: (["new"], ["new"], ["new", "old"], FormatError),
    "r": (FileNotFoundError, FormatError, UnsupportedError, FormatError),
    "r+": (FileNotFoundError, ["new"], ["new", "old"], FormatError),
    "a": (["new"], ["new"], ["new", "old"], FormatError),
    "w": (["new"], ["new"], ["new"], ["new"]),
    "x": (["new"], FileExistsError, FileExistsError, FileExistsError),
}


def check_outcome(file, mode, outcome, contents):
    before = contents()
    if isinstance(outcome, list):
        h5_open(file, mode).write(2, "new")
        assert sorted(read_with_h5py(file)) == outcome
    else:
        with pytest.raises(outcome, match=r"data\.h5|BytesIO"):
            h5_open(file, mode).write(2, "new")
        assert contents() == before


@pytest.mark.parametrize("state", range(4), ids=["missing", "empty", "hdf5", "text"])
@pytest.mark.parametrize("mode", OUTCOMES)
def test_modes_on_a_path(file, mode, state):
    if state:
        file.write_bytes([b"", image(), TEXT][state - 1])
    check_outcome(file, mode, OUTCOMES[mode][state], lambda: [path.read_bytes() for path in file.parent.iterdir()])


@pytest.mark.parametrize("state", range(1, 4), ids=["empty", "hdf5", "text"])
@pytest.mark.parametrize("mode", OUTCOMES)
def test_modes_on_a_file_object(mode, state):
    buffer = io.BytesIO([b"", image(), TEXT][state - 1])
    check_outcome(buffer, mode, ["new"] if (mode, state) == ("x", 1) else OUTCOMES[mode][state], buffer.getvalue)


def test_a_mode_acts_once_at_opening_and_no_mode_waits_for_the_first_write(file):
    with h5_open(file) as handle:
        assert ("x" in handle, file.exists()) == (False, False)
        for look in (lambda: handle.read("x"), lambda: list(handle)):
            with pytest.raises(FileNotFoundError):
                look()
        handle.write(1, "x")
        assert lock_on(file) == "exclusive"
    handle = h5_open(file, "w")
    assert read_with_h5py(file) == {}
    h5_write(1, file, "x")
    with handle:
        handle.write(2, "y")
    assert h5_ls(file) == ["x", "y"]


def test_mode_x_does_not_wait_for_the_lock(file):
    with h5py.File(file, "w"), pytest.raises(ExistsError, match="mode 'x'"):
        h5_open(file, "x")


def test_a_failed_first_write_leaves_nothing(file):
    with pytest.raises(ConversionError):
        h5_write(object(), file, "x")
    for call in lambda: h5_write(1, file, "x", "unit"), lambda: h5_move(file, "x", "y"), lambda: h5_delete(file, "x"):
        with pytest.raises(FileNotFoundError):
            call()
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        h5_write(1, file.parent / "nowhere" / "data.h5", "x")
    source = h5_open(io.BytesIO(image()))
    with pytest.raises(NotFoundError):
        source.copy("nothing", "x", to_file=file)
    assert os.listdir(file.parent) == []
    file.touch()
    with pytest.raises(NotFoundError):
        source.copy("nothing", "x", to_file=file)
    assert file.read_bytes() == b""


@pytest.mark.skipif(IS_WINDOWS, reason="needs mkfifo")
def test_folders_and_pipes_are_refused_without_hanging(file):
    os.mkfifo(file)
    for target in file, file.parent:
        for call in h5_read, h5_create_file, lambda target: h5_open(target, "w"):
            with pytest.raises(OSError, match="not a regular file"):
                call(target)


def test_a_symbolic_link_stays_one_through_creating_and_repacking(file):
    link = file.parent / "link.h5"
    link_or_skip(link, file.name)
    h5_write(1, link, "x")
    h5_repack(link)
    h5_write(2, link, "y")
    assert (link.is_symlink(), h5_read(file)) == (True, {"x": 1, "y": 2})


def test_a_handle_keeps_an_absolute_path_with_the_home_expanded(tmp_path, monkeypatch):
    monkeypatch.setenv("USERPROFILE" if IS_WINDOWS else "HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    handles = h5_open("~/data.h5"), h5_open(Path("~/data.h5")), h5_open("data.h5")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    for number, handle in enumerate(handles):
        handle.append(number, "x")
    assert h5_read(tmp_path / "data.h5", "x").tolist() == [0, 1, 2]


def test_a_new_file_follows_the_umask_and_a_repacked_one_keeps_its_mode_and_owner(file):
    in_child(lambda: (os.umask(0o027), h5_write(1, file, "x")))
    assert stat.S_IMODE(file.stat().st_mode) == 0o640
    file.chmod(0o604)
    if os.geteuid() == 0:
        os.chown(file, NOBODY, NOBODY)
    before = file.stat()
    h5_repack(file)
    assert (file.stat().st_mode, file.stat().st_uid) == (before.st_mode, before.st_uid)


def test_read_only_files_and_folders():
    def as_a_plain_user():
        if os.geteuid() == 0:
            os.setuid(NOBODY)
        with h5_open(locked) as handle:
            handle.sync()
            with pytest.raises(PermissionError, match=r"locked\.h5"):
                handle.write(2, "x")
            assert (handle.read("x"), lock_on(locked)) == (1, "shared")
        for mode in "r+", "a", "w":
            with pytest.raises(PermissionError):
                h5_open(locked, mode)
        for call in lambda: h5_write(1, folder / "new.h5", "x"), lambda: h5_repack(writable):
            with pytest.raises(PermissionError, match=r"(new|writable)\.h5"):
                call()
        h5_write(2, writable, "x")

    with tempfile.TemporaryDirectory() as name:  # pytest's own is closed to other users
        folder = Path(name)
        locked, writable = folder / "locked.h5", folder / "writable.h5"
        for path, mode in (locked, 0o444), (writable, 0o666):
            h5_write(1, path, "x")
            path.chmod(mode)
        folder.chmod(0o555)
        in_child(as_a_plain_user)
        assert (len(os.listdir(folder)), h5_read(locked, "x"), h5_read(writable, "x")) == (2, 1, 2)


@pytest.mark.skipif(IS_WINDOWS, reason="Windows can't replace or delete a file that is open")
def test_a_block_follows_its_path_when_the_file_is_replaced_or_removed(file):
    h5_write(1, file, "x")
    with h5_open(file) as handle:
        handle.write(2, "y")
        h5_repack(file)
        handle.write(3, "z")
        assert h5_read(file) == {"x": 1, "y": 2, "z": 3}
        file.unlink()
        with pytest.raises(FileNotFoundError):
            handle.read("x")
        handle.write(4, "x")
    assert h5_read(file) == {"x": 4}


def test_a_file_object_stays_open_where_it_was(file):
    with open(file, "w+b") as stream:
        h5_write(np.arange(5), stream, "x")
        stream.seek(3)
        with h5_open(stream) as handle:
            handle.write(2, "y")
            assert (handle["x"][4], stream.tell()) == (4, 3)
        assert h5_ls(file) == ["x", "y"]


def test_what_a_file_object_must_be_able_to_do(file):
    with open(file, "wb") as stream:
        h5_write({"x": 1}, stream)
        with pytest.raises(UnsupportedError, match="can't be read"):
            h5_write(2, stream, "y")
    for mode, cause in ("rb", "written in place"), ("a+b", "written in place"), ("r+", "binary"):
        with open(file, mode) as stream, pytest.raises(UnsupportedError, match=rf"data\.h5.*{cause}"):
            h5_write(2, stream, "y")
    assert h5_read(file) == {"x": 1}


def test_a_file_object_need_not_be_an_iobase():
    class Plain:
        def __init__(self):
            for name in "seek", "tell", "read", "truncate", "flush":
                setattr(self, name, getattr(buffer, name))

        def write(self, data):
            buffer.write(data)

    buffer = io.BytesIO()
    h5_write(1, Plain(), "x")
    assert h5_read(Plain()) == h5_read(buffer) == {"x": 1}


def test_repacking_to_another_file_never_replaces_one(file):
    h5_write(1, file, "x")
    buffer = io.BytesIO()
    h5_repack(file, buffer)
    h5_repack(buffer, file.parent / "copy.h5")
    assert h5_read(file.parent / "copy.h5") == {"x": 1}
    for target in buffer, file.parent / "copy.h5":
        with pytest.raises(ExistsError, match="to_file"):
            h5_repack(file, target)
    with pytest.raises(UnsupportedError, match="renaming"):
        h5_repack(buffer)
    for reader, writer in (h5_open(file, "r"), None), (h5_open(file), h5_open(file, "r")):
        with pytest.raises(UnsupportedError, match="reading only"):
            reader.repack(writer)
