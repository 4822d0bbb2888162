"""The page buffer, and the write mark: ours and libhdf5's."""

import errno
import io

import h5py
import numpy as np
import pytest

from h5lite import (
    Access,
    FileMarkedInUseError,
    LockError,
    UnsupportedError,
    h5_check,
    h5_clear,
    h5_ls,
    h5_open,
    h5_read,
    h5_repack,
    h5_write,
)
from h5lite._storage import platform
from tests.storage.support import Child, count_calls, in_child, lock_on, pause
from tests.support import read_with_h5py

BUFFERED = Access(page_buffer=1 << 20, sync="on_close")
SNAPSHOT = Access(write_mark="snapshot")


def fill(file, access):
    with h5_open(file, "w", access=access) as handle:
        for number in range(32):
            handle.append(np.arange(32) + number, f"log{number % 8}")
            handle.write(np.arange(2000 * (number % 3)) / 7, "scratch")
        return handle.read("log7")


def test_the_buffer_gathers_writes_across_calls_and_gives_the_same_file(tmp_path, monkeypatch):
    calls, writes, images = count_calls(monkeypatch), {}, set()
    for size in 0, 4096, 1 << 20:
        calls.clear()
        last = fill(tmp_path / f"{size}.h5", Access(page_buffer=size, sync="on_close"))
        writes[size] = calls["writes"]
        assert np.array_equal(read_with_h5py(tmp_path / f"{size}.h5")["log7"], last)
        images.add((tmp_path / f"{size}.h5").read_bytes()[48:])  # past the superblock, whose version differs
    assert len(images) == 1
    assert writes[1 << 20] <= 6 < 200 < writes[0]
    assert writes[4096] > 10 * writes[1 << 20]


def test_the_mark_is_durable_before_any_change_and_comes_down_after_the_last_is(file, monkeypatch):
    h5_write(1, file, "x")
    seen = []

    def note(descriptor):
        image = file.read_bytes()
        seen.append((image[11], h5_open(io.BytesIO(image), access=SNAPSHOT).read("x")))

    monkeypatch.setattr(platform, "sync_file", note)
    with h5_open(file, "r+", access=BUFFERED) as handle:
        handle.write(2, "x")
    assert seen == [(1, 1), (1, 2), (0, 2)]


def our_writer(pipe, file):
    with h5_open(file, "w", access=BUFFERED) as handle:
        handle.write(np.array([1, 2, 3]), "x")
        handle.sync()
        handle.write(4, "unsynced")
        pause(pipe)


def libhdf5_writer(pipe, file):
    with h5py.File(file, "w", libver="latest") as handle:
        handle["x"] = [1, 2, 3]
        handle.flush()
        pause(pipe)


@pytest.mark.parametrize("writer", [our_writer, libhdf5_writer])
def test_a_killed_writers_file_is_refused_until_it_is_cleared(file, writer):
    with Child(writer, file) as child:
        child.hear()
    before = file.read_bytes()
    for call in h5_read, h5_repack, lambda file: h5_open(file, "a"), lambda file: h5_write(1, file, "y"):
        with pytest.raises(FileMarkedInUseError, match=r'data\.h5.*write_mark="snapshot".*h5_clear.*h5lite clear'):
            call(file)
    with pytest.raises(OSError, match="already open for write"):
        h5py.File(file, "r")
    with h5_open(file, access=SNAPSHOT) as snapshot:
        assert (snapshot.ls(), snapshot.read("x").tolist()) == (["x"], [1, 2, 3])
        with pytest.raises(FileMarkedInUseError):
            snapshot.write(1, "y")
    with pytest.raises(FileMarkedInUseError):
        h5_open(file, "r", access=Access(swmr=True))
    assert file.read_bytes() == before
    h5_clear(file)
    h5_write(5, file, "y")
    found = read_with_h5py(file)
    assert (found["x"].tolist(), found["y"], "unsynced" in found, h5_check(file)) == ([1, 2, 3], 5, False, [])


def test_mode_w_starts_a_dead_writers_file_afresh(file):
    with Child(our_writer, file) as child:
        child.hear()
    assert h5_open(file, "w").ls() == []


