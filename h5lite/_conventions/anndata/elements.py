"""The views of anndata's elements. Its arrays of numbers or text, and its scalars, need none of their own."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from h5lite._conventions.errors import malformed, unsupported
from h5lite._conventions.frames import FrameView, Rows, as_text
from h5lite._conventions.parts import dataset_in, is_ours, member_of, plain_attribute, read_plain, text_of
from h5lite._conventions.sparse import SparseView
from h5lite._conventions.views import DecodedView
from h5lite._format import datatypes as types
from h5lite._format.dtypes import Array
from h5lite._format.ragged import object_array
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.labels import is_column_table
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.plain_values import value_dtype
from h5lite._objects.nodes.references import decode_targets
from h5lite._objects.nodes.source import Source
from h5lite._values.cells import is_pandas
from h5lite._values.choices import NO_CHOICES
from h5lite._values.lookup import with_view
from h5lite._values.picks import Pick
from h5lite._values.view import View

LIBRARY = "anndata"
FRAME, CATEGORICAL = "dataframe", "categorical"
NULLABLE = ("nullable-integer", "nullable-boolean", "nullable-string-array")
SPARSE = ("csr_matrix", "csc_matrix")
VALUES = (FRAME, CATEGORICAL, *NULLABLE, *SPARSE, "awkward-array")  # groups that are one value


def kind_of(node: Node) -> str | None:
    if is_column_table(node):  # which may pass for a frame of anndata's too
        return None
    old_sparse = text_of(node, "h5sparse_format")
    return text_of(node, "encoding-type") or (old_sparse and f"{old_sparse}_matrix")


def is_value(node: Node) -> bool:
    return node.kind == "group" and kind_of(node) in VALUES


def _vector(group: Node, name: str) -> StoredDataset:
    dataset = dataset_in(group, name, LIBRARY)
    if len(dataset.shape) != 1 or value_dtype(dataset.type).shape:
        raise malformed(LIBRARY, f"its member {name!r} is not a vector")
    return dataset


def _as_column(node: Node, rows: Rows) -> Any:
    """Text becomes pandas' own, as it does when anndata puts it into a frame."""
    values = with_view(node, None, lambda view: view.read(Pick((rows,)), NO_CHOICES))
    if node.kind == "group":
        return values
    if is_pandas(values, "Series"):
        return values.array
    dataset = StoredDataset(node)
    if isinstance(values, list | tuple | bytes):
        return as_text(object_array(values)) if isinstance(dataset.type, types.StringType) else np.array(values)
    if is_pandas(values, "DataFrame") or getattr(values.dtype, "names", None):
        raise malformed(LIBRARY, f"the column {node.path[-1]!r} holds records")
    return as_text(values) if isinstance(dataset.type, types.StringType) and not is_ours(dataset) else values


def _as_index(values: Any) -> Any:
    import pandas as pd

    if isinstance(values, pd.Index):
        return values
    return pd.Index(values, object if values.dtype == object else None)


class _Vector(DecodedView):
    """One of pandas' arrays."""

    def rows(self, rows: Rows) -> Any:
        raise NotImplementedError

    def value_class(self) -> str:
        return type(self.rows(range(0))).__name__

    def decode(self, pick: Pick) -> Any:
        values = self.rows(pick.kept(0))
        return values[0] if isinstance(pick.axes[0], int) else values


class _Categorical(_Vector):
    def __init__(self, codes: StoredDataset, categories: Node, is_ordered: bool) -> None:
        self.source, self.shape, self._categories, self._is_ordered = codes, codes.shape, categories, is_ordered
        is_plain = categories.kind == "dataset" and not categories.attribute("categories")
        if len(self.shape) != 1 or not (is_plain or kind_of(categories) in NULLABLE):
            raise malformed(LIBRARY, "the codes or the categories of a categorical are not a plain vector")

    @cached_property
    def _labels(self) -> Any:
        shape = with_view(self._categories, None, lambda view: view.shape)
        if len(shape) != 1:
            raise malformed(LIBRARY, "the categories of a categorical are not a vector")
        return _as_index(_as_column(self._categories, range(shape[0])))

    def rows(self, rows: Rows) -> Any:
        import pandas as pd

        codes, labels = read_plain(self.source, Pick((rows,))), self._labels
        try:
            return pd.Categorical.from_codes(codes, labels, self._is_ordered)
        except (ValueError, TypeError) as error:
            raise malformed(LIBRARY, str(error).rstrip(".")) from None


