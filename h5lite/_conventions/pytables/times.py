"""PyTables' `DateTime64Atom`: 64-bit counts, whose unit is in an attribute. The smallest count is NaT."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from h5lite._conventions.parts import text_of
from h5lite._conventions.views import DecodedView
from h5lite._errors import ConversionError
from h5lite._format import datatypes as types
from h5lite._format.dtypes import Array, DType
from h5lite._hints.specs import Spec
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._values.cells import Text
from h5lite._values.changes.arrangement import as_array
from h5lite._values.changes.time_texts import parsed_times
from h5lite._values.choices import NO_CHOICES
from h5lite._values.picks import Pick
from h5lite._values.python_types import registry
from h5lite._values.python_types.iso8601 import from_iso
from h5lite._values.view import StoredView

UNIT = "DATETIME_UNIT"
_MOST_AXES = 32  # of a dataspace
_TIMES = Spec("datetime")


def time_dtype(dataset: StoredDataset) -> DType | None:
    """None unless it holds times. PyTables ignores a unit on any other type, and one that numpy doesn't know."""
    stored = dataset.type
    while isinstance(stored, types.SequenceType | types.ArrayType):
        stored = stored.base
    if not isinstance(stored, types.IntegerType) or (stored.size, stored.signed) != (8, True):
        return None
    with suppress(TypeError, ValueError):
        dtype = np.dtype(f"M8[{text_of(dataset.node, UNIT) or 'generic'}]")
        unit, count = np.datetime_data(dtype)
        return dtype if unit != "generic" and count > 0 else None
    return None


class TimesView(DecodedView):
    source: StoredDataset

    def __init__(self, dataset: StoredDataset, dtype: DType) -> None:
        self._counts, self._dtype = StoredView(dataset), dtype
        self.source, self.shape = dataset, self._counts.shape
        self.class_name = "ndarray" if self.shape else "datetime64"

    @property
    def value_dtype(self) -> DType:
        return self._dtype

    def decode(self, pick: Pick) -> Any:
        return np.asarray(self._counts.read(pick, NO_CHOICES), np.int64).view(self._dtype)[()]


def as_counts(value: Any, dtype: DType) -> Array:
    """New times, dates, ISO 8601 texts and gaps, in the stored unit."""
    values = as_array(value, _TIMES, _MOST_AXES)
    spec, data = registry.unpack(values)
    if spec.type == "none" or not values.size:
        return np.full(values.shape, "NaT", dtype).view(np.int64)
    if spec.type not in ("datetime", "date", "text") or not isinstance(data, Text):
        raise ConversionError(f"this array holds {dtype}, and the new values are not times", "Convert them first")
    if spec.zone is not None:
        raise ConversionError("PyTables' times have no zone", "Use tz_convert(None) first")
    if spec.type == "text":
        parsed_times(_TIMES, data)  # which refuses an offset
    return from_iso(data, dtype).view(np.int64)
