"""A group as a mapping: the keys that its members stand for, and the member that a key finds."""

from __future__ import annotations

from itertools import chain
from typing import Any

from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.node import Node
from h5lite._values.groups.containers import key_of, keys_of
from h5lite._values.lookup import shown_names
from h5lite._values.names import link_name


def member_keys(group: Node) -> list[Any]:
    """As `h5_read` gives them."""
    return keys_of(read_hint(group), shown_names(group))


def name_of(group: Node, key: Any) -> str | None:
    """The name of the member that was stored under a key which is no name, if there is one."""
    hint, wanted = read_hint(group), {key}
    likely = [link_name(key)]
    if isinstance(key, float) and key.is_integer():  # to a dict, 2020.0 is 2020
        likely.append(link_name(int(key)))
    names = chain(likely, hint.keys.listed)
    return next((name for name in names if key_of(hint, name) in wanted and group.links.find(name)), None)


def is_plain_name(key: Any) -> bool:
    return isinstance(key, str) and "/" not in key and "\0" not in key and key not in ("", ".", "..")
