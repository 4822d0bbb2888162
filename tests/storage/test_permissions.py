"""A repack in place keeps what a file has besides its bytes, or is refused."""

import errno
import os
import stat
import struct
import subprocess
import sys

import pytest

from h5lite import LockError, UnsupportedError, h5_read, h5_repack, h5_write
from h5lite._storage import local, platform
from tests.storage.support import IS_WINDOWS

posix_only = pytest.mark.skipif(IS_WINDOWS, reason="about POSIX modes")
ACCESS_LIST = "system.posix_acl_access"
# Linux's form: the owner reads and writes, user 4321 reads, the group does nothing, the mask, and others do nothing.
ONE_READER = struct.pack("<I" + "HHi" * 5, 2, 1, 6, -1, 2, 4, 4321, 4, 0, -1, 16, 4, -1, 32, 0, -1)


@pytest.fixture
def file(file):
    h5_write(1, file, "x")
    return file


def set_attribute(path, name, value):
    try:
        os.setxattr(path, name, value)
    except (AttributeError, OSError):
        pytest.skip(f"needs Linux, and a file system with {name}")


def attributes(path):
    return {name: os.getxattr(path, name) for name in os.listxattr(path)}


def deny(*args):
    raise PermissionError(errno.EPERM, "Operation not permitted")


def assert_refused(file, what):
    before = file.stat().st_ino, sorted(os.listdir(file.parent))
    with pytest.raises(UnsupportedError, match=rf"data\.h5.*{what}.*to_file"):
        h5_repack(file)
    assert (file.stat().st_ino, sorted(os.listdir(file.parent))) == before


def test_extended_attributes_and_the_access_list_stay(file):
    set_attribute(file, "user.origin", b"\0buoy")
    set_attribute(file, ACCESS_LIST, ONE_READER)
    before = attributes(file), file.stat().st_mode
    h5_repack(file)
    assert (attributes(file), file.stat().st_mode) == before


def test_the_folders_default_access_list_lets_nobody_in(file):
    file.chmod(0o640)
    set_attribute(file.parent, "system.posix_acl_default", ONE_READER)
    h5_repack(file)
    assert (ACCESS_LIST in attributes(file), stat.S_IMODE(file.stat().st_mode)) == (False, 0o640)


def test_an_attribute_that_cannot_be_kept_is_a_refusal(file, monkeypatch):
    set_attribute(file, "user.origin", b"buoy")
    monkeypatch.setattr(os, "setxattr", deny)
    assert_refused(file, "extended attributes")


def test_a_file_with_two_names_is_refused(file):
    os.link(file, file.with_name("twin.h5"))
    assert_refused(file, "hard links")


@pytest.mark.skipif(IS_WINDOWS or os.geteuid(), reason="only root can give a file away")
def test_the_owner_and_group_stay_and_another_group_never_gets_the_groups_rights(file, monkeypatch):
    os.chown(file, 1234, 5678)
    file.chmod(0o660)
    h5_repack(file)
    assert (file.stat().st_uid, file.stat().st_gid) == (1234, 5678)
    monkeypatch.setattr(os, "fchown", deny)
    assert_refused(file, "group")
    file.chmod(0o666)
    h5_repack(file)


@posix_only
def test_the_new_file_is_private_until_it_has_the_old_ones_permissions(file, monkeypatch):
    copy, modes = local.permissions.copy_permissions, []

    def watched(original, descriptor):
        modes.append(stat.S_IMODE(os.fstat(descriptor).st_mode))
        copy(original, descriptor)

    monkeypatch.setattr(local.DraftStore, "_open_nameless", lambda store: None)
    monkeypatch.setattr(local.permissions, "copy_permissions", watched)
    file.chmod(0o664)
    h5_repack(file)
    assert (modes, stat.S_IMODE(file.stat().st_mode), h5_read(file)) == ([0o600], 0o664, {"x": 1})


def test_a_write_just_before_the_rename_stops_a_repack_that_had_to_let_go(file, monkeypatch):
    def replace(source, target, real=os.replace):
        h5_write(2, file, "late")
        real(source, target)

    monkeypatch.setattr(platform, "REPLACES_OPEN_FILES", False)
    monkeypatch.setattr(os, "replace", replace)
    with pytest.raises(LockError, match="open elsewhere"):
        h5_repack(file)
    assert (h5_read(file), os.listdir(file.parent)) == ({"x": 1, "late": 2}, [file.name])


@pytest.mark.skipif(sys.platform != "darwin", reason="needs macOS")
def test_macos_keeps_extended_attributes(file):
    subprocess.run(["xattr", "-w", "origin", "buoy", file], check=True)
    h5_repack(file)
    assert subprocess.check_output(["xattr", "-p", "origin", file]) == b"buoy\n"
