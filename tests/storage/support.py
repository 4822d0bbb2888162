"""Second processes that a test talks to through a pipe, and ways to watch what happens to a file."""

import multiprocessing
import os
import pickle
import signal
import sys
import traceback
import warnings
from collections import Counter
from contextlib import suppress

import pytest

from h5lite._storage import platform

PATIENCE = 120  # seconds. Only a test that is failing waits this long
IS_WINDOWS = sys.platform == "win32"
needs_fork = pytest.mark.skipif(IS_WINDOWS, reason="needs fork")

if not IS_WINDOWS:
    import fcntl


class Child:
    """Runs `work(pipe, *args)` in another process, forked where possible, which is killed on leaving the block."""

    def __init__(self, work, *args):
        context = multiprocessing.get_context("spawn" if IS_WINDOWS else "fork")
        self.pipe, far_end = context.Pipe()
        job = pytest.importorskip("cloudpickle").dumps((work, args)) if IS_WINDOWS else (work, args)
        self.process = context.Process(target=_serve, args=(far_end, job))
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about forking with threads
            self.process.start()
        far_end.close()

    def send(self, message="go"):
        self.pipe.send(message)

    def hear(self):
        """The next message. The last is what `work` returned."""
        assert self.pipe.poll(PATIENCE), "the child hangs"
        message = self.pipe.recv()
        if isinstance(message, ChildProcessError):
            raise message
        return message

    def ask(self, message="go"):
        self.send(message)
        return self.hear()

    def kill(self):
        self.process.kill()
        self.process.join()

    def interrupt(self):
        os.kill(self.process.pid, signal.SIGINT)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.kill()
        self.pipe.close()


def _serve(pipe, job):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        work, args = pickle.loads(job) if IS_WINDOWS else job
        pipe.send(work(pipe, *args))
    except BaseException:
        pipe.send(ChildProcessError(traceback.format_exc()))


def in_child(work):
    """The child starts with this process's handles and patches."""
    if IS_WINDOWS:
        pytest.skip("needs fork")
    with Child(lambda pipe: work()) as child:
        return child.hear()


def pause(pipe):
    """In a child: say that this point is reached, and wait for leave to go on."""
    pipe.send("ready")
    return pipe.recv()


def lock_on(path):
    """How the file is locked, as another program would find: "free", "shared" or "exclusive"."""
    with open(path, "rb") as probe:
        for state, exclusive in ("free", True), ("shared", False):
            if _try_lock(probe.fileno(), exclusive):
                return state
    return "exclusive"


def _try_lock(descriptor, exclusive):
    if IS_WINDOWS:
        return platform.try_lock(descriptor, exclusive)
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        return True
    return False


def descriptors_on(path):
    status, count = os.stat(path), 0
    for name in range(256) if IS_WINDOWS else os.listdir("/dev/fd"):
        with suppress(OSError):
            count += os.path.samestat(os.fstat(int(name)), status)
    return count


def tell_when_waiting(pipe):
    """In a child: send "waiting" the first time that a lock is refused."""
    try_lock = platform.try_lock

    def telling(*args):
        if try_lock(*args):
            return True
        platform.try_lock = try_lock
        pipe.send("waiting")
        return False

    platform.try_lock = telling


def count_calls(monkeypatch):
    """A running count of the "reads", "writes" and "syncs" that reach the operating system, and of "bytes read"."""
    counts = Counter()

    def watch(name, kind):
        call = getattr(platform, name)

        def counted(*args):
            result = call(*args)
            counts[kind] += 1
            if kind == "reads":
                counts["bytes read"] += result if isinstance(result, int) else len(result)
            return result

        monkeypatch.setattr(platform, name, counted)

    if not IS_WINDOWS:  # there it calls read_into_at
        watch("read_at", "reads")
    watch("read_into_at", "reads")
    watch("write_at", "writes")
    watch("sync_file", "syncs")
    watch("sync_folder", "folder syncs")
    return counts
