"""A table's group: its row count, which members are its columns, and what their references lead to."""

from __future__ import annotations

import zlib
from functools import cached_property

from h5lite._errors import UnsupportedError
from h5lite._format.cursor import from_text
from h5lite._format.links import HARD, Link
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.node import Node
from h5lite._structures.headers import preload_headers
from h5lite._values.tables.h5col import attributes as h5col
from h5lite._values.tables.h5col import minmax

_MOST_ROWS = 1 << 62


def categories_name(column: str) -> str:
    return f"{column}__CATEGORIES"


def index_name(column: str) -> str:
    return f"{column}__chunk_minmax"


def names_fingerprint(names: list[str]) -> str:
    """How the table's hint records which columns it describes."""
    checksum = zlib.crc32(from_text("\0".join(names)))
    return f"columns:{checksum:08x}/1"


class TableGroup:
    def __init__(self, node: Node) -> None:
        self.node = node
        version = h5col.text_of(node, h5col.VERSION) or "1.0"
        if version.partition(".")[0] not in ("0", "1"):
            cause = f"this table follows H5Col {version}, and h5lite knows version 1. Read it with as_='stored'"
            raise node.about.tell(UnsupportedError(cause))
        rows = h5col.count_of(node, h5col.NROWS)
        if rows is None or rows >= _MOST_ROWS:
            raise h5col.malformed(node, "its attribute NROWS is no count of rows")
        self.rows = rows
        self._subgroups: dict[str, dict[int, Link]] = {}
        self._links = {link.name: link for link in node.all_links()}
        order = self._column_order()
        self.index_names = self._index_names(order)
        self.names = [*self.index_names, *(name for name in order if name not in self.index_names)]
        self.order = order

    def _column_order(self) -> list[str]:
        listed = dict.fromkeys(
            name for name in h5col.texts_of(self.node, h5col.COLUMN_ORDER) or () if name in self._links
        )
        others = (name for name in self._links if name not in listed and self._is_column(name))
        return [*listed, *others]

    def _is_column(self, name: str) -> bool:
        if name in (h5col.CATEGORIES, h5col.SEARCH_INDEXES):
            return False
        member = self.member(name)
        if member.kind == "dataset":
            return len(StoredDataset(member).shape) == 1
        return h5col.text_of(member, h5col.CLASS) == h5col.LIST_COLUMN

    def _index_names(self, order: list[str]) -> list[str]:
        addresses = h5col.addresses_of(self.node, h5col.INDEX_COLUMNS)
        by_address = {self._links[name].address: name for name in order} if addresses else {}
        if not all(address in by_address for address in addresses):
            raise h5col.malformed(self.node, "INDEX_COLUMNS names what is none of its columns")
        return list(dict.fromkeys(by_address[address] for address in addresses))

    @property
    def link_names(self) -> list[str]:
        return list(self._links)

    def member(self, name: str) -> Node:
        return self.node.follow(self._links[name])

    def preload(self, names: list[str]) -> None:
        """Read these members' headers together, which is quicker."""
        links = [self._links[name] for name in names]
        preload_headers(self.node.volume, [link.address for link in links if link.kind == HARD])

    @cached_property
    def generation(self) -> int | None:
        return h5col.count_of(self.node, h5col.GENERATION)

    def is_current(self, index: Node) -> bool:
        return minmax.is_current(index, self.generation, self.rows)

    def referenced(self, column: Node, attribute: str, subgroup: str) -> list[Node]:
        """The members of a reserved subgroup that one of a column's attributes points to.

        A reference is followed nowhere else, since the header of a deleted object stays readable.
        """
        addresses = h5col.addresses_of(column, attribute) if column.volume is self.node.volume else []
        if not addresses:
            return []
        links = self._usual_link(subgroup, column.path[-1])
        if not all(address in links for address in addresses):
            links = self._links_in(subgroup)
        found = [links[address] for address in addresses if address in links]
        return [Node(column.volume, link.address, (*self.node.path, subgroup, link.name), link) for link in found]

    def _subgroup(self, name: str) -> Node | None:
        node = self.member(name) if name in self._links else None
        return node if node is not None and node.kind == "group" else None

    def _usual_link(self, subgroup: str, column: str) -> dict[int, Link]:
        """By the name that h5lite gives it, which spares listing a member for every column."""
        node = self._subgroup(subgroup)
        name = categories_name(column) if subgroup == h5col.CATEGORIES else index_name(column)
        link = None if node is None else node.links.find(name)
        return {} if link is None else {link.address: link}

    def _links_in(self, subgroup: str) -> dict[int, Link]:
        if subgroup not in self._subgroups:
            node = self._subgroup(subgroup)
            links = [] if node is None else node.all_links()
            self._subgroups[subgroup] = {link.address: link for link in links}
        return self._subgroups[subgroup]
