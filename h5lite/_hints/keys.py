"""Which key of a mapping each member of a group stands for."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from h5lite._hints.specs import InlineCells, Literal, Tagged


class Key(NamedTuple):
    """A box, since None is a key too."""

    literal: Literal


class Keys(NamedTuple):
    listed: Mapping[str, Literal] = MappingProxyType({})  # by member name. Any other name is its own key

    def __bool__(self) -> bool:
        return bool(self.listed)

    def key_of(self, name: str) -> Literal:
        return self.listed.get(name, name)

    def with_keys(self, keys: Mapping[str, Literal]) -> Keys:
        """These members now stand for these keys."""
        changed = {name: key for name, key in keys.items() if repr(key) != repr(self.key_of(name))}
        if not changed:
            return self
        return Keys({name: key for name, key in {**self.listed, **changed}.items() if key != name})

    def without(self, name: str) -> Keys:
        return self.with_keys({name: name})


def key_identity(literal: Literal) -> object:
    """Equal for the keys that a dict takes as one, such as 1 and numpy's 1."""
    if not isinstance(literal, Tagged):
        return literal
    if literal.tag != "scalar":
        return literal.tag, tuple(map(key_identity, literal.parts))
    (cells,) = literal.parts
    assert isinstance(cells, InlineCells)
    spec, (item,) = cells
    if spec.type == "datetime":
        return "datetime", item, spec.zone is not None
    is_number = isinstance(item, int | float) and spec.type != "timedelta"
    return item if is_number or spec.type == "text" else literal
