"""The tree that `h5_str` draws, in the style of R's h5lite."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from h5lite._display.stdout import for_stdout
from h5lite._errors import printable

if TYPE_CHECKING:
    from h5lite._display.outline import Item

_SIGILS = {"attribute": "@", "column": "$"}


class Tree(str):
    """A file's structure, from `h5_str`: text that shows as the tree itself, and as collapsible HTML in a notebook.

    >>> h5_str("example.h5", "run")
    run/
    └── seed <uint8 scalar>
    """

    _outline: Item | None = None

    def __str__(self) -> str:
        return for_stdout(self)

    __repr__ = __str__

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str | None:
        from h5lite._display.html import outline_to_html

        return self._outline and outline_to_html(self._outline)


def title(item: Item) -> str:
    slash = "/" if item.role == "group" and not item.name.endswith("/") else ""
    return printable(_SIGILS.get(item.role, "") + item.name + slash)


def _lines(item: Item, first: str, rest: str) -> Iterator[str]:
    yield f"{first}{title(item)} {printable(item.summary)}" if item.summary else first + title(item)
    for number, child in enumerate(item.children, 1):
        branch, below = ("└── ", "    ") if number == len(item.children) else ("├── ", "│   ")
        yield from _lines(child, rest + branch, rest + below)


def draw(outline: Item) -> Tree:
    tree = Tree("\n".join(_lines(outline, "", "")))
    tree._outline = outline
    return tree
