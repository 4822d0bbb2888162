import errno
import threading

import h5py
import numpy as np
import pytest

from h5lite import Access, h5_delete, h5_open, h5_read, h5_write
from h5lite._storage import platform
from h5lite._storage.syncing import Syncer
from tests.storage.support import PATIENCE, count_calls

LARGE = np.random.default_rng(0).normal(size=1 << 20)


@pytest.fixture(autouse=True)
def on_any_system(monkeypatch):
    monkeypatch.setattr(platform, "WRITES_WHILE_SYNCING", True)


def on_early_sync(monkeypatch, act):
    """Have `act` stand for each sync in the background, and have the write that starts one wait until it has begun."""
    begun, note_write, sync_file = threading.Event(), Syncer.note_write, platform.sync_file

    def sync(descriptor):
        if threading.current_thread().name != "h5lite-sync":
            return sync_file(descriptor)
        begun.set()
        return act()

    def waiting(self, size):
        note_write(self, size)
        assert self._thread is None or begun.wait(PATIENCE)

    monkeypatch.setattr(platform, "sync_file", sync)
    monkeypatch.setattr(Syncer, "note_write", waiting)
    return begun


def lose_a_write():
    raise OSError(errno.EIO, "Input/output error")


def test_a_large_write_is_synced_as_it_goes(file, monkeypatch):
    begun = on_early_sync(monkeypatch, lambda: None)
    h5_write(LARGE[:1000], file, "small")
    assert not begun.is_set()
    h5_write(LARGE, file, "large")
    assert begun.is_set()
    with h5py.File(file) as handle:
        assert np.array_equal(handle["large"], LARGE)


def test_a_write_that_needs_no_sync_gets_none(file, monkeypatch):
    counts = count_calls(monkeypatch)
    h5_open(file, access=Access(sync="never")).write(LARGE, "x")
    assert counts["syncs"] == 0


def test_an_error_that_only_an_early_sync_saw_fails_the_call(file, monkeypatch):
    h5_write(1, file, "x")
    on_early_sync(monkeypatch, lose_a_write)
    with pytest.raises(OSError, match=r"Input/output error.*data\.h5"):
        h5_write(LARGE, file, "x")
    assert h5_read(file, "x") == 1


def test_such_an_error_leaves_no_new_file(file, monkeypatch):
    on_early_sync(monkeypatch, lose_a_write)
    with pytest.raises(OSError, match=r"Input/output error.*data\.h5"):
        h5_write(LARGE, file, "x")
    assert not list(file.parent.iterdir())


@pytest.mark.parametrize("finish", [Syncer.sync, Syncer.stop])
def test_syncing_and_closing_wait_for_an_early_sync(tmp_path, monkeypatch, finish):
    leave, order = threading.Event(), []
    on_early_sync(monkeypatch, lambda: (leave.wait(PATIENCE), order.append("early")))
    with open(tmp_path / "bytes", "wb", buffering=0) as opened:
        syncer = Syncer(opened)
        syncer.note_write(1 << 30)
        threading.Timer(0.05, leave.set).start()
        finish(syncer)
        order.append("finished")
    assert order == ["early", "finished"]


def test_a_write_succeeds_where_no_thread_can_start(file, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setenv("H5LITE_NTHREADS", "1")
    monkeypatch.setattr(threading.Thread, "start", refuse)
    h5_write(LARGE, file, "x")
    assert np.array_equal(h5_read(file, "x"), LARGE)


@pytest.mark.parametrize(("sync", "expected"), [("always", ["start_writing", "sync_file", "sync_file"]), ("never", [])])
def test_a_commit_sends_its_blocks_ahead_only_if_it_will_sync_them(file, monkeypatch, sync, expected):
    h5_write({"old": np.arange(100.0) / 7, "kept": 1}, file)
    h5_delete(file, "old")  # so that the file needn't grow
    calls = []
    for name in ("start_writing", "sync_file"):
        monkeypatch.setattr(platform, name, lambda descriptor, name=name: calls.append(name))
    h5_open(file, access=Access(sync=sync)).write(2, "new")
    assert calls == expected
    assert h5_read(file) == {"kept": 1, "new": 2}
