"""Running a Dask graph once, on the caller's scheduler, and taking each block's result as it is finished."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from functools import partial
from queue import SimpleQueue
from typing import Any

import dask
from dask.base import get_scheduler
from dask.callbacks import Callback

from h5lite._interop.scheduler import scheduler_for

Work = Callable[[Any], Any]  # runs on a worker
Take = Callable[[int, Any], None]  # runs on the calling thread, with a block's number, in any order

_LONGEST_PAUSE = 600  # seconds, after which a worker takes the caller for dead and frees its thread


class _Parcel:
    """A result that can be taken out, since a local scheduler keeps whatever its last tasks return."""

    def __init__(self, number: int, result: Any) -> None:
        self.number, self.results = number, [result]

    def __sizeof__(self) -> int:
        from dask.sizeof import sizeof

        return int(sizeof(self.results))

    def hand_to(self, take: Take) -> None:
        if self.results:
            take(self.number, self.results.pop())


def _run(work: Work, gate: str | None, number: int, block: Any) -> _Parcel:
    if gate is not None:
        from distributed import Event

        Event(gate).wait(_LONGEST_PAUSE)
    return _Parcel(number, work(block))


def _tasks(work: Work, gate: str | None, blocks: Sequence[Any]) -> list[Any]:
    run = dask.delayed(partial(_run, work, gate), name="h5lite-encode", traverse=False)
    return [run(number, block) for number, block in enumerate(blocks)]


def compute_each(collection: Any, blocks: Sequence[Any], work: Work, take: Take) -> None:
    """All blocks are in one graph, so what they share is computed once. Workers wait while `take` is behind."""
    schedule = get_scheduler(scheduler=scheduler_for(collection), collections=[collection])
    client = getattr(schedule, "__self__", None)
    if hasattr(client, "nthreads"):
        _on_cluster(client, blocks, work, take)
        return

    def after_task(key: object, result: object, *state: object) -> None:
        if isinstance(result, _Parcel):
            result.hand_to(take)

    callbacks = [*Callback.active, (None, None, None, after_task, None)]  # a list given here replaces the caller's
    for parcel in dask.compute(*_tasks(work, None, blocks), scheduler=schedule, callbacks=callbacks):
        parcel.hand_to(take)  # a scheduler may know nothing of callbacks


class _Backlog:
    """The finished tasks that wait to be taken, and the event that holds the workers up while those are many."""

    def __init__(self, client: Any) -> None:
        from distributed import Event

        self.gate, self._is_open, self._is_over = Event(client=client), False, False
        self._most = 2 * sum(client.nthreads().values()) + 2
        self._futures: SimpleQueue[Any] = SimpleQueue()
        self._guard = threading.Lock()
        self._regulate()

    def put(self, future: Any) -> None:
        self._futures.put(future)
        self._regulate()

    def get(self) -> Any:
        future = self._futures.get()
        self._regulate()
        return future

    def _regulate(self) -> None:
        with self._guard:
            if not self._is_over and self._is_open != (self._futures.qsize() <= self._most):
                self._is_open = not self._is_open
                (self.gate.set if self._is_open else self.gate.clear)()

    def end(self, is_complete: bool) -> None:
        """Tasks that are still under way must get through. Otherwise clearing lets the scheduler forget the event."""
        with self._guard:
            self._is_over = True
            (self.gate.clear if is_complete else self.gate.set)()


def _on_cluster(client: Any, blocks: Sequence[Any], work: Work, take: Take) -> None:
    backlog = _Backlog(client)
    futures = {future.key: future for future in client.compute(_tasks(work, backlog.gate.name, blocks))}
    try:
        for future in futures.values():
            future.add_done_callback(backlog.put)
        while futures:
            future = backlog.get()
            future.result().hand_to(take)
            futures.pop(future.key).release()
    finally:
        client.cancel(list(futures.values()))
        backlog.end(is_complete=not futures)
