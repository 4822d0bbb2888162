"""Visiting every object below a group, and so finding a path to an address."""

from __future__ import annotations

import threading
from collections.abc import Iterator

from h5lite._errors import H5Error
from h5lite._format.links import HARD, Link
from h5lite._objects.nodes.node import Node, Path, join_path, root
from h5lite._structures.volume import Volume


def walk_hard_links(start: Node) -> Iterator[Node]:
    """Each object that hard links reach, once, parents first. Damaged parts are passed over."""
    return (node for _, _, node in _visits(start) if node is not None)


def _visits(start: Node) -> Iterator[tuple[int, Path, Node | None]]:
    """Each address that hard links reach, a path to it, and its object unless that is damaged."""
    pending, seen = [start], {start.address}
    while pending:
        node = pending.pop()
        yield node.address, node.path, node
        children = []
        for link in node.preloaded_links(_readable_links(node)):
            if link.kind == HARD and link.address not in seen:
                seen.add(link.address)
                try:
                    children.append(node.follow(link))
                except H5Error:
                    yield link.address, (*node.path, link.name), None
        pending += reversed(children)


def _readable_links(node: Node) -> list[Link]:
    try:
        return sorted(node.all_links()) if node.kind == "group" else []
    except H5Error:
        return []


class _Paths:
    """The file is walked once, and only as far as needed. A table's columns ask from several threads."""

    def __init__(self, volume: Volume) -> None:
        self._volume, self._lock = volume, threading.Lock()
        self._found: dict[int, str] = {}
        self._walk: Iterator[tuple[int, Path, Node | None]] | None = None

    def find(self, address: int) -> str | None:
        with self._lock:
            if address not in self._found:
                self._walk_to(address)
            return self._found.get(address)

    def _walk_to(self, address: int) -> None:
        # An exception ends a generator, which would then look like a finished walk. So it is kept only on success.
        walk, self._walk = self._walk or _visits(root(self._volume)), None
        for visited, path, _ in walk:
            self._found[visited] = join_path(path)
            if visited == address:
                break
        self._walk = walk


def path_of(volume: Volume, address: int) -> str | None:
    """A path to the object, even a damaged one, or None if no link leads to it."""
    paths: _Paths = volume.memo.get("paths") or volume.memo.setdefault("paths", _Paths(volume))
    return paths.find(address)
