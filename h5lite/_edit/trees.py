"""Writing version 2 B-trees: whole, or by copying the paths that change."""

from __future__ import annotations

from h5lite._edit.transaction import Transaction
from h5lite._errors import damaged
from h5lite._format.cursor import steps_to_cover
from h5lite._format.tree import ATTRIBUTE_NAMES, LINK_NAMES, Level, Pointer, TreeHeader, encode_node, tree_header_size
from h5lite._structures.tree import Search, Tree

_SMALLEST_NODE = 512  # small, since each edit checksums a whole path in Python
_LARGEST_NODE = 1 << 20  # libhdf5's have 512 or 2,048 bytes
_BY_HASH = (LINK_NAMES, ATTRIBUTE_NAMES)


def node_size_for(record_size: int) -> int:
    return max(_SMALLEST_NODE, 1 << (10 * (record_size + 12)).bit_length())


def _write_node(
    edit: Transaction, header: TreeHeader, level: Level, records: list[bytes], children: list[bytes]
) -> Pointer:
    address = edit.add_sealed(encode_node(header.kind, records, children), header.node_size)
    return Pointer(address, len(records), len(records) + (level.total(children) if children else 0))


def build_tree(edit: Transaction, kind: int, record_size: int, records: list[bytes]) -> int:
    """A new tree of sorted records. Nodes are evenly filled: libhdf5 can't rebalance one that is under 40%."""
    header = TreeHeader(kind, node_size_for(record_size), record_size)
    children: list[Pointer] = []
    depth = 0
    while records:
        level = header.level(depth, edit.widths)
        count = steps_to_cover(len(records) + 1, level.capacity + 1)  # with the record that goes up to its parent
        if kind in _BY_HASH:  # additions land anywhere, and each would split a full node
            count += count // 8
        bounds = [(len(records) + 1) * number // count for number in range(count + 1)]
        pointers = list(map(level.encode, children))
        children = [
            _write_node(edit, header, level, records[start : stop - 1], pointers[start:stop])
            for start, stop in zip(bounds, bounds[1:])
        ]
        header = header._replace(depth=depth, root=children[0])
        records, depth = [records[bound - 1] for bound in bounds[1:-1]], depth + 1
    return edit.add_sealed(header.encode(edit.widths))


class _Node:
    """A node that is being changed. Children that aren't stay pointers, as they are stored."""

    def __init__(self, records: list[bytes], children: list[bytes | _Node], depth: int, level: Level) -> None:
        self.records, self.children, self.depth, self.level = records, children, depth, level


class TreeEditor:
    """Leaves the old tree whole: `write` gives the address of a new header."""

    def __init__(self, edit: Transaction, tree: Tree) -> None:
        self._edit, self._tree = edit, tree
        if tree.header.node_size > _LARGEST_NODE:  # a reader needn't trust this size, but new nodes are written whole
            raise damaged(f"a B-tree claims nodes of {tree.header.node_size:,} bytes", tree.address)
        root = tree.header.root
        self._root = self._opened(root, tree.header.depth) if root else self._node([], [], 0)

    def _node(self, records: list[bytes], children: list[bytes | _Node], depth: int) -> _Node:
        return _Node(records, children, depth, self._tree.header.level(depth, self._edit.widths))

    def _opened(self, pointer: Pointer, depth: int) -> _Node:
        records, children = self._tree.node(pointer, depth)
        self._edit.free([(pointer.address, self._tree.header.node_size)])
        return self._node(list(records), list(children), depth)

    def _child(self, parent: _Node, at: int) -> _Node:
        child = parent.children[at]
        if isinstance(child, bytes):
            child = parent.children[at] = self._opened(parent.level.decode(child), parent.depth - 1)
        return child

    def put(self, search: Search, record: bytes) -> None:
        """Insert the record, or replace the one with its key."""
        self._put(self._root, search, record)
        self._fix_root()

    def remove(self, search: Search) -> None:
        self._remove(self._root, search)
        self._fix_root()

    def _fix_root(self) -> None:
        if len(self._root.records) > self._root.level.capacity:
            self._root = self._node([], [self._root], self._root.depth + 1)
            self._split_if_over(self._root, 0)
        elif self._root.children and not self._root.records:
            self._root = self._child(self._root, 0)

    def _put(self, node: _Node, search: Search, record: bytes) -> None:
        at, is_there = search.place(node.records)
        if is_there or not node.children:
            node.records[at : at + is_there] = [record]
        else:
            self._put(self._child(node, at), search, record)
            self._split_if_over(node, at)

    def _remove(self, node: _Node, search: Search | None) -> bytes:
        """Without a search, the last record goes."""
        at, is_there = search.place(node.records) if search else (len(node.records), False)
        if not node.children and search is None:
            return node.records.pop()
        if not node.children:
            return node.records.pop(at) if is_there else b""
        removed = self._remove(self._child(node, at), None if is_there else search)
        if is_there:
            removed, node.records[at] = node.records[at], removed
        self._merge_if_under(node, at)
        return removed

    def _split_if_over(self, parent: _Node, at: int) -> None:
        node = self._child(parent, at)
        if len(node.records) > node.level.capacity:
            middle = len(node.records) // 2
            parent.records.insert(at, node.records[middle])
            right = self._node(node.records[middle + 1 :], node.children[middle + 1 :], node.depth)
            parent.children.insert(at + 1, right)
            del node.records[middle:], node.children[middle + 1 :]

    def _merge_if_under(self, parent: _Node, at: int) -> None:
        node = self._child(parent, at)
        if len(node.records) < node.level.capacity // 2:
            at = max(0, at - 1)
            left, right = self._child(parent, at), self._child(parent, at + 1)
            left.records += [parent.records.pop(at), *right.records]
            left.children += right.children
            del parent.children[at + 1]
            self._split_if_over(parent, at)

    def _written(self, node: _Node) -> Pointer:
        level = node.level
        pointers = [
            child if isinstance(child, bytes) else level.encode(self._written(child)) for child in node.children
        ]
        return _write_node(self._edit, self._tree.header, level, node.records, pointers)

    def write(self) -> int:
        root = self._written(self._root) if self._root.records else None
        self._edit.free([(self._tree.address, tree_header_size(self._edit.widths))])
        return self._edit.add_sealed(
            self._tree.header._replace(root=root, depth=self._root.depth).encode(self._edit.widths)
        )
