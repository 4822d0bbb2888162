"""The progress bar of a long call."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from math import prod
from typing import Any

from h5lite._errors import H5Error
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.plan import DataPlan, GroupPlan, Plan
from h5lite._objects.nodes.walk import walk_hard_links
from h5lite._runtime.progress import Meter, meter

DELAY = 2.0  # seconds


class _Screen:
    """sys.stderr, which may be missing, closed or a logger's stand-in. A bar that can't be drawn fails no call."""

    def __init__(self) -> None:
        self._stream = sys.stderr
        self.encoding = getattr(self._stream, "encoding", None)

    def write(self, text: str) -> None:
        with suppress(Exception):
            self._stream.write(text)
            self._stream.flush()


@cache
def _bar_class() -> Any:
    """tqdm without its watching thread, and without its process lock, which fixes multiprocessing's start method."""
    from tqdm.std import TqdmDefaultWriteLock, tqdm

    return type("tqdm", (tqdm,), {"monitor_interval": 0, "_lock": TqdmDefaultWriteLock.th_lock})


class Bar(Meter):
    """Costs a clock reading per step until it shows. Only then is tqdm imported, and the total worked out."""

    def __init__(self, verb: str, delay: float) -> None:
        self._verb, self._due = verb, time.monotonic() + delay
        self._expected = self._done = self._total = 0
        self._bar: Any = None
        self.estimate: Callable[[], int] = int

    def expect(self, size: int) -> None:
        self._expected += size

    def advance(self, size: int) -> None:
        self._done += size
        if self._bar is None and time.monotonic() >= self._due:
            import shutil

            self._due, self._total = float("inf"), self.estimate()
            self._bar = _bar_class()(
                desc=self._verb,
                total=self._total,
                unit="B",
                unit_scale=True,
                miniters=1,
                file=_Screen(),
                ncols=shutil.get_terminal_size().columns - 1,
            )
        if self._bar is not None:
            self._bar.total = max(self._total, self._expected, self._done)
            self._bar.update(self._done - self._bar.n)

    def close(self, is_complete: bool) -> None:
        if self._bar is not None:
            self._bar.n = self._bar.total if is_complete else self._bar.n
            self._bar.close()


def _is_watched() -> bool:
    if "ipykernel" in sys.modules:
        return True
    try:
        return sys.stderr.isatty()
    except Exception:  # anything can stand in for it
        return False


@contextmanager
def showing(verb: str, progress: bool | None) -> Iterator[Bar]:
    """True shows the bar at once, False never, and None after a while if someone can see it."""
    bar, is_complete = Bar(verb, 0 if progress else DELAY), False
    token = meter.set(bar) if progress or (progress is None and _is_watched()) else None
    try:
        yield bar
        is_complete = True
        if progress:
            bar.estimate = int
            bar.advance(0)
    finally:
        if token:
            meter.reset(token)
            bar.close(is_complete)


def planned_bytes(plan: Plan) -> int:
    if isinstance(plan, GroupPlan):
        return sum(map(planned_bytes, plan.members.values()))
    if isinstance(plan, DataPlan) and plan.elements.shape:
        return plan.elements.type.size * prod(plan.elements.shape)
    return 0


def stored_bytes(start: Node) -> int:
    total = 0
    for node in walk_hard_links(start):
        with suppress(H5Error):
            total += StoredDataset(node).data_bytes if node.kind == "dataset" else 0
    return total
