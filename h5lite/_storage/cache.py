"""A cache that is bounded in bytes."""

from __future__ import annotations

import threading
from collections.abc import Hashable
from operator import itemgetter
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cachetools import LRUCache

_NOTHING = (None, 0)
_SHARE_OF_FIRST = 16


class Cache:
    """Drops what was used least recently. Threads may share it."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self._guard = threading.RLock()
        self._entries: LRUCache[Hashable, tuple[Any, int]] | None = None

    def _take(self) -> LRUCache[Hashable, tuple[Any, int]]:
        """The entries, for the caller to put back. So those that a signal leaves half changed are never used again."""
        entries, self._entries = self._entries, None
        if entries is None:
            from cachetools import LRUCache

            return LRUCache(self.budget, getsizeof=itemgetter(1))
        return entries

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


class MetadataCache(Cache):
    """Most calls need only a few entries. So the first ones are simply kept, with no count of their use."""

    def __init__(self, budget: int) -> None:
        self._first: dict[Hashable, Any] = {}
        self._room = budget // _SHARE_OF_FIRST
        self._is_full = False
        super().__init__(budget - self._room)

    def get(self, key: Hashable) -> Any:
        value = self._first.get(key)
        return super().get(key) if value is None and self._is_full else value

    def put(self, key: Hashable, value: Any, size: int) -> None:
        if size <= self._room and not self._is_full:
            self._room -= size
            self._first[key] = value
        else:
            self._is_full = True
            self._first.pop(key, None)
            super().put(key, value, size)

    def forget(self, key: Hashable) -> None:
        self._first.pop(key, None)
        if self._is_full:
            super().forget(key)
