"""A parsed condition. Each part knows where it stands in the text, so that an error can point there."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from h5lite._errors import ConversionError

_SHOWN = 40  # characters on each side of a fault


class ConditionError(ConversionError):
    """`where` can't be understood, or doesn't suit the table."""


@dataclass(frozen=True)
class Place:
    text: str
    start: int

    def error(self, cause: str) -> ConditionError:
        before, after = self.text[: self.start], self.text[self.start :]
        if len(before) > _SHOWN:
            before = "..." + before[-_SHOWN:]
        if len(after) > _SHOWN:
            after = after[:_SHOWN] + "..."
        return ConditionError(f'where, at character {self.start + 1} ("{before}<HERE>{after}"): {cause}')


@dataclass(frozen=True)
class Name:
    """A column, the index, or one of its levels."""

    place: Place
    text: str


@dataclass(frozen=True)
class Constant:
    place: Place
    value: Any


@dataclass(frozen=True)
class Comparison:
    place: Place
    left: Expression
    operator: str
    right: Expression


@dataclass(frozen=True)
class Membership:
    place: Place
    subject: Expression
    among: Constant | Name  # a list, or all that a column holds


@dataclass(frozen=True)
class IsMissing:
    place: Place
    subject: Expression


@dataclass(frozen=True)
class StartsWith:
    place: Place
    subject: Expression
    prefixes: tuple[str, ...]
    if_missing: bool | None


@dataclass(frozen=True)
class Negation:
    place: Place
    subject: Expression


@dataclass(frozen=True)
class Junction:
    place: Place
    needs_all: bool  # `and`, as against `or`
    parts: tuple[Expression, ...]


Expression: TypeAlias = Name | Constant | Comparison | Membership | IsMissing | StartsWith | Negation | Junction


def parts_of(expression: Expression) -> tuple[Expression, ...]:
    """What it is computed from, row by row."""
    match expression:
        case Name() | Constant():
            return ()
        case Comparison():
            return expression.left, expression.right
        case Junction():
            return expression.parts
    return (expression.subject,)


def walk(expression: Expression) -> Iterator[Expression]:
    yield expression
    for part in parts_of(expression):
        yield from walk(part)


def names_in(expression: Expression) -> dict[str, Name]:
    """The first mention of each name."""
    names: dict[str, Name] = {}
    for part in walk(expression):
        if isinstance(part, Name):
            names.setdefault(part.text, part)
    return names
