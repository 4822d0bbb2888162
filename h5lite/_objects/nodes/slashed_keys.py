"""A mapping's key may hold a slash, which no link's name can. A path finds the member by that key all the same."""

from __future__ import annotations

from h5lite._errors import H5Error
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.node import Node, Path, root
from h5lite._structures.volume import Volume


def keyed_path(volume: Volume, path: Path) -> Path:
    """The path with each run of parts that spells such a key as its member's name. A real path comes first."""
    if len(path) < 2:
        return path
    groups = _groups_on(volume, path)
    for group in reversed(groups):
        depth = len(group.path)
        if found := _with_key(group, path[depth:]):
            return keyed_path(volume, (*path[:depth], *found))
    return path


def _groups_on(volume: Volume, path: Path) -> list[Node]:
    """The groups that the path leads through, or none if it leads all the way to a link."""
    groups = [root(volume)]
    try:
        for name in path[:-1]:
            child = groups[-1].child(name)
            if child is None or child.kind != "group":
                return groups
            groups.append(child)
        return [] if groups[-1].links.find(path[-1]) else groups
    except H5Error:  # whoever goes that way will meet it again
        return []


def _with_key(group: Node, rest: Path) -> Path | None:
    if len(rest) < 2 or not (keys := read_hint(group).keys):
        return None
    for count in range(len(rest), 1, -1):
        for key in "/".join(rest[:count]), "/" + "/".join(rest[:count]):
            name = key.replace("/", "%2F")
            if keys.key_of(name) == key and group.links.find(name):
                return name, *rest[count:]
    return None
