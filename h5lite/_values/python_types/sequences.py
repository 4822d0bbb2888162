"""Cells that each hold bytes, or a list or an array of numbers."""

from __future__ import annotations

from itertools import chain
from typing import Any

import numpy as np

from h5lite._format.dtypes import Array
from h5lite._format.ragged import object_array
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import Spec
from h5lite._values.cells import Cells, MixedError, Numbers, Runs
from h5lite._values.python_types import numbers

_CLASSES: dict[str, Any] = {"list": list, "tuple": tuple, "bytes": bytes, "bytearray": bytearray}
_DTYPES = {bool: np.bool_, int: np.int64, float: np.float64, complex: np.complex128}
_WAY_OUT = "Give each item a row or a column of its own, or make the cells text"


def unpack(kind: type, cells: list[Any]) -> Cells:
    if kind is np.ndarray:
        if any(cell.ndim != 1 or cell.dtype != cells[0].dtype for cell in cells) or cells[0].dtype.kind not in "iufcb":
            raise MixedError("cells that are arrays must be 1-D arrays of numbers with one dtype. Convert them first")
        items = np.concatenate(cells)
    elif kind in (bytes, bytearray):
        items = np.frombuffer(b"".join(cells), np.uint8)
    else:
        items = _flat_numbers(list(chain.from_iterable(cells)), kind)
    spec = Spec("sequence", cell=kind.__name__, of=numbers.unpack_numpy(items).spec)
    return Cells(spec, Runs(np.fromiter(map(len, cells), np.int64, len(cells)), items))


def _flat_numbers(items: list[Any], cell: type) -> Array:
    classes = set(map(type, items)) or {float}
    if classes == {int, float} and all(abs(item) <= 1 << 53 for item in items if type(item) is int):
        classes = {float}
    kind = classes.pop()
    if classes or kind not in _DTYPES or (kind is int and not -(1 << 63) <= min(items) <= max(items) < 1 << 63):
        raise MixedError(f"cells that are {cell.__name__}s must hold only numbers of one kind. {_WAY_OUT}")
    return np.array(items, _DTYPES[kind])


def pack(spec: Spec, data: Runs) -> Array:
    items: Any = numbers.pack(spec.inner, Numbers(data.items))
    if spec.cell in ("bytes", "bytearray") and items.dtype != np.uint8:
        raise StaleHintError
    if spec.cell in _CLASSES:
        items = _CLASSES[spec.cell](items.tolist())
    bounds = [0, *np.cumsum(data.values).tolist()]
    return object_array(list(map(items.__getitem__, map(slice, bounds, bounds[1:]))), data.values.shape)
