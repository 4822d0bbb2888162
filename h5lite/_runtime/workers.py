"""The thread pool that codes chunks."""

from __future__ import annotations

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Job = TypeVar("Job")
Result = TypeVar("Result")

_SMALLEST_THREADED_JOB = 32 << 10  # below this, handing over costs more than the work
_LEAST_THREADED_WORK = 3 << 19  # in all. Waking an idle core can take as long as coding this much


class _ThisThread(threading.local):
    # Work that starts from within the pool's code, on a worker or in a signal handler, would wait for itself there.
    is_in_pool = False


_this_thread = _ThisThread()
_threads: int | None = None
_pools: dict[int, ThreadPoolExecutor] = {}


def thread_count() -> int:
    if _threads is not None:
        return _threads
    setting = os.environ.get("H5LITE_NTHREADS", "").strip()
    if not setting:
        return _usable_cores()
    if not (setting.isdecimal() and int(setting) > 0):
        raise ValueError(f"H5LITE_NTHREADS is {setting!r}. Set it to a whole number of 1 or more, or unset it")
    return int(setting)


def set_thread_count(count: int | None) -> None:
    global _threads
    _threads = count


def _usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _threads_for(count: int, job_bytes: int) -> int:
    is_slight = count <= 1 or job_bytes < _SMALLEST_THREADED_JOB or count * job_bytes < _LEAST_THREADED_WORK
    if is_slight or _this_thread.is_in_pool:
        return 1
    # Pools take no work once the main thread has ended, as in an atexit handler.
    return thread_count() if threading.main_thread().is_alive() else 1


def in_order(work: Callable[[Job], Result], jobs: Iterable[Job], count: int, job_bytes: int) -> Iterator[Result]:
    """Like map, on the pool where that pays. Few jobs are in flight, and none outlives the iteration."""
    threads = _threads_for(count, job_bytes)
    return map(work, jobs) if threads == 1 else _on_pool(work, jobs, threads)


def all_results(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    job_bytes: int,
    on_done: Callable[[Job], object] = lambda job: None,
) -> list[Result]:
    """For results that are all kept. The caller works too, which is quicker than waking it for each.

    `on_done` runs on the caller's thread.
    """
    threads, batch = _threads_for(len(jobs), job_bytes), _Batch(work, jobs)
    helpers: list[Future[None]] = []
    try:
        for _ in range(min(threads, len(jobs)) - 1):
            helpers.append(_in_pool(_pool(threads).submit, batch.do_all))
        do_one = partial(_in_pool, batch.do_one) if helpers else batch.do_one  # a lone job may use the pool itself
        while do_one():
            batch.report(on_done)
    finally:
        batch.waiting.clear()
        _call_off(helpers)
    for helper in helpers:
        if not helper.cancelled():
            helper.result()
    if batch.errors:
        raise batch.errors.pop(min(batch.errors))
    batch.report(on_done)
    return batch.results


class _Batch(Generic[Job, Result]):
    """Jobs that threads take in order. After a failure no more are begun, so the first error is always the same."""

    def __init__(self, work: Callable[[Job], Result], jobs: Sequence[Job]) -> None:
        self._work, self._done = work, deque[Job]()
        self.waiting = deque(enumerate(jobs))
        self.results: list[Any] = [None] * len(jobs)
        self.errors: dict[int, Exception] = {}

    def do_one(self) -> bool:
        try:
            place, job = self.waiting.popleft()
        except IndexError:
            return False
        try:
            self.results[place] = self._work(job)
        except Exception as error:
            self.errors[place] = error
            self.waiting.clear()
        else:
            self._done.append(job)
        return True

    def do_all(self) -> None:
        while self.do_one():
            pass

    def report(self, on_done: Callable[[Job], object]) -> None:
        while self._done:
            on_done(self._done.popleft())


def _call_off(futures: Iterable[Future[Any]]) -> None:
    """Cancel those that haven't begun, and wait for the others."""
    for future in [future for future in futures if not future.cancel()]:
        future.exception()


def _on_pool(work: Callable[[Job], Result], jobs: Iterable[Job], threads: int) -> Iterator[Result]:
    pool = _pool(threads)
    flying: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            flying.append(_in_pool(pool.submit, work, job))
            if len(flying) > 2 * threads + 2:
                yield _in_pool(flying[0].result)
                flying.popleft()
        while flying:
            yield _in_pool(flying[0].result)
            flying.popleft()
    finally:
        _call_off(flying)


def _in_pool(call: Callable[..., Result], *arguments: Any) -> Result:
    try:
        _this_thread.is_in_pool = True
        return call(*arguments)
    finally:
        _this_thread.is_in_pool = False


def _pool(threads: int) -> ThreadPoolExecutor:
    from concurrent.futures import ThreadPoolExecutor

    pool = _pools.get(threads)
    if pool is None:
        # Until it has unmapped a larger block, glibc gives each chunk's buffers back, to be faulted in again.
        bytes(8 << 20)
        _pools.clear()  # an executor's threads end once it is collected
        pool = _pools[threads] = ThreadPoolExecutor(threads, "h5lite-worker", _start_worker)
    return pool


def _start_worker() -> None:
    _this_thread.is_in_pool = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pools.clear)
