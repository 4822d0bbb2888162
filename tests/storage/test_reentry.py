"""A call from within another on the same thread, as a signal handler makes, gives a right file or an error."""

import io
import itertools
import sys
from contextlib import nullcontext, suppress

import pytest

from h5lite import Access, LockError, h5_check, h5_open, h5_read, h5_write
from h5lite._storage import locks
from tests.support import read_with_h5py

QUICK = Access(sync="never", lock_timeout=0)


def with_handler(work, handler, point):
    """Run `work`, and `handler` at one of the points where Python could. False if there are fewer."""
    numbers = itertools.count()

    def watch(frame, event, argument):
        if event in ("call", "c_return") and next(numbers) == point:
            handler()

    sys.setprofile(watch)
    try:
        work()
    finally:
        sys.setprofile(None)
    return next(numbers) > point


@pytest.mark.parametrize("kind", ["path", "block", "file object"])
def test_a_handlers_write_is_kept_or_refused_and_harms_nothing(file, kind):
    file = io.BytesIO() if kind == "file object" else file
    h5_write({"x": 0, "saved": -1}, file)
    handle, saved, refused = h5_open(file, access=QUICK), [-1], []

    def save():
        try:
            handle.write(point, "saved")
            saved.append(point)
        except LockError as error:
            refused.append(str(error))

    def work():
        handle.write(point, "x")
        assert handle.read("x") == point

    with handle if kind == "block" else nullcontext():
        for point in itertools.count(0, 23):
            if not with_handler(work, save, point):
                break
            assert handle.read() == {"x": point, "saved": saved[-1]}
    assert len(saved) > 1 and refused and all("signal handler" in message for message in refused)
    assert (read_with_h5py(file)["saved"], h5_check(file), locks._table) == (saved[-1], [], {})


def test_a_handlers_read_finds_the_old_value_or_the_new_and_another_file_can_be_written(file):
    h5_write(0, file, "x")
    other, found = h5_open(file.with_name("other.h5"), access=QUICK), []

    def look():
        other.write(point, "x")
        with suppress(LockError):
            found.append(h5_read(file, "x") - point)

    for point in itertools.count(0, 23):
        if not with_handler(lambda: h5_open(file, access=QUICK).write(point, "x"), look, point):  # noqa: B023
            break
        assert other.read("x") == point
    assert set(found) == {0, -23}
