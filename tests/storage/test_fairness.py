"""Readers give way to a writer that waits in another process, but never for ever."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from h5lite import Access, h5_open, h5_read, h5_write
from h5lite._storage.waiting_flag import WaitingFlag
from tests.storage.support import PATIENCE, Child, pause

PATIENT = Access(sync="never", lock_timeout=PATIENCE)


def hold(pipe, file):
    with h5_open(file, "r"):
        pause(pipe)


def write(pipe, file):
    put_up = WaitingFlag.put_up

    def telling(flag):
        put_up(flag)
        WaitingFlag.put_up = put_up
        pipe.send("waiting")

    WaitingFlag.put_up = telling
    h5_open(file, access=PATIENT).write("new", "x")


@contextmanager
def waiting_writer(file):
    """Gives the reader that the writer waits for."""
    h5_write("old", file, "x")
    with Child(hold, file) as reader:
        reader.hear()
        with Child(write, file) as writer:
            assert writer.hear() == "waiting"
            yield reader


@pytest.fixture
def gave_way(monkeypatch):
    event, is_up = threading.Event(), WaitingFlag.is_up

    def telling(flag):
        found = is_up(flag)
        if found:
            event.set()
        return found

    monkeypatch.setattr(WaitingFlag, "is_up", telling)
    return event


def test_a_new_reader_comes_after_the_waiting_writer(file, gave_way):
    with waiting_writer(file) as reader, ThreadPoolExecutor(1) as pool:
        reading = pool.submit(h5_open(file, access=PATIENT).read, "x")
        assert gave_way.wait(PATIENCE)
        reader.send()
        assert reading.result() == "new"


def test_a_writer_that_cannot_get_in_delays_a_reader_but_never_fails_it(file, gave_way):
    other = file.with_name("other.h5")
    h5_write(1, other, "x")
    with waiting_writer(file):
        assert (h5_read(other, "x"), gave_way.is_set()) == (1, False)
        with h5_open(file, access=Access(lock_timeout=0.01)) as block:
            assert (block.read("x"), gave_way.is_set()) == ("old", True)
            gave_way.clear()
            assert (h5_read(file, "x"), gave_way.is_set()) == ("old", False)  # the writer is waiting for this block
