"""Missing values: cells that hold nothing else, and the nearest kind of array that has a place for one."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.dataspace import Shape
from h5lite._format.dtypes import Array
from h5lite._format.ragged import Ragged
from h5lite._hints.specs import Spec
from h5lite._values.cells import Cells, Codes, Data, Numbers, Runs, Text, mask_of
from h5lite._values.changes.promotion import working_dtype
from h5lite._values.columns.natural import COLUMN
from h5lite._values.python_types import registry

NO_KIND = Spec("none", "object")


def gaps(shape: Shape, spec: Spec = NO_KIND, categories: Any = None) -> Cells:
    """Cells of this spec that are all missing."""
    family, missing = registry.family_of(spec), mask_of(np.ones(shape, np.bool_))
    if family in registry.TEXT_FAMILIES:
        return Cells(spec, Text(Ragged(np.zeros(0, np.uint8), np.zeros(shape, np.int64)), missing))
    if family == "category":
        return Cells(spec, Codes(np.full(shape, -1), categories))
    if family == "sequence":
        return Cells(spec, Runs(np.zeros(shape, np.int64), np.zeros(0, working_dtype(spec.inner)), missing))
    if family in ("raw", "record", "foreign"):
        raise ConversionError("raw bytes and records can't be missing. Fill the gaps first")
    return Cells(spec, Numbers(np.zeros(shape, working_dtype(spec)), missing))


def flags_of(data: Data) -> Array:
    """True where a cell is missing."""
    return np.zeros(data.values.shape, np.bool_) if data.missing is None else data.missing


def is_all_missing(data: Data) -> bool:
    if isinstance(data, Numbers) and data.missing is None and data.values.dtype.kind == "f":
        return bool(np.isnan(data.values).all())
    return 0 in data.values.shape or (data.missing is not None and bool(data.missing.all()))


def able_to_miss(spec: Spec, place: str) -> Spec:
    """The spec itself, if its arrays can hold a missing value."""
    family, holder = registry.family_of(spec), spec.holder
    if holder == "unicode" or (holder == "strings" and spec.na is None):
        return Spec("text", "object", fixed=spec.fixed)
    if family not in ("int", "uint", "bool") or holder not in (None, "sparse"):
        return spec
    if place == COLUMN:
        return spec._replace(holder="nullable")
    return spec._replace(holder="object") if family == "bool" else spec._replace(type="float64")
