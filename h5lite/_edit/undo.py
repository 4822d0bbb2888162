"""What it takes to put a transaction's in-memory state back as it was at a savepoint."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

_ABSENT: Any = object()


_Slot = tuple[int, Any]  # a mapping's id, and a key


class _Part(NamedTuple):
    """What was at one index of an array in a mapping."""

    mapping: dict[Any, Any]
    key: Any
    array: Any
    where: Any
    old: Any


class _Level:
    """The changes since one savepoint. Only the first value of each key is kept, so repeated changes take no room."""

    def __init__(self) -> None:
        self.values: dict[_Slot, tuple[dict[Any, Any], Any]] = {}
        self.parts: list[_Part] = []  # only the innermost level has any
        self.actions: list[Callable[[], None]] = []

    def has_other_value(self, slot: _Slot, array: Any) -> bool:
        return slot in self.values and self.values[slot][1] is not array

    def copy_changed_arrays(self) -> None:
        copies: dict[int, Any] = {}
        for mapping, key, array, index, old in reversed(self.parts):
            if id(array) not in copies:
                copies[id(array)] = array.copy()
            copies[id(array)][index] = old
            self.values[id(mapping), key] = mapping, copies[id(array)]
        self.parts = []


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
        if not self._levels or self._levels[-1].has_other_value(slot, array):
            return
        for level in reversed(self._levels[:-1]):
            if level.has_other_value(slot, array):
                break
            level.values[slot] = mapping, array.copy()
        self._levels[-1].parts.append(_Part(mapping, key, array, index, array[index].copy()))

    def add(self, action: Callable[[], None]) -> None:
        """Have a rollback do this."""
        if self._levels:
            self._levels[-1].actions.append(action)

    def begin(self) -> None:
        if self._levels and self._levels[-1].parts:
            self._levels[-1].copy_changed_arrays()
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
        for part in reversed(level.parts):
            part.array[part.where] = part.old
        for (_, key), (mapping, old) in level.values.items():
            if old is _ABSENT:
                mapping.pop(key, None)
            else:
                mapping[key] = old
