"""What `f["a"], f["b"] = f["b"], f["a"]` needs: a handle that is assigned gives the value that it was taken for.

A handle stands for a path, so the first assignment would otherwise take away what the second is to store.
"""

from __future__ import annotations

from collections.abc import Iterator
from weakref import WeakValueDictionary

from h5lite._api.target import OpenFile
from h5lite._objects.nodes.node import Path


class Place:
    """What the live handles on one path share, until an assignment replaces the object there."""

    __slots__ = ("__weakref__", "_below", "former", "is_replaced", "parent")

    def __init__(self, parent: Place | None) -> None:
        self.parent = parent
        self.is_replaced = False
        self.former: OpenFile | None = None  # with a copy of what was replaced, if one was kept
        self._below: WeakValueDictionary[object, Place] | None = None

    def _step(self, name: object) -> Place:
        if self._below is None:
            self._below = WeakValueDictionary()
        place = self._below.get(name)
        if place is None or place.is_replaced:
            place = self._below[name] = Place(self)
        return place

    def __reduce__(self) -> tuple[type[Place], tuple[None]]:
        """In another process, or in a copy, no assignment is seen."""
        return Place, (None,)

    def upwards(self) -> Iterator[Place]:
        place: Place | None = self
        while place is not None:
            yield place
            place = place.parent


_FILES = Place(None)


def place_of(file: object, path: Path) -> Place:
    place = _FILES._step(file)
    for name in path:
        place = place._step(name)
    return place


def place_in_use(file: object, path: Path) -> Place | None:
    """None unless there is a handle on the path, or below it."""
    place: Place | None = _FILES
    for name in (file, *path):
        place = place._below.get(name) if place and place._below else None
    return None if place is None or place.is_replaced else place
