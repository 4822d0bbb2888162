"""What it takes to put a transaction's in-memory state back as it was at a savepoint."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

_ABSENT: Any = object()


class _Level:
    """The changes since one savepoint. Only the first value of each key is kept, so repeated changes take no room."""

    def __init__(self) -> None:
        self.values: dict[tuple[int, Any], tuple[dict[Any, Any], Any]] = {}
        self.parts: list[tuple[Any, Any, Any]] = []  # an array, an index, and what was there
        self.actions: list[Callable[[], None]] = []


class Undo:
    """Changes dicts, and remembers how. While no savepoint is open it remembers nothing."""

    def __init__(self) -> None:
        self._levels: list[_Level] = []

    def put(self, mapping: dict[Key, Value], key: Key, value: Value) -> None:
        self._remember(mapping, key)
        mapping[key] = value

    def pop(self, mapping: dict[Key, Value], key: Key) -> Value | None:
        if key not in mapping:
            return None
        self._remember(mapping, key)
        return mapping.pop(key)

    def _remember(self, mapping: dict[Key, Value], key: Key) -> None:
        if self._levels:
            self._levels[-1].values.setdefault((id(mapping), key), (mapping, mapping.get(key, _ABSENT)))

    def keep(self, mapping: dict[Key, Any], key: Key, index: Any) -> None:
        """The array `mapping[key]` is about to be changed at `index`.

        The innermost savepoint keeps that part. The others may see any number of such changes, so they keep a copy.
        """
        slot, array = (id(mapping), key), mapping[key]
        outer = self._levels[:-1]
        if outer and slot not in outer[-1].values and slot not in self._levels[-1].values:
            outer[-1].values[slot] = mapping, array.copy()
        if self._levels and slot not in self._levels[-1].values:
            self._levels[-1].parts.append((array, index, array[index].copy()))

    def add(self, action: Callable[[], None]) -> None:
        """Have a rollback do this."""
        if self._levels:
            self._levels[-1].actions.append(action)

    def begin(self) -> None:
        self._levels.append(_Level())

    def end(self) -> None:
        """Keep the changes, unless an outer savepoint is rolled back."""
        inner = self._levels.pop()
        if self._levels:
            outer = self._levels[-1]
            for slot, old in inner.values.items():
                outer.values.setdefault(slot, old)
            outer.actions += inner.actions

    def roll_back(self) -> None:
        level = self._levels.pop()
        for action in reversed(level.actions):
            action()
        for array, index, old in reversed(level.parts):
            array[index] = old
        for (_, key), (mapping, old) in level.values.items():
            if old is _ABSENT:
                mapping.pop(key, None)
            else:
                mapping[key] = old
