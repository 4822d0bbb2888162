"""Which key of a mapping each member of a group stands for."""

from __future__ import annotations

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from h5lite._hints.specs import InlineCells, Literal, Tagged

_MOST_LISTED_INTEGERS = 20
_INTEGER = re.compile("0|-?[1-9][0-9]{0,18}")


class Key(NamedTuple):
    """A box, since None is a key too."""

    literal: Literal


class Keys(NamedTuple):
    listed: Mapping[str, Literal] = MappingProxyType({})  # by member name
    are_integers: bool = False  # whether an unlisted name that is a decimal integer stands for that. Others are text

    @classmethod
    def of(cls, keys: Mapping[str, Literal]) -> Keys:
        """For a new group with these members. Many integers are not listed, so that one edit needn't rewrite all."""
        integers = sum(type(key) is int for key in keys.values())
        return cls(are_integers=integers > _MOST_LISTED_INTEGERS).with_keys(keys)

    def __bool__(self) -> bool:
        return bool(self.listed) or self.are_integers

    def key_of(self, name: str) -> Literal:
        return self.listed[name] if name in self.listed else self._unlisted(name)

    def _unlisted(self, name: str) -> Literal:
        return int(name) if self.are_integers and _INTEGER.fullmatch(name) else name

    def with_keys(self, keys: Mapping[str, Literal]) -> Keys:
        """These members now stand for these keys."""
        changed = {name: key for name, key in keys.items() if not _is_same(key, self.key_of(name))}
        if not changed:
            return self
        merged = {**self.listed, **changed}
        return self._replace(
            listed={name: key for name, key in merged.items() if not _is_same(key, self._unlisted(name))}
        )

    def without(self, name: str) -> Keys:
        return self.with_keys({name: self._unlisted(name)})


def _is_same(one: Literal, other: Literal) -> bool:
    return type(one) is type(other) and one == other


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
