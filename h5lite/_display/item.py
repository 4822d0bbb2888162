"""One line of a tree, and what is below it. The text and the HTML are both drawn from these."""

from __future__ import annotations

from typing import NamedTuple

from h5lite._errors import printable

_SIGILS = {"attribute": "@", "column": "$"}


class Column(NamedTuple):
    """The top of a table's column, or of its index."""

    label: str
    dtype: str
    stored: str
    cells: tuple[str, ...]
    is_index: bool = False


class Preview(NamedTuple):
    """A value as Python sees it."""

    kind: str = ""  # "DataFrame 1,000 × 3"
    sample: str = ""  # its first elements
    columns: tuple[Column, ...] = ()
    sizes: str = ""


class Item(NamedTuple):
    role: str  # "group", "dataset", "attribute", "column", "link" or "more"
    name: str
    summary: str = ""  # the stored type and shape, or where a link leads
    children: tuple[Item, ...] = ()
    preview: Preview = Preview()

    @property
    def title(self) -> str:
        slash = "/" if self.role == "group" and not self.name.endswith("/") else ""
        return printable(_SIGILS.get(self.role, "") + self.name + slash)
