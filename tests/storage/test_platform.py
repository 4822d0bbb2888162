"""What other systems answer, simulated here."""

import errno
import os
from types import SimpleNamespace

import numpy as np
import pytest

from h5lite import Access, LockError, h5_open, h5_read, h5_repack, h5_write
from h5lite._storage import platform
from tests.storage.support import descriptors_on, lock_on

fcntl = pytest.importorskip("fcntl", reason="these answers are simulated through POSIX calls")


def failing(code):
    def fail(*args):
        raise OSError(code, os.strerror(code))

    return fail


def test_macos_falls_back_to_fsync_on_a_share_but_reports_a_bad_disk(monkeypatch):
    synced = []
    monkeypatch.setattr(platform, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(os, "fsync", synced.append)
    monkeypatch.setattr(platform, "fcntl", SimpleNamespace(F_FULLFSYNC=51, fcntl=failing(errno.ENOTSUP)))
    platform.sync_file(7)
    platform.fcntl.fcntl = failing(errno.EIO)
    with pytest.raises(OSError, match="Input/output"):
        platform.sync_file(8)
    assert synced == [7]


def test_macos_syncs_a_folder_fully(tmp_path, monkeypatch):
    commands = []
    monkeypatch.setattr(platform, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(platform, "fcntl", SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda _, code: commands.append(code)))
    platform.sync_folder(tmp_path)
    assert commands == [51]


def test_reading_needs_no_preadv(file, monkeypatch):
    h5_write(np.arange(100_000) / 3, file, "x", compress="none")
    monkeypatch.delattr(os, "preadv", raising=False)
    assert np.array_equal(h5_read(file, "x"), np.arange(100_000) / 3)


def test_a_folder_that_cannot_be_synced_is_no_obstacle(file, monkeypatch):
    monkeypatch.setattr(platform, "sync_file", lambda descriptor: None)
    monkeypatch.setattr(os, "fsync", failing(errno.EINVAL))
    h5_write(1, file, "x")
    assert h5_read(file, "x") == 1


def test_a_failed_sync_names_the_file_and_keeps_the_old_value(file, monkeypatch):
    h5_write(1, file, "x")
    monkeypatch.setattr(platform, "sync_file", failing(errno.ENOSPC))
    with pytest.raises(OSError, match=r"No space.*data\.h5"):
        h5_write(2, file, "x")
    assert h5_read(file, "x") == 1


def test_an_emulated_lock_reports_a_conflict_as_eacces(file, monkeypatch):
    h5_write(1, file, "x")
    monkeypatch.setattr(fcntl, "flock", failing(errno.EACCES))
    with pytest.raises(LockError):
        h5_open(file, access=Access(lock_timeout=0)).read("x")


def test_repacking_where_an_open_file_cannot_be_replaced(file, monkeypatch):
    def replace(source, target):
        if descriptors_on(source) or descriptors_on(target):
            raise PermissionError(errno.EACCES, "Access is denied")
        os.rename(source, target)

    monkeypatch.setattr(platform, "REPLACES_OPEN_FILES", False)
    monkeypatch.setattr(os, "replace", replace)
    h5_write(1, file, "x")
    with h5_open(file) as handle:
        inode = file.stat().st_ino
        handle.repack()
        assert (file.stat().st_ino != inode, lock_on(file), handle.read()) == (True, "exclusive", {"x": 1})
    with open(file, "rb"), pytest.raises(LockError, match=r"data\.h5.*open elsewhere"):
        h5_repack(file)
    assert (os.listdir(file.parent), h5_read(file)) == ([file.name], {"x": 1})


def test_a_new_file_appears_whole_where_there_are_no_hard_links(file, monkeypatch):
    monkeypatch.setattr("h5lite._storage.local.DraftStore._open_nameless", lambda store: None)
    monkeypatch.setattr(os, "link", failing(errno.EPERM))
    h5_write(1, file, "x")
    assert (h5_read(file), os.listdir(file.parent)) == ({"x": 1}, [file.name])
