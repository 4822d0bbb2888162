"""Visiting every object below a group, and so finding a path to an address."""

from __future__ import annotations

from collections.abc import Iterator

from h5lite._errors import H5Error
from h5lite._format.links import HARD
from h5lite._objects.nodes.node import Node, join_path, root
from h5lite._structures.volume import Volume


def walk_hard_links(start: Node) -> Iterator[Node]:
    """Each object that hard links reach, once, parents first. Damaged parts are passed over."""
    pending, seen = [start], {start.address}
    while pending:
        node = pending.pop()
        yield node
        children = []
        try:
            links = sorted(node.all_links()) if node.kind == "group" else []
        except H5Error:
            continue
        for link in node.preloaded_links(links):
            if link.kind == HARD and link.address not in seen:
                seen.add(link.address)
                try:
                    children.append(node.follow(link))
                except H5Error:
                    continue
        pending += reversed(children)


def path_of(volume: Volume, address: int) -> str | None:
    """A path to the object, or None if no link leads to it. The file is walked once, and only as far as needed."""
    paths: dict[int, str] = volume.memo.setdefault("paths", {})
    if address not in paths:
        for node in volume.memo.get("walk") or volume.memo.setdefault("walk", walk_hard_links(root(volume))):
            paths[node.address] = join_path(node.path)
            if node.address == address:
                break
    return paths.get(address)
