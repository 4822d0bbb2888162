"""A cache that is bounded in bytes."""

from __future__ import annotations

import threading
from collections.abc import Hashable
from operator import itemgetter
from typing import Any

from cachetools import LRUCache

_NOTHING = (None, 0)


class Cache:
    """Drops what was used least recently. Threads may share it."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self._guard = threading.RLock()
        self._entries: LRUCache[Hashable, tuple[Any, int]] | None = None

    def _take(self) -> LRUCache[Hashable, tuple[Any, int]]:
        """The entries, for the caller to put back. So those that a signal leaves half changed are never used again."""
        entries, self._entries = self._entries, None
        return LRUCache(self.budget, getsizeof=itemgetter(1)) if entries is None else entries

    def get(self, key: Hashable) -> Any:
        with self._guard:
            entries = self._take()
            value, _ = entries.get(key, _NOTHING)
            self._entries = entries
        return value

    def put(self, key: Hashable, value: Any, size: int) -> None:
        if size > self.budget:
            self.forget(key)
            return
        with self._guard:
            entries = self._take()
            entries[key] = value, size
            self._entries = entries

    def forget(self, key: Hashable) -> None:
        with self._guard:
            entries = self._take()
            entries.pop(key, _NOTHING)
            self._entries = entries
