"""The view of elements of one kind: a scalar, an array, a list, bytes, a Series or a labelled matrix."""

from __future__ import annotations

import json
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np

from h5lite._format import datatypes as types
from h5lite._format.dtypes import DType
from h5lite._hints.hint import Hint, StaleHintError
from h5lite._hints.specs import DEFAULT_INDEX, Spec
from h5lite._objects.nodes.plain_values import value_dtype
from h5lite._objects.nodes.source import Source
from h5lite._values.arrays.writer import natural_class
from h5lite._values.choices import Scope, Traits
from h5lite._values.columns import literals
from h5lite._values.columns.indexes import as_series, column_positions, read_index
from h5lite._values.columns.literals import wrapped, wrapper_name
from h5lite._values.columns.natural import ARRAY, COLUMN, SCALAR, natural_spec
from h5lite._values.columns.slots import read_labels, read_slots, scale_of, whole_slot
from h5lite._values.picks import Pick
from h5lite._values.python_types.registry import is_number
from h5lite._values.view import SKIPPED, StoredView, View, refuse_columns

_PLACES = {
    "scalar": SCALAR,
    "json": SCALAR,
    "series": COLUMN,
    "index": COLUMN,
    "labels": COLUMN,
    "matrix_frame": COLUMN,
}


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
        dtype = (
            self.slot._replace(hinted=_unboxed(self.slot.spec)).empty()
            if self.container in ("list", "tuple", "scalar")
            else self.slot.empty()
        ).dtype
        return dtype if isinstance(dtype, np.dtype) else np.dtype(object)

    @property
    def length(self) -> int:
        return prod(self.shape)

    def value_class(self) -> str:
        if self.hint.wrapper is not None:
            return wrapper_name(self.hint.wrapper)
        if self.container in ("scalar", "json"):  # one element, which may be a missing one
            return type(self.read(None, Scope())).__name__
        if self.container in ("array", "index", "ndarray"):
            return type(self.read(Pick(tuple(range(0) for _ in self.shape)), Scope())).__name__
        return {"series": "Series", "matrix_frame": "DataFrame"}.get(self.container, self.container)

    def read(self, pick: Pick | None, scope: Scope, columns: list[Any] | None = None) -> Any:
        holder = self.container
        choice = self.slot.choose(scope) if holder != "bytes" else scope.pick(Traits("bytes"))
        if choice.word == "skip":
            return SKIPPED
        if choice.word == "stored":
            return StoredView(self.source).read(pick, scope, columns)
        if holder == "matrix_frame":
            return self._read_matrix(pick or Pick.everything(self.shape), choice, columns)
        refuse_columns(columns)
        values = read_slots([(self.slot, choice)], pick)[0]
        if holder == "series":
            return self._series(values, pick or Pick.everything(self.shape))
        is_plain = holder == "array" and choice.dtype is not None
        if holder in ("array", "index") and not is_plain and not (pick and isinstance(pick.axes[0], int)):
            return self._pandas_vector(values, pick)
        if holder in ("bytes", "bytearray"):
            values = (bytes if holder == "bytes" else bytearray)(values.tobytes())
        if pick:
            values = pick.finish(values, len(self.source.shape))
        value = self._contained(values, pick, choice.dtype is not None)
        return wrapped(value, self.hint) if pick is None and isinstance(value, list) else value

    def _contained(self, values: Any, pick: Pick | None, is_converted: bool) -> Any:
        holder = self.container
        if not isinstance(values, np.ndarray) or holder == "ndarray":
            return values
        if holder == "json":
            return _parsed(values.item())
        if holder == "scalar":
            value = values[()]
            return (
                value.tobytes()
                if isinstance(value, np.void) and not self.hint and self.source.type == types.OpaqueType(1)
                else value
            )
        if holder == "matrix":
            return values.view(np.matrix) if values.ndim == 2 else values
        if is_converted or (pick and all(isinstance(axis, int) for axis in pick.axes)):
            return values
        nest = self.hint.nest or (holder, *["list"] * (len(self.shape) - 1))
        kept = [name for axis, name in enumerate(nest) if not (pick and isinstance(pick.axes[axis], int))]
        return _nested(values.tolist(), kept) if values.ndim else values.tolist()

    def _pandas_vector(self, values: Any, pick: Pick | None) -> Any:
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

    def _read_matrix(self, pick: Pick, choice: Any, columns: list[Any] | None) -> Any:
        import pandas as pd

        scale = scale_of(self.source, 1, self.shape[1])
        labels = literals.as_index(read_labels(scale, range(self.shape[1]))) if scale else pd.RangeIndex(self.shape[1])
        if columns is not None:
            pick = Pick((pick.axes[0], np.array(column_positions(labels, columns), np.int64)))
        slot = self.slot._replace(place=ARRAY) if self.slot.spec.type == "text" else self.slot
        values = read_slots([(slot, choice)], pick)[0]
        if all(isinstance(axis, int) for axis in pick.axes):
            return values[0, 0]
        labels = (
            labels
            if len(labels) == values.shape[1] and isinstance(pick.axes[1], range) and pick.axes[1].step == 1
            else labels.take(list(pick.kept(1)))
        )
        frame = pd.DataFrame(
            values,
            read_index(self.source, DEFAULT_INDEX, self.shape[0], pick.kept(0)),
            labels,
            object if values.dtype == object else None,
            copy=False,
        )
        if self.slot.spec.type == "text":
            with suppress(ValueError):  # bytes that aren't UTF-8 stay in objects
                return frame.astype(self.slot.empty().dtype)
        return frame


def _parsed(text: object) -> Any:
    if not isinstance(text, str):
        raise StaleHintError
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise StaleHintError from error


def _unboxed(spec: Spec) -> Spec:
    """Python's numbers as numpy's."""
    return Spec(spec.type) if is_number(spec) else spec


def _nested(items: list[Any], nest: list[str]) -> Any:
    if "tuple" not in nest:
        return items
    rows = [_nested(item, nest[1:]) for item in items] if len(nest) > 1 else items
    return tuple(rows) if nest[0] == "tuple" else rows
