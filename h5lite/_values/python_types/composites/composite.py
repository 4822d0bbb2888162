"""How one class is taken apart and put together again."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple


class Composite(NamedTuple):
    """`build(*split(value))` is the value. Only `build` ever runs for a tag in a file, so nothing there is imported."""

    tag: str
    kind: type
    split: Callable[[Any], Iterable[Any]]
    build: Callable[..., Any]
    has_body: bool = False  # whether its first part is a list or a dict, which is stored as that wherever it can be
    has_subclasses: bool = False  # whether `split` also takes those that its own library defines


def constant(tag: str, value: object) -> Composite:
    return Composite(tag, type(value), lambda _: (), lambda: value)
