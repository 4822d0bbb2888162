"""The thread pool that codes chunks, and the count of bytes that a progress bar follows."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

from h5lite._storage.platform import usable_cores

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Job = TypeVar("Job")
Result = TypeVar("Result")

_SMALLEST_THREADED_JOB = 32 << 10  # below this, handing over costs more than the work
_THREAD_PREFIX = "h5lite-worker"

_threads: int | None = None
_pools: dict[int, ThreadPoolExecutor] = {}


class Meter:
    """Hears how many bytes a call has to handle, and how many it has handled. This one ignores them."""

    def expect(self, size: int) -> None:
        pass

    def advance(self, size: int) -> None:
        pass


meter: ContextVar[Meter] = ContextVar("meter", default=Meter())  # noqa: B039  (it has no state)


def thread_count() -> int:
    if _threads is not None:
        return _threads
    setting = os.environ.get("H5LITE_NTHREADS", "").strip()
    if setting and not (setting.isdecimal() and int(setting) > 0):
        raise ValueError(f"H5LITE_NTHREADS is {setting!r}. Set it to a whole number of 1 or more, or unset it")
    return int(setting) if setting else usable_cores()


def set_thread_count(count: int | None) -> None:
    global _threads
    _threads = count


def _pool(threads: int) -> ThreadPoolExecutor:
    from concurrent.futures import ThreadPoolExecutor

    pool = _pools.get(threads)
    if pool is None:
        _pools.clear()  # an executor's threads end once it is collected
        pool = _pools[threads] = ThreadPoolExecutor(threads, _THREAD_PREFIX)
    return pool


def in_order(work: Callable[[Job], Result], jobs: Iterable[Job], count: int, job_bytes: int) -> Iterator[Result]:
    """Like map, on the pool where that pays. Few jobs are in flight, and none outlives the iteration."""
    threads = thread_count() if count > 1 and job_bytes >= _SMALLEST_THREADED_JOB else 1
    # Pools take no work once the main thread has ended, as in an atexit handler.
    if threads == 1 or threading.current_thread().name.startswith(_THREAD_PREFIX) or not _is_running():
        return map(work, jobs)
    return _on_pool(work, jobs, threads)


def _is_running() -> bool:
    return threading.main_thread().is_alive()


def _on_pool(work: Callable[[Job], Result], jobs: Iterable[Job], threads: int) -> Iterator[Result]:
    pool = _pool(threads)
    flying: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            flying.append(pool.submit(work, job))
            if len(flying) > 2 * threads + 2:
                yield flying[0].result()
                flying.popleft()
        while flying:
            yield flying[0].result()
            flying.popleft()
    finally:
        for future in [future for future in flying if not future.cancel()]:
            future.exception()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pools.clear)
