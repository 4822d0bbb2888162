"""Cleaning up in a way that Ctrl-C can't cut short."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def with_clean_up(work: Callable[[], Result], clean_up: Callable[[], None]) -> Result:
    """Do the work, then clean up. `clean_up` must cope with any half-done work, and with being run again.

    A context manager won't do: KeyboardInterrupt can strike on entering its `__exit__`, which then never runs.
    """
    try:
        return work()
    finally:
        try:
            clean_up()
        except BaseException:
            clean_up()
            raise
