"""The objects on a path, as far as they can be reached. What can't be is not an error here."""

from __future__ import annotations

from h5lite._errors import H5Error
from h5lite._objects.nodes.node import Node, Path, root
from h5lite._structures.volume import Volume


def child_of(node: Node, name: str) -> Node | None:
    """None also for a link that leads nowhere, or to a damaged object: both can still be deleted or replaced."""
    try:
        return node.child(name) if node.kind == "group" else None
    except H5Error:
        return None


def lineage(volume: Volume, path: Path) -> list[Node]:
    """The root, and each object on the path, as far as they exist."""
    nodes = [root(volume)]
    for name in path:
        child = child_of(nodes[-1], name)
        if child is None:
            break
        nodes.append(child)
    return nodes


def existing(volume: Volume, path: Path) -> Node | None:
    nodes = lineage(volume, path)
    return nodes[-1] if len(nodes) > len(path) else None