def is_old_categorical(node: Node) -> bool:
    """In version 0.7 the codes refer to their categories."""
    pointer = node.attribute("categories")
    return pointer is not None and isinstance(pointer.type, types.ReferenceType) and pointer.space.size == 1


def _old_categorical(codes: StoredDataset) -> _Categorical:
    pointer = codes.node.require_attribute("categories")
    assert isinstance(pointer.type, types.ReferenceType)
    (target,) = decode_targets(codes.volume, pointer.read_raw(), pointer.type)
    if target is None:
        raise malformed(LIBRARY, "the reference to its categories is null")
    categories = Node(codes.volume, target.address, (*codes.node.path, "categories"))
    return _Categorical(codes, categories, _flag(categories, "ordered"))


def _flag(node: Node, name: str) -> bool:
    return plain_attribute(node, name) in (True, [True])


class _Nullable(_Vector):
    source: StoredDataset

    def __init__(self, group: Node, kind: str) -> None:
        self.source, self._mask = _vector(group, "values"), _vector(group, "mask")
        self.shape, self._kind = self.source.shape, kind
        self._text_dtype = "str" if text_of(group, "na-value") == "NaN" else "string"
        is_text = isinstance(self.source.type, types.StringType)
        is_of_kind = is_text if kind == "nullable-string-array" else value_dtype(self.source.type).kind in "iub"
        if self._mask.shape != self.shape or value_dtype(self._mask.type).kind not in "iub" or not is_of_kind:
            raise malformed(LIBRARY, f"the values and the mask don't make a {kind}")

    def rows(self, rows: Rows) -> Any:
        import pandas as pd

        values, mask = (read_plain(part, Pick((rows,))) for part in (self.source, self._mask))
        if self._kind == "nullable-string-array":
            texts = np.char.decode(values, "utf-8", "surrogateescape") if values.dtype.kind == "S" else values
            return as_text(np.where(mask, np.array(np.nan, object), texts), self._text_dtype)
        if self._kind == "nullable-integer" and values.dtype.kind != "b":
            return pd.arrays.IntegerArray(values, mask.astype(bool))
        return pd.arrays.BooleanArray(values.astype(bool), mask.astype(bool))


class _Sparse(SparseView):
    library = LIBRARY


def _sparse(group: Node, kind: str) -> SparseView:
    shape = plain_attribute(group, "shape") or plain_attribute(group, "h5sparse_shape")
    if not isinstance(shape, list) or not all(isinstance(size, int) for size in shape):
        raise malformed(LIBRARY, "a sparse matrix has no shape")
    data, indices, pointers = (_vector(group, name) for name in ("data", "indices", "indptr"))
    return _Sparse(data, kind[:3], tuple(shape), data, indices, pointers)


def column_order(frame: Node) -> list[str]:
    stored = plain_attribute(frame, "column-order")
    names = stored if isinstance(stored, list) else [stored]
    if not all(isinstance(name, str | bytes) for name in names):
        raise malformed(LIBRARY, "a frame's attribute 'column-order' is not a list of names")
    return [name if isinstance(name, str) else name.decode(errors="surrogateescape") for name in names]


