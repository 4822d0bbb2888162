"""Ctrl-C, at every point of the locking code where Python can deliver it, leaves the process able to go on."""

import io
import itertools
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from h5lite import Access, File, h5_check, h5_link, h5_open, h5_read, h5_write
from h5lite._storage import locks
from h5lite._storage.cache import Cache
from tests.storage.support import lock_on

QUICK = Access(sync="never", lock_timeout=0)
MODULES = "locks waiting_flag local linked store buffers interrupts connection commits session file"
WATCHED = tuple(f"{name}.py" for name in MODULES.split())

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")


def interrupted(work, point, watched):
    """Run `work` with an interrupt at the given point: on entering a function, or after one that is written in C.

    A line counts twice at most. The result is the exception, whose frames a notebook would keep, or None.
    """
    numbers, seen = itertools.count(), {}

    def watch(frame, event, argument):
        code = frame.f_code
        if event == "call" and code is File.__exit__.__code__:  # no Python class can guard against this one
            return
        if event in ("call", "c_return") and code.co_filename.endswith(watched):
            place = code, frame.f_lasti, frame.f_back.f_code, frame.f_back.f_lasti
            seen[place] = seen.get(place, 0) + 1
            if seen[place] <= 2 and next(numbers) == point:
                raise KeyboardInterrupt

    sys.setprofile(watch)
    try:
        work()
    except KeyboardInterrupt as error:
        return error
    finally:
        sys.setprofile(None)
    return None


def at_every_point(work, watched=WATCHED):
    for point in itertools.count():
        error = interrupted(lambda: work(point), point, watched)  # noqa: B023
        if error is None:
            assert point > 20
            return
        yield point


def in_a_block(**settings):
    def work(file, number):
        with h5_open(file, access=Access(sync="never", **settings)) as handle:
            handle.read("x")
            handle.write(number, "x")

    return work


CALLS = {
    "write": lambda file, number: h5_open(file, access=QUICK).write(number, "x"),
    "linked read": lambda file, number: h5_read(file, "far"),
    "copy": lambda file, number: h5_open(file, access=QUICK).copy("x", f"x{number}", to_file=file.parent / "far.h5"),
    "repack": lambda file, number: h5_open(file, access=QUICK).repack(),
    "block": in_a_block(),
    "page buffer": in_a_block(page_buffer=1 << 16),
    "swmr": in_a_block(swmr=True),
}


@pytest.mark.parametrize("call", CALLS)
def test_no_lock_mark_or_litter_is_left(file, call):
    far = file.parent / "far.h5"
    h5_write(0, far, "x")
    h5_write(0, file, "x")
    h5_link(file, "far", "x", kind="external", target_file="far.h5")
    value = 0
    for point in at_every_point(lambda number: CALLS[call](file, number)):
        assert (locks._table, lock_on(file), lock_on(far)) == ({}, "free", "free"), point
        assert sorted(os.listdir(file.parent)) == ["data.h5", "far.h5"]
        old, value = value, h5_read(file, "x")
        assert value in (old, point)
    assert h5_check(file) == h5_check(far) == []


@pytest.mark.parametrize("is_nameless", [True, False])
def test_a_new_file_is_whole_or_absent(file, monkeypatch, is_nameless):
    if not is_nameless:
        monkeypatch.setattr("h5lite._storage.local.DraftStore._open_nameless", lambda store: None)
    for point in at_every_point(lambda number: h5_open(file, access=QUICK).write(number, "x")):
        if file.exists():
            assert h5_read(file) == {"x": point}
            file.unlink()
        assert os.listdir(file.parent) == []


@pytest.mark.parametrize("settings", [{}, {"memory": "mirrored"}, {"page_buffer": 4096}], ids=str)
@pytest.mark.parametrize("kind", ["path", "file object"])
def test_a_block_goes_on_from_any_thread(file, kind, settings):
    file = file if kind == "path" else io.BytesIO()
    with h5_open(file, "w", access=Access(sync="never", lock_timeout=0, **settings)) as handle:
        with ThreadPoolExecutor(1) as pool:
            for point in at_every_point(lambda number: handle.write(number, "x")):
                pool.submit(handle.append, point, "log").result()
        last = handle.read()
    assert h5_check(file) == []
    assert h5_read(file, "x") == last["x"] == point + 1
    assert h5_read(file, "log").tolist() == list(range(point + 1))


def test_a_cache_goes_on_and_keeps_to_its_budget():
    cache = Cache(2)
    for point in at_every_point(lambda number: [cache.put(key, number, 1) for key in "xyz"], watched=".py"):
        for key in "abc":
            cache.put(key, point, 1)
        assert [cache.get(key) for key in "abcxyz"] == [None, point, point, None, None, None]
