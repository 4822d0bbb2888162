"""A path names the file that the system means, and a link in a file leads only where it may."""

import itertools
import ntpath
import os
import shutil
from pathlib import PureWindowsPath

import h5py
import pytest

from h5lite import Access, ExistsError, NotFoundError, UnsupportedError, h5_copy, h5_open, h5_read, h5_repack, h5_write
from h5lite._storage.paths import portable_name
from tests.storage.support import IS_WINDOWS

posix_only = pytest.mark.skipif(IS_WINDOWS, reason="Windows drops `folder\\..` without looking")


@posix_only
def test_dots_after_a_linked_folder_lead_to_its_targets_parent(tmp_path, monkeypatch):
    (tmp_path / "deep/down").mkdir(parents=True)
    (tmp_path / "door").symlink_to("deep/down")
    monkeypatch.chdir(tmp_path)
    h5_write("bystander", "a.h5", "x")
    handle = h5_open("door/../a.h5")
    monkeypatch.chdir("deep/down")
    handle.write("meant", "x")
    assert (h5_read(tmp_path / "a.h5", "x"), h5_read(tmp_path / "deep/a.h5", "x")) == ("bystander", "meant")


@posix_only
@pytest.mark.parametrize("name", ["missing/../a.h5", "a.h5/"])
def test_a_path_that_the_system_refuses_creates_nothing(tmp_path, name):
    with pytest.raises(FileNotFoundError):
        h5_write(1, f"{tmp_path}/{name}", "x")
    assert os.listdir(tmp_path) == []


def test_a_tilde_is_a_home_only_where_there_is_one(tmp_path, monkeypatch):
    for folder in "users/me", "users/you", "~drafts":
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("USERPROFILE", "users/me")
    monkeypatch.setenv("USERNAME", "me")
    monkeypatch.setattr(os.path, "expanduser", lambda name, expand=ntpath.expanduser: expand(name).replace("\\", "/"))
    for name in "~/a.h5", "~you/b.h5", "~c.h5", "~drafts/d.h5":
        h5_write(1, name, "x")
    found = sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.h5"))
    assert found == ["users/me/a.h5", "users/you/b.h5", "~c.h5", "~drafts/d.h5"]


@pytest.fixture(params=[lambda: itertools.repeat(0), lambda: itertools.count(1)], ids=["zero", "unstable"])
def _useless_inodes(request, monkeypatch):
    numbers = request.param()

    class Status:
        def __init__(self, real):
            self.real, self.st_ino = real, next(numbers)

        def __getattr__(self, name):
            return getattr(self.real, name)

    def renumbered(real):
        return lambda *args, **options: Status(real(*args, **options))

    monkeypatch.setattr(os, "stat", renumbered(os.stat))
    monkeypatch.setattr(os, "fstat", renumbered(os.fstat))


@pytest.mark.usefixtures("_useless_inodes")
def test_files_are_told_apart_without_inode_numbers(file):
    other, no_wait = file.with_name("other.h5"), Access(lock_timeout=0)
    h5_write(1, file, "x")
    h5_write(2, other, "y")
    with pytest.raises(ExistsError):
        h5_repack(file, other)
    with h5_open(file, access=no_wait) as block:
        block.copy("x", "x", to_file=other)
        h5_open(file, access=no_wait).write(3, "z")  # it doesn't wait for its own block
        h5_copy(file, "z", "again", to_file=file)
        assert block.read() == {"x": 1, "z": 3, "again": 3}
    assert h5_read(other) == {"y": 2, "x": 1}


@pytest.mark.skipif(IS_WINDOWS, reason="Windows can't replace a file that is open")
@pytest.mark.usefixtures("_useless_inodes")
def test_a_block_notices_a_repack_without_inode_numbers(file):
    h5_write({"x": 1, "gone": "a" * 5000}, file)
    with h5_open(file) as block:
        block.delete("gone")
        h5_repack(file)
        block.write(2, "y")
    assert h5_read(file) == {"x": 1, "y": 2}


def link(file, name):
    with h5py.File(file, "w") as oracle:
        oracle["link"] = h5py.ExternalLink(name, "/x")


@pytest.mark.parametrize("name", [r"sub\b.h5", "sub/b.h5", r"Q:\old\place\c.h5", "/old/place/c.h5"])
def test_a_link_from_either_kind_of_system_is_followed(file, name):
    (file.parent / "sub").mkdir()
    h5_write(7, file.parent / "sub/b.h5", "x")
    shutil.copy(file.parent / "sub/b.h5", file.parent / "c.h5")
    link(file, name)
    assert h5_read(file, "link") == 7


@pytest.mark.parametrize("name", ["a\x1b?.h5", "long" * 99])
def test_a_link_to_a_name_that_no_file_can_have_is_broken(file, name):
    link(file, name)
    with pytest.raises(NotFoundError, match="missing"):
        h5_read(file, "link")


def test_a_link_is_stored_with_forward_slashes():
    assert portable_name(PureWindowsPath("sub/b.h5")) == portable_name(os.path.join("sub", "b.h5")) == "sub/b.h5"


@pytest.fixture
def _nothing_reaches_the_host(monkeypatch):
    """Whatever would pass the name on to the system fails the test instead."""

    def guarded(real):
        def call(path, *args, **options):
            if "far.invalid" in str(path):
                pytest.fail(f"{path} was looked up")
            return real(path, *args, **options)

        return call

    for module, names in (os, "stat lstat open readlink"), (os.path, "realpath exists isdir islink"):
        for name in names.split():
            monkeypatch.setattr(module, name, guarded(getattr(module, name)))


@pytest.mark.usefixtures("_nothing_reaches_the_host")
@pytest.mark.parametrize("start", ["\\\\", "//", "\\/", "\\\\?\\UNC\\", "\\\\.\\UNC\\", "\\??\\UNC\\"])
def test_a_link_to_a_share_is_refused_without_a_look_at_it(file, start):
    link(file, start + r"far.invalid\share\b.h5")
    with pytest.raises(UnsupportedError, match="outside the file's folder"):
        h5_read(file, "link")
    h5_write(7, file.with_name("b.h5"), "x")  # as when the share's folder has been copied here
    assert h5_read(file, "link") == 7
