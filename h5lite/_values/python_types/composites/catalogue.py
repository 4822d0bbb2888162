"""Finding the composite for a class or a tag. A library's table is loaded only when one of its values turns up."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

from h5lite._hints.hint import StaleHintError
from h5lite._values.python_types.composites.composite import Composite

_TABLES = {"numpy": "numpy_values", "pandas": "pandas_values", "scipy": "sparse_matrices"}


@cache
def _table(name: str) -> dict[str, Composite]:
    return {composite.tag: composite for composite in import_module(f"{__package__}.{name}").COMPOSITES}


def _library_of(kind: type) -> str:
    return kind.__module__.partition(".")[0]


@lru_cache(512)
def composite_for(kind: type) -> Composite | None:
    library = _library_of(kind)
    names = [_TABLES[library], "standard"] if library in _TABLES else ["standard"]
    by_kind = {composite.kind: composite for name in names for composite in _table(name).values()}
    if kind in by_kind:
        return by_kind[kind]
    return next((by_kind[base] for base in kind.__mro__ if base in by_kind and by_kind[base].has_subclasses), None)


def build_composite(tag: str, parts: Iterable[Any]) -> Any:
    composite = _table(_TABLES.get(tag.partition(".")[0], "standard")).get(tag)
    if composite is None:
        raise StaleHintError
    try:
        return composite.build(*parts)
    except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, SyntaxError) as error:
        # The parts are a file's, and each constructor has its own ways to refuse them.
        raise StaleHintError from error
