"""The tree that `h5_str` draws, in the style of R's h5lite."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from h5lite._display.html import outline_to_html
from h5lite._display.item import Item
from h5lite._display.stdout import for_stdout
from h5lite._errors import H5Error, printable


class Tree(str):
    """A file's structure, from `h5_str`: text that shows as the tree itself, and as collapsible HTML in a notebook.

    >>> h5_str("example.h5", "run")
    run/
    └── seed <uint8 scalar>
    """

    _outline: Item | None = None
    _notebook_view: Callable[[], str] | None = None  # it reads values, so it waits until a notebook asks

    def __str__(self) -> str:
        return for_stdout(self)

    __repr__ = __str__

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str | None:
        if self._notebook_view:
            with suppress(H5Error, OSError, ValueError):  # the file has gone, or its handle is closed
                return self._notebook_view()
        return self._outline and outline_to_html(self._outline)

    def __getstate__(self) -> dict[str, Any]:
        return {"_outline": self._outline}


def _lines(item: Item, first: str, rest: str) -> Iterator[str]:
    yield f"{first}{item.title} {printable(item.summary)}" if item.summary else first + item.title
    for number, child in enumerate(item.children, 1):
        branch, below = ("└── ", "    ") if number == len(item.children) else ("├── ", "│   ")
        yield from _lines(child, rest + branch, rest + below)


def draw(outline: Item, notebook_view: Callable[[], str]) -> Tree:
    tree = Tree("\n".join(_lines(outline, "", "")))
    tree._outline, tree._notebook_view = outline, notebook_view
    return tree
