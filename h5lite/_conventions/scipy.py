"""scipy's sparse matrices as h5lite itself stores them: a group of the arrays that scipy keeps, which is one value."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from h5lite._conventions.errors import malformed, refusal
from h5lite._conventions.parts import dataset_in
from h5lite._conventions.sparse import SparseView, converted_sparse, require_scipy
from h5lite._conventions.views import DecodedView
from h5lite._edit.transaction import Transaction
from h5lite._format.dtypes import Array, DType
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.lineage import lineage
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.selection import Axis, positions
from h5lite._objects.nodes.source import Source
from h5lite._values.choices import NO_CHOICES
from h5lite._values.columns import literals
from h5lite._values.convention import Convention, Proceed
from h5lite._values.edits import Change
from h5lite._values.lookup import members_of, with_view
from h5lite._values.picks import Pick
from h5lite._values.view import View

LIBRARY = "scipy"


def _is_matrix(node: Node) -> bool:
    hint = read_hint(node)
    return node.kind == "group" and hint.container == "sparse" and hint.wrapper is not None


def _read(node: Node, pick: Pick | None = None) -> Any:
    return with_view(node, None, lambda view: view.read(pick, NO_CHOICES))


class _Compressed(SparseView):
    """Its values are narrowed on disk, as any of h5lite's."""

    library = LIBRARY

    def __init__(self, group: Node, layout: str, shape: tuple[int, ...]) -> None:
        data, indices, pointers = (dataset_in(group, name, LIBRARY) for name in ("data", "indices", "indptr"))
        super().__init__(data, layout, shape, data, indices, pointers)
        self._data = data.node

    def values(self, entries: Axis) -> Array:
        values: Array = _read(self._data, Pick((entries,)))
        return values


class _Matrix(DecodedView):
    def __init__(self, group: Node) -> None:
        self._group, self._hint = group, read_hint(group)
        assert self._hint.wrapper is not None
        self.source, self.class_name = dataset_in(group, "data", LIBRARY), literals.wrapper_name(self._hint.wrapper)
        sizes = dataset_in(group, "shape", LIBRARY)
        if len(sizes.shape) != 1 or getattr(shape := _read(sizes.node), "dtype", None) != "int64":
            raise malformed(LIBRARY, "the shape of a sparse matrix is not a vector of integers")
        self.shape = tuple(shape.tolist())

    @property
    def sources(self) -> list[Source]:
        return [dataset_in(self._group, link.name, LIBRARY) for link in self._group.all_links()]

    @property
    def chunk_shape(self) -> None:
        return None

    @property
    def value_dtype(self) -> Any:
        return with_view(dataset_in(self._group, "data", LIBRARY).node, None, lambda view: view.dtype)

    @cached_property
    def _whole(self) -> Any:
        require_scipy()
        parts = {link.name: _read(node) for link, node in members_of(self._group) if isinstance(node, Node)}
        matrix = literals.wrapped(parts, self._hint)
        if matrix is parts:
            raise malformed(LIBRARY, "its arrays no longer make a sparse matrix")
        return matrix

    def decode(self, pick: Pick) -> Any:
        """A part is a matrix of the same class, with the same axes, unless it is one element."""
        if all(isinstance(axis, range) and axis == range(size) for axis, size in zip(pick.axes, self.shape)):
            return self._whole
        layout, is_one = self.class_name[:3], all(isinstance(axis, int) for axis in pick.axes)
        if layout in ("csr", "csc") and len(self.shape) == 2:
            part = _Compressed(self._group, layout, self.shape).decode(pick)
        else:
            part = self._whole.tocsr() if len(self.shape) <= 2 else self._whole
            for axis in range(len(self.shape)):
                part = part[(slice(None),) * axis + (positions(pick.kept(axis)),)]
            part = part.toarray().reshape(())[()] if is_one else part
        return part if is_one else getattr(require_scipy(), self.class_name)(part)

    def convert(self, value: Any, dtype: DType | None) -> Any:
        return converted_sparse(value, dtype)


class Scipy(Convention):
    def view(self, node: Node) -> View | None:
        return _Matrix(node) if _is_matrix(node) else None

    def is_value(self, group: Node) -> bool:
        return _is_matrix(group)

    def edit(self, edit: Transaction, change: Change, proceed: Proceed) -> None:
        for path in (path for part in change.parts(edit.volume) for path in part.paths):
            if any(_is_matrix(node) for node in lineage(edit.volume, path[:-1])):
                raise refusal(LIBRARY, "this is a part of a sparse matrix", "Write the whole matrix anew")
        proceed(change)
