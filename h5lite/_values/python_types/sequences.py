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


def unpack(kind: type, cells: list[Any]) -> Cells:
    has_ints = False
    if kind is np.ndarray:
        if any(cell.ndim != 1 or cell.dtype != cells[0].dtype for cell in cells) or cells[0].dtype.kind not in "iufcb":
            raise MixedError("cells that are arrays are not all vectors of numbers with one dtype")
        items = np.concatenate(cells)
    elif kind in (bytes, bytearray):
        items = np.frombuffer(b"".join(cells), np.uint8)
    else:
        items, has_ints = _flat_numbers(list(chain.from_iterable(cells)), kind)
    spec = Spec("sequence", cell=kind.__name__, of=numbers.unpack_numpy(items).spec._replace(has_ints=has_ints))
    return Cells(spec, Runs(np.fromiter(map(len, cells), np.int64, len(cells)), items))


def _flat_numbers(items: list[Any], cell: type) -> tuple[Array, bool]:
    """The numbers, and whether there were ints among floats."""
    classes = set(map(type, items)) or {float}
    if classes == {int, float} and numbers.are_told_apart_as_floats(items):
        return np.array(items, np.float64), True
    kind = classes.pop()
    if classes or kind not in _DTYPES or (kind is int and not -(1 << 63) <= min(items) <= max(items) < 1 << 63):
        raise MixedError(f"these {cell.__name__}s don't all hold numbers of one class")
    return np.array(items, _DTYPES[kind]), False


def pack(spec: Spec, data: Runs) -> Array:
    items: Any = numbers.pack(spec.inner, Numbers(data.items))
    if spec.cell in ("bytes", "bytearray") and items.dtype != np.uint8:
        raise StaleHintError
    if spec.cell in _CLASSES:
        items = _CLASSES[spec.cell](numbers.with_ints(items).tolist() if spec.inner.has_ints else items.tolist())
    bounds = [0, *np.cumsum(data.values).tolist()]
    return object_array(list(map(items.__getitem__, map(slice, bounds, bounds[1:]))), data.values.shape)
