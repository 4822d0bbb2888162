"""Finding the composite for a class or a tag. A library's table is loaded only when one of its values turns up."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

from h5lite._hints.hint import StaleHintError
from h5lite._values.python_types.composites.composite import Composite

# By the start of a class's module, or of its tag.
_TABLES = {
    "numpy": "numpy_values",
    "pandas": "pandas_values",
    "scipy.optimize": "optimizer_results",
    "scipy": "sparse_matrices",
}


@cache
def _table(name: str) -> dict[str, Composite]:
    return {composite.tag: composite for composite in import_module(f"{__package__}.{name}").COMPOSITES}


def _table_for(name: str) -> dict[str, Composite]:
    return _table(next((table for start, table in _TABLES.items() if f"{name}.".startswith(f"{start}.")), "standard"))


@lru_cache(512)
def composite_for(kind: type) -> Composite | None:
    by_kind = {composite.kind: composite for composite in (_table("standard") | _table_for(kind.__module__)).values()}
    if kind in by_kind:
        return by_kind[kind]
    return next((by_kind[base] for base in kind.__mro__ if base in by_kind and by_kind[base].has_subclasses), None)


def build_composite(tag: str, parts: Iterable[Any]) -> Any:
    composite = _table_for(tag).get(tag)
    if composite is None:
        raise StaleHintError
    try:
        return composite.build(*parts)
    except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, SyntaxError) as error:
        # The parts are a file's, and each constructor has its own ways to refuse them.
        raise StaleHintError from error
