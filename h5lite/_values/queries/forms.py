"""What each operator and method of a condition means, in the few forms that are evaluated."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from h5lite._values.queries.condition import (
    Comparison,
    Constant,
    Expression,
    IsMissing,
    Junction,
    Membership,
    Name,
    Negation,
    Place,
    StartsWith,
)

_MIRRORED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_SIDES = {"both": (">=", "<="), "neither": (">", "<"), "left": (">=", "<"), "right": (">", "<=")}


def value_of(expression: Expression) -> Any:
    if not isinstance(expression, Constant):
        raise expression.place.error("only a value can stand here. Put text in quotes, and @ before a key of params")
    return expression.value


def _is_collection(value: Any) -> bool:
    from pandas.api.types import is_list_like

    return bool(is_list_like(value))


def _holds(expression: Expression, *classes: type) -> bool:
    return isinstance(expression, Constant) and isinstance(expression.value, classes)


def relation(place: Place, left: Expression, operator: str, right: Expression) -> Expression:
    if isinstance(left, Constant) and isinstance(right, Constant):
        raise place.error("this compares no column. Name one, without quotes")
    if isinstance(left, Constant):
        left, operator, right = right, _MIRRORED.get(operator, operator), left
    # pandas takes equality with a text or a list for membership, which a missing value never leaves undecided.
    if operator in ("in", "not in") or (operator in ("==", "!=") and _holds(right, str, list)):
        if isinstance(right, Constant) and not _is_collection(right.value):
            right = Constant(right.place, [right.value])
        found = _isin(place, left, right)
        return found if operator in ("in", "==") else Negation(place, found)
    return _comparison(place, left, operator, right)


def _comparison(place: Place, left: Expression, operator: str, right: Expression) -> Comparison:
    if isinstance(right, Constant) and _is_collection(right.value):
        raise right.place.error(f"{operator} takes one value, and this is several. Use `in`")
    return Comparison(place, left, operator, right)


def _isin(place: Place, subject: Expression, values: Expression) -> Expression:
    if isinstance(values, Name):
        return Membership(place, subject, values)
    among = value_of(values)
    if not _is_collection(among):
        raise values.place.error("this is one value, where a list is needed. Put it in [ ]")
    return Membership(place, subject, Constant(values.place, among if hasattr(among, "dtype") else list(among)))


def _isna(place: Place, subject: Expression) -> Expression:
    return IsMissing(place, subject)


def _notna(place: Place, subject: Expression) -> Expression:
    return Negation(place, IsMissing(place, subject))


def _between(
    place: Place, subject: Expression, left: Expression, right: Expression, inclusive: Expression | None = None
) -> Expression:
    sides = "both" if inclusive is None else value_of(inclusive)
    if not isinstance(sides, str) or sides not in _SIDES:
        raise place.error(f"inclusive is one of {list(_SIDES)}. Choose one")
    above, below = _SIDES[sides]
    return Junction(place, True, (_comparison(place, subject, above, left), _comparison(place, subject, below, right)))


def _startswith(place: Place, subject: Expression, pat: Expression, na: Expression | None = None) -> Expression:
    given = value_of(pat)
    prefixes = tuple(given) if isinstance(given, list | tuple) else (given,)
    if not all(isinstance(prefix, str) for prefix in prefixes):
        raise pat.place.error("a prefix is text. Put it in quotes")
    if na is not None and not _holds(na, bool):
        raise na.place.error("na is what a missing text gives. Use True or False")
    return StartsWith(place, subject, prefixes, None if na is None else value_of(na))


# Their parameters have pandas' names, since a condition may use them as keywords.
_METHODS: dict[str, Callable[..., Expression]] = {
    "isna": _isna,
    "isnull": _isna,
    "notna": _notna,
    "notnull": _notna,
    "isin": _isin,
    "between": _between,
    "str.startswith": _startswith,
}


def require_method(place: Place, name: str) -> None:
    if name not in _METHODS:
        known = ", ".join(f".{name}()" for name in _METHODS)
        raise place.error(f"a condition has no method {name!r}. Use one of {known}, or backticks around a name")


def method(
    place: Place, subject: Expression, name: str, positional: list[Expression], named: dict[str, Expression]
) -> Expression:
    if isinstance(subject, Constant):
        raise subject.place.error(f".{name}() is for a column, and this is a value. Name one, without quotes")
    try:
        call = inspect.signature(_METHODS[name]).bind(place, subject, *positional, **named)
    except TypeError as error:
        raise place.error(f".{name}() can't take these arguments: {error}. Give those of pandas' method") from None
    return _METHODS[name](*call.args)
