"""What a group stands for: a list, a tuple, or a mapping with its own keys."""

from __future__ import annotations

from typing import Any

from h5lite._hints.hint import Hint, StaleHintError
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.node import Node
from h5lite._values.columns import literals
from h5lite._values.lookup import shown_names


def key_of(hint: Hint, name: str) -> Any:
    """The key of a mapping that a member stands for."""
    try:
        return literals.key_from(hint.keys.key_of(name))
    except StaleHintError:
        return name


def keys_of(hint: Hint, names: list[str]) -> list[Any]:
    """The names themselves if another program has added one that would make two keys equal."""
    if not hint.keys:
        return names
    keys = [key_of(hint, name) for name in names]
    return keys if len(set(keys)) == len(names) else names


def list_length(group: Node) -> int | None:
    """None unless the group was stored from a list or a tuple, and still holds exactly the items of one."""
    if read_hint(group).container not in ("list", "tuple"):
        return None
    found = set(shown_names(group))
    return len(found) if found == set(map(str, range(len(found)))) else None


def list_class(group: Node) -> type | None:
    if list_length(group) is None:
        return None
    return list if read_hint(group).container == "list" else tuple


def container(values: dict[str, Any], hint: Hint, group: Node) -> Any:
    """The members' values, given by name, as a list, a tuple or a dict."""
    if hint.container and (kind := list_class(group)):
        return kind(values[name] for name in sorted(values, key=int))
    return dict(zip(keys_of(hint, list(values)), values.values())) if hint.keys else values
