"""The attributes in which pandas describes what it stored."""

from __future__ import annotations

import datetime as dt
from typing import Any

from h5lite._conventions.errors import malformed
from h5lite._conventions.pickles.times import zone_named
from h5lite._conventions.pytables.attributes import value_of
from h5lite._errors import About
from h5lite._objects.nodes.node import Node

LIBRARY = "pandas"
OWN_CLASS = "h5lite"  # in the `info` of an axis that h5lite wrote: the class of its labels, which pandas forgets


def expect(value: Any, kind: Any, what: str) -> Any:
    if not isinstance(value, kind):
        raise malformed(LIBRARY, f"{what} is missing" if value is None else f"{what} is a {type(value).__name__}")
    return value


def note(node: Node, name: str, kind: Any = object, default: Any = None) -> Any:
    """The attribute's value, which must be of this class. `default` stands in if it is absent or None."""
    attribute = node.attribute(name)
    with About(part=f"attribute {name!r}"):
        value = None if attribute is None else value_of(attribute)
    return expect(default if value is None else value, kind, f"the attribute {name!r}")


def as_zone(zone: Any) -> dt.tzinfo | None:
    """pandas notes a zone's name if it knows one, and else pickles it."""
    try:
        return zone_named(zone) if isinstance(zone, str) else expect(zone, dt.tzinfo | None, "a time zone")
    except ValueError as error:
        raise malformed(LIBRARY, str(error)) from None


def as_label(value: Any) -> Any:
    try:
        hash(value)
    except TypeError:
        raise malformed(LIBRARY, f"a name or a label is a {type(value).__name__}") from None
    return value