class Frame(FrameView):
    has_attrs = True

    def __init__(self, group: Node) -> None:
        import pandas as pd

        names, self._group = column_order(group), group
        self._index_name = text_of(group, "_index") or "_index"
        self._index = self._column(self._index_name)
        source, shape = with_view(self._index, None, lambda view: (view.source, view.shape))
        if len(shape) != 1:
            raise malformed(LIBRARY, "the index of a frame is not a vector")
        super().__init__(source, shape[0], pd.Index(names) if names else pd.RangeIndex(0))
        self._nodes: dict[int, Node] = {}

    def _column(self, name: str) -> Node:
        node = member_of(self._group, name, LIBRARY)
        if node.kind != "dataset" and kind_of(node) not in (CATEGORICAL, *NULLABLE):
            raise malformed(LIBRARY, f"the member {name!r} of a frame is not a column")
        return node

    def column(self, at: int) -> Node:
        if at not in self._nodes:
            node = self._column(self.labels[at])
            if (shape := with_view(node, None, lambda view: view.shape)) != self.shape[:1]:
                raise malformed(LIBRARY, f"a frame has {self.shape[0]} rows, and {node.path[-1]!r} the shape {shape}")
            self._nodes[at] = node
        return self._nodes[at]

    @property
    def sources(self) -> list[Source]:
        nodes = [self._index, *map(self.column, range(self.shape[1]))]
        return [with_view(node, None, lambda view: view.source) for node in nodes]

    def read_index(self, rows: Rows) -> Any:
        index = _as_index(_as_column(self._index, rows))
        return index if self._index_name == "_index" else index.rename(self._index_name)

    def read_columns(self, places: list[int], rows: Rows) -> list[Any]:
        columns = [_as_column(self.column(at), rows) for at in places]
        return [column.to_numpy() if type(column).__name__ == "NumpyExtensionArray" else column for column in columns]


class _Plain(DecodedView):
    """Records, whose text is `str`; bytes; and an array with no axes."""

    def __init__(self, dataset: StoredDataset, kind: str | None) -> None:
        self.source, self.shape, self._kind = dataset, dataset.shape, kind

    def value_class(self) -> str:
        return "ndarray" if self.shape else type(self.decode(Pick(()))).__name__

    def names(self) -> list[Any]:
        return list(self.dtype.names or ())

    def decode(self, pick: Pick) -> Any:
        values = read_plain(self.source, pick)
        if self._kind == "bytes" and not self.shape:
            return values.item()
        values = _with_text(values) if values.dtype.names else values
        return pick.finish(values, len(self.shape)) if self.shape else values[()]


def _with_text(records: Array) -> Array:
    fields = {name: records[name] for name in records.dtype.names or ()}
    for name, field in fields.items():
        if field.dtype.kind == "S":
            fields[name] = np.char.decode(field, "utf-8", "surrogateescape").astype(f"U{field.itemsize}")
        elif field.dtype == object:
            texts = [item.decode(errors="surrogateescape") if isinstance(item, bytes) else item for item in field.flat]
            fields[name] = object_array(texts, field.shape)
    result = np.empty(
        records.shape, [(name, field.dtype, field.shape[records.ndim :]) for name, field in fields.items()]
    )
    for name, field in fields.items():
        result[name] = field
    return result


def _dataset_view(dataset: StoredDataset, kind: str | None) -> View | None:
    if is_ours(dataset) or dataset.space.shape is None:
        return None
    dtype = value_dtype(dataset.type)
    is_number = dtype.kind in "iufcb" and not dataset.shape
    if (
        dtype.names
        or kind == "bytes"
        or (kind == "array" and dtype.kind == "S")
        or (is_number and kind in ("array", None))
    ):
        return _Plain(dataset, kind)
    return _old_categorical(dataset) if is_old_categorical(dataset.node) else None


def view_of(node: Node) -> View | None:
    kind = kind_of(node)
    if node.kind == "dataset":
        return _dataset_view(StoredDataset(node), kind)
    if kind == FRAME:
        return Frame(node)
    if kind == CATEGORICAL:
        return _Categorical(_vector(node, "codes"), member_of(node, "categories", LIBRARY), _flag(node, "ordered"))
    if kind in NULLABLE:
        return _Nullable(node, kind)
    if kind in SPARSE:
        return _sparse(node, kind)
    if kind == "awkward-array":
        raise unsupported(LIBRARY, "an Awkward Array")
    return None
