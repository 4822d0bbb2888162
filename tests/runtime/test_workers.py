"""The pool keeps the order of its jobs, and never waits for itself."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from h5lite._runtime import workers


@pytest.fixture(autouse=True)
def _two_threads(monkeypatch):
    monkeypatch.setattr(workers, "_threads", 2)


def threads_of(count):
    return set(workers.in_order(lambda job: threading.get_ident(), range(count), count, 1 << 20))


def test_results_come_in_order_from_other_threads():
    assert list(workers.in_order(str, range(50), 50, 1 << 20)) == [str(job) for job in range(50)]
    assert threading.get_ident() not in threads_of(5)


def test_little_work_stays_on_the_callers_thread(monkeypatch):
    monkeypatch.setattr(workers, "_LEAST_THREADED_WORK", 4 << 20)
    assert threads_of(3) == {threading.get_ident()}
    assert threading.get_ident() not in threads_of(4)


def test_a_job_does_its_own_jobs():
    assert all(workers.in_order(lambda job: threads_of(5) == {threading.get_ident()}, range(4), 4, 1 << 20))


def test_a_signal_handler_that_breaks_into_the_pool_does_its_own_jobs(monkeypatch):
    submit, found = ThreadPoolExecutor.submit, []

    def interrupted(*arguments):
        found.append(threads_of(5))
        return submit(*arguments)

    monkeypatch.setattr(ThreadPoolExecutor, "submit", interrupted)
    threads_of(2)
    assert found == [{threading.get_ident()}] * 2


def test_all_results_are_in_order_and_reported_on_the_callers_thread():
    both, reports = threading.Barrier(2, timeout=60), []

    def work(job):
        if job < 2:
            both.wait()
        return job * 2

    results = workers.all_results(work, range(50), 1 << 20, lambda job: reports.append((job, threading.get_ident())))
    assert results == list(range(0, 100, 2))
    assert sorted(reports) == [(job, threading.get_ident()) for job in range(50)]


def test_the_earliest_failure_is_raised_and_no_later_job_begins():
    has_failed, begun = threading.Event(), []

    def work(job):
        begun.append(job)
        if job == 0:
            has_failed.wait(60)
        has_failed.set()
        raise KeyError(job)

    with pytest.raises(KeyError, match="0"):
        workers.all_results(work, range(50), 1 << 20)
    assert sorted(begun) == [0, 1]
