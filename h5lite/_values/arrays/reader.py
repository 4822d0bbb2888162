"""The view of elements of one kind: a scalar, an array, a list, bytes, a Series or a labelled matrix."""

from __future__ import annotations

import json
from math import prod
from typing import Any

import numpy as np

from h5lite._format import datatypes as types
from h5lite._format.dtypes import Array, DType
from h5lite._hints.hint import Hint, StaleHintError
from h5lite._hints.specs import Spec
from h5lite._objects.nodes.plain_values import value_dtype
from h5lite._objects.nodes.source import Source
from h5lite._values.arrays.matrices import read_labelled_matrix
from h5lite._values.arrays.writer import natural_class
from h5lite._values.choices import NO_CHOICES, Scope, Traits
from h5lite._values.columns import literals
from h5lite._values.columns.indexes import as_series, read_index
from h5lite._values.columns.literals import wrapped, wrapper_name
from h5lite._values.columns.natural import ARRAY, COLUMN, SCALAR, natural_spec
from h5lite._values.columns.slots import read_slots, scale_of, whole_slot
from h5lite._values.picks import Pick
from h5lite._values.python_types.registry import is_number
from h5lite._values.view import SKIPPED, StoredView, View, numpy_dtype, refuse_columns

_PLACES = {
    "scalar": SCALAR,
    "json": SCALAR,
    "series": COLUMN,
    "index": COLUMN,
    "labels": COLUMN,
    "matrix_frame": COLUMN,
}


_BYTES = {"bytes": bytes, "bytearray": bytearray}
_ANY_RANK = ("ndarray", "list", "tuple")


_RANKS = {
    "scalar": 0,
    "json": 0,
    "matrix": 2,
    **dict.fromkeys(("series", "index", "labels", "array", "bytes", "bytearray"), 1),
}


class ArrayView(View):
    """Elements of one kind, in whatever holds them."""

    def __init__(self, source: Source, hint: Hint) -> None:
        self.source, self.hint = source, hint
        self.shape = source.shape + value_dtype(source.type).shape
        self.container: str = hint.container or self._natural_container()
        if hint.container not in (None, *_ANY_RANK) and _RANKS.get(self.container) != len(self.shape):
            raise StaleHintError
        if hint.nest is not None and len(hint.nest) != len(self.shape):
            raise StaleHintError
        values = hint.values
        if self.container == "labels":  # asked for by name
            values = None if values is None or values.type == "text" else values
            self.container = "ndarray" if values is None else "array"
        self.has_attrs = self.container in ("series", "matrix_frame")
        has_own_axes = bool(self.shape) and not source.shape
        self.slot = whole_slot(source, values, ARRAY if has_own_axes else _PLACES.get(self.container, ARRAY))

    def _natural_container(self) -> str:
        source, shape = self.source, self.shape
        container = natural_class(source.type, len(source.shape), natural_spec(source.type, ARRAY))
        if container == "bytes" or shape != source.shape or len(shape) not in (1, 2):
            return container
        if not any(scale_of(source, axis, size) for axis, size in enumerate(shape)):
            return container
        return "series" if len(shape) == 1 else "matrix_frame"

    @property
    def dtype(self) -> DType:
        slot = self.slot
        if self.container in ("list", "tuple", "scalar") and is_number(slot.spec):  # Python's numbers as numpy's
            slot = slot._replace(hinted=Spec(slot.spec.type))
        return numpy_dtype(slot.empty().dtype)

    @property
    def length(self) -> int:
        return prod(self.shape)

    def value_class(self) -> str:
        if self.hint.wrapper is not None:
            return wrapper_name(self.hint.wrapper)
        if self.container in ("scalar", "json"):  # one element, which may be a missing one
            return type(self.read(None, NO_CHOICES)).__name__
        if self.container in ("array", "index", "ndarray"):
            return type(self.read(Pick.nothing(self.shape), NO_CHOICES)).__name__
        return {"series": "Series", "matrix_frame": "DataFrame"}.get(self.container, self.container)

    def read(self, pick: Pick | None, scope: Scope, columns: list[Any] | None = None) -> Any:
        choice = scope.pick(Traits("bytes")) if self.container == "bytes" else self.slot.choose(scope)
        if choice.word == "skip":
            return SKIPPED
        if choice.word == "stored":
            return StoredView(self.source).read(pick, scope, columns)
        if self.container == "matrix_frame":
            return read_labelled_matrix(self.slot, pick or Pick.everything(self.shape), choice, columns)
        refuse_columns(columns)
        values = read_slots([(self.slot, choice)], pick)[0]
        if self.container == "series":
            return self._series(values, pick or Pick.everything(self.shape))
        is_converted = choice.dtype is not None
        is_vector = self.container == "index" or (self.container == "array" and not is_converted)
        if is_vector and not (pick and isinstance(pick.axes[0], int)):
            return self._pandas_vector(values)
        return self._contained(values, pick, is_converted)

    def _contained(self, values: Any, pick: Pick | None, is_converted: bool) -> Any:
        """The elements in the class that held them."""
        if self.container in _BYTES:
            values = _BYTES[self.container](values.tobytes())
        if pick:
            values = pick.finish(values, len(self.source.shape))
        is_one_item = pick is not None and bool(pick.axes) and all(isinstance(axis, int) for axis in pick.axes)
        if is_one_item or not isinstance(values, np.ndarray) or self.container == "ndarray":
            return values
        if self.container in ("scalar", "json"):
            return self._scalar(values[()])
        if self.container == "matrix":
            return values.view(np.matrix) if values.ndim == 2 else values
        return values if is_converted else self._list(values, pick)

    def _scalar(self, value: Any) -> Any:
        if self.container == "json":
            return _parsed(value)
        is_one_byte = isinstance(value, np.void) and not self.hint and self.source.type == types.OpaqueType(1)
        return value.tobytes() if is_one_byte else value

    def _list(self, values: Array, pick: Pick | None) -> Any:
        if not values.ndim:
            return values.item()
        nest = self.hint.nest or (self.container, *["list"] * (len(self.shape) - 1))
        if pick is None:
            return wrapped(_nested(values.tolist(), list(nest)), self.hint)
        return _nested(values.tolist(), [name for name, axis in zip(nest, pick.axes) if not isinstance(axis, int)])

    def _pandas_vector(self, values: Any) -> Any:
        import pandas as pd

        if self.container == "array":
            if not isinstance(values, np.ndarray):
                return values
            return pd.array(values) if values.dtype.kind in "mM" else pd.arrays.NumpyExtensionArray(values)
        step = self.hint.row_index.step
        if step is not None and values.dtype == np.int64 and np.all(np.diff(values) == step):
            start = int(values[0]) if len(values) else 0
            values = pd.RangeIndex(start, start + step * len(values), step)
        return literals.restore_index([values], self.hint.row_index)

    def _series(self, values: Any, pick: Pick) -> Any:
        if isinstance(pick.axes[0], int):
            return as_series(values).iloc[0]
        index = read_index(self.source, self.hint.row_index, self.shape[0], pick.kept(0))
        return as_series(values, index, literals.key_from(self.hint.name))


def _parsed(text: object) -> Any:
    if not isinstance(text, str):
        raise StaleHintError
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise StaleHintError from error


def _nested(items: list[Any], nest: list[str]) -> Any:
    if "tuple" not in nest:
        return items
    rows = [_nested(item, nest[1:]) for item in items] if len(nest) > 1 else items
    return tuple(rows) if nest[0] == "tuple" else rows
