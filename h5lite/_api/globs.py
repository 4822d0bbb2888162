"""The paths below a group that match a pattern, as a shell would expand it."""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase

from h5lite._objects.nodes.lineage import child_of
from h5lite._objects.nodes.node import Node, Path
from h5lite._values.groups.descriptions import is_container, list_paths

_ANY_DEPTH = "**"


def glob(group: Node, pattern: str, with_bookkeeping: bool) -> Iterator[Path]:
    """A pattern that starts with a slash is for the paths from the root."""
    parts, depth = tuple(filter(None, pattern.split("/"))), len(group.path)
    if not pattern.startswith("/") or not depth:
        return _expanded(group, parts, with_bookkeeping)
    return (path for path in list_paths(group, True, with_bookkeeping) if _matches(path, parts))


def _expanded(group: Node, pattern: Path, with_bookkeeping: bool) -> Iterator[Path]:
    """Only the groups that can hold a match are listed. `pattern` has one part for each level."""
    if not pattern:
        return
    if pattern[0] == _ANY_DEPTH:
        paths = list_paths(group, True, with_bookkeeping)
        yield from (path for path in paths if _matches(path[len(group.path) :], pattern))
        return
    for path in list_paths(group, False, with_bookkeeping):
        if not fnmatchcase(path[-1], pattern[0]):
            continue
        if len(pattern) == 1:
            yield path
        elif (member := child_of(group, path[-1])) and (with_bookkeeping or is_container(member)):
            yield from _expanded(member, pattern[1:], with_bookkeeping)


def _matches(path: Path, pattern: Path) -> bool:
    reached = {0}  # how many of the path's parts the pattern can have taken so far
    for part in pattern:
        if part == _ANY_DEPTH and reached:
            reached = set(range(min(reached), len(path) + 1))
        else:
            reached = {count + 1 for count in reached if count < len(path) and fnmatchcase(path[count], part)}
    return len(path) in reached
