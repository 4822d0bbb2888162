"""Passing an edit through the conventions of what it touches. Every verb that changes a file does so."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from h5lite._edit.transaction import Transaction
from h5lite._errors import About
from h5lite._format.links import SOFT
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.lineage import lineage
from h5lite._objects.nodes.node import Node, Path, join_path, split_path
from h5lite._objects.nodes.slashed_keys import keyed_path
from h5lite._objects.nodes.walk import path_of
from h5lite._structures.volume import Volume
from h5lite._values.cells import is_pandas
from h5lite._values.choices import Choice, Scope
from h5lite._values.convention import Convention, Proceed
from h5lite._values.edits import Change
from h5lite._values.recognition import conventions_of, stored_path

_ON_THE_LINK = ("write", "delete", "move", "copy", "link")  # the other verbs act on what a link leads to


def _real_path(nodes: list[Node], path: Path) -> Path:
    """The path with no soft link in it, so that an object's own groups are on it. `nodes` is its lineage."""
    links = (parent.links.find(child.path[-1]) for parent, child in zip(nodes, nodes[1:]))
    last = nodes[-1]
    if last.volume is not nodes[0].volume or not any(link and link.kind == SOFT for link in links):
        return path
    real = path_of(last.volume, last.address)
    return path if real is None else (*split_path(real), *path[len(nodes) - 1 :])


def _located(volume: Volume, path: Path, follows_last: bool) -> tuple[Path, list[Node]]:
    path = stored_path(volume, path)
    nodes = lineage(volume, path)
    if len(nodes) <= len(path) and any(read_hint(node).keys for node in nodes[: len(path) - 1]):
        path = keyed_path(volume, path)
        nodes = lineage(volume, path)
    real = _real_path(nodes if follows_last else nodes[: max(1, len(path))], path)
    return real, nodes if real == path else lineage(volume, real)


def owners_of(volume: Volume, path: Path) -> list[Convention]:
    """The conventions of the file, and of each object on the path."""
    return conventions_of(*_located(volume, path, follows_last=False)[1])


def plain_path(volume: Volume, path: Path, follows_last: bool) -> Path | None:
    """Where an edit goes, if no convention has a say in it."""
    path, nodes = _located(volume, path, follows_last)
    return None if conventions_of(*nodes) else path


def guarded(edit: Transaction, change: Change, proceed: Proceed, chosen: Sequence[Convention] = ()) -> None:
    """`proceed` makes the change, which a convention may have given another path, value or plan.

    `chosen` are conventions that the caller asked for, whoever's the file is.
    """
    volume, is_merge = edit.volume, change.if_exists == "merge"
    path, nodes = _located(volume, change.path, change.verb not in _ON_THE_LINK or change.into or is_merge)
    origin, around_origin = _located(volume, change.origin, False) if change.origin else ((), [])
    if is_merge:
        parents = {part.path[:-1] for part in replace(change, path=path).parts(volume)}
        nodes += [node for parent in parents for node in lineage(volume, parent)]
    conventions = conventions_of(*nodes, *around_origin)
    if change.source is not None:  # which may lie in another library's file
        conventions += conventions_of(change.source)
    conventions = list(dict.fromkeys([*chosen, *conventions]))
    for convention in reversed(conventions):
        proceed = partial(convention.edit, edit, proceed=proceed)
    if (path, origin) != (change.path, change.origin):
        change = replace(change, path=path, origin=origin)
    with About(join_path(path) if conventions else ""):
        proceed(change)


def scope_for(conventions: list[Convention], as_: Any) -> Scope:
    """The caller's `as_`, and where that is silent the types that the library expects."""
    types = next((convention.types for convention in conventions if convention.types), None)
    if types is None or (isinstance(as_, str) and as_ == "skip"):
        return Scope.of(as_, is_reading=False)
    as_ = as_.to_dict() if is_pandas(as_, "Series") else as_
    given = as_ if isinstance(as_, Mapping) else {".": as_}
    given = {key: own for key, own in given.items() if not (key in (".", "@.") and str(own) in ("auto", "keep"))}
    kept = {key: own for key, own in types.items() if ("@." if key.startswith("@") else ".") not in given}
    kept = {key: own for key, own in kept.items() if key not in given}
    strict = {key: own for key, own in kept.items() if isinstance(own, Choice)}
    from h5lite._values.libraries.kept_types import scope_of

    return scope_of(strict, {key: own for key, own in kept.items() if key not in strict} | given)