@pytest.mark.parametrize("writer", [our_writer, libhdf5_writer])
def test_a_snapshot_of_a_live_writer_must_also_pass_its_lock(file, writer):
    with Child(writer, file) as child:
        child.hear()
        for call in h5_read, h5_clear:
            with pytest.raises(LockError):
                call(h5_open(file, access=Access(write_mark="snapshot", lock_timeout=0)))
        assert h5_open(file, "r", access=Access(write_mark="snapshot", locking="disabled")).ls() == ["x"]
        child.ask()
    assert h5_read(file, "x").tolist() == [1, 2, 3]


@pytest.mark.parametrize("access", [BUFFERED, Access(swmr=True)], ids=["page buffer", "swmr"])
def test_this_process_cannot_pull_the_file_from_under_its_own_writer(file, access):
    with h5_open(file, "w", access=access) as handle:
        handle.write(1, "x")
        for call in h5_read, h5_clear, h5_repack, lambda file: h5_open(file, "w"), lambda file: h5_write(2, file, "x"):
            with pytest.raises(FileMarkedInUseError):
                call(file)
        for call in handle.clear, handle.repack:
            with pytest.raises(FileMarkedInUseError, match="Leave that `with` block"):
                call()
        handle.repack(file.parent / "copy.h5")
    assert h5_read(file) == h5_read(file.parent / "copy.h5") == {"x": 1}


def test_an_exception_in_the_block_still_writes_out_the_finished_calls(file):
    with pytest.raises(ZeroDivisionError), h5_open(file, access=BUFFERED) as handle:
        handle.write(1, "x")
        handle.write(2, "y")
        handle.write(1 / 0, "z")
    assert read_with_h5py(file) == {"x": 1, "y": 2}


def test_the_mark_stays_if_the_buffer_cannot_be_written_out(file, monkeypatch):
    def full(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match=r"No space.*data\.h5"), h5_open(file, "w", access=BUFFERED) as handle:
        handle.write(1, "x")
        monkeypatch.setattr(platform, "write_at", full)
    assert (lock_on(file), bool(handle)) == ("free", False)
    with pytest.raises(FileMarkedInUseError):
        h5_ls(file)


def test_a_forked_child_does_not_write_out_its_parents_buffer(file):
    with h5_open(file, "w", access=BUFFERED) as handle:
        handle.write(1, "x")
        before = file.read_bytes()
        in_child(handle.close)
        assert file.read_bytes() == before


def test_clearing_an_unmarked_file_changes_nothing(file):
    h5_write(1, file, "x")
    before = file.read_bytes()
    h5_clear(file)
    assert file.read_bytes() == before


@pytest.mark.parametrize("access", [BUFFERED, Access(swmr=True)], ids=["page buffer", "swmr"])
def test_an_old_superblock_takes_no_mark_until_it_is_repacked(file, access):
    with h5py.File(file, "w", libver="earliest") as old:
        old["x"] = 1
    before = file.read_bytes()
    with pytest.raises(UnsupportedError, match=r"data\.h5.*h5_repack"), h5_open(file, "r+", access=access):
        pytest.fail("the block was entered")
    assert (file.read_bytes(), lock_on(file)) == (before, "free")
    with h5_open(file, access=access) as handle:
        with pytest.raises(UnsupportedError, match="h5_repack"):
            handle.write(2, "y")
        handle.repack()
        handle.write(2, "y")
    assert read_with_h5py(file) == {"x": 1, "y": 2}


@pytest.mark.parametrize("persist", [True, False])
def test_the_buffer_must_hold_one_of_a_paged_files_pages(file, persist):
    h5py.File(file, "w", fs_strategy="page", fs_page_size=1 << 14, fs_persist=persist).close()
    small = h5_open(file, "r+", access=Access(page_buffer=8192, sync="on_close"))
    with pytest.raises(UnsupportedError, match="at least 16384"), small:
        pytest.fail("the block was entered")
    with h5_open(file, "r+", access=Access(page_buffer=1 << 14, sync="on_close", memory="mirrored")) as handle:
        handle.write(1, "x")
    assert read_with_h5py(file) == {"x": 1}
