"""The base of the views that decode another library's value, and how `as_` applies to what they decode."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.dtypes import DType
from h5lite._values.cells import is_pandas
from h5lite._values.choices import Choice, Scope, Traits
from h5lite._values.columns import slots
from h5lite._values.columns.indexes import as_series
from h5lite._values.columns.natural import COLUMN
from h5lite._values.picks import Pick
from h5lite._values.python_types import registry
from h5lite._values.stored_types.casts import cast
from h5lite._values.stored_types.missing import with_na
from h5lite._values.view import SKIPPED, View, numpy_dtype, refuse_columns

_FAMILIES = {"i": "int", "u": "uint", "f": "float", "c": "complex", "b": "bool", "M": "datetime", "m": "timedelta"}


def choose(scope: Scope, dtype: Any) -> Choice:
    """What `as_` says of decoded values with this numpy or pandas dtype."""
    if scope.rules is None:
        return scope.overall
    family = "category" if dtype.name == "category" else _FAMILIES.get(dtype.kind, "str")
    return scope.pick(Traits(family, lambda: (dtype.name.lower(),)))


def converted(value: Any, dtype: DType | None) -> Any:
    """The decoded value in the dtype that the caller chose, if they chose one. Only floats may round."""
    if dtype is None:
        return value
    if isinstance(value, np.ma.MaskedArray):
        return np.ma.MaskedArray(converted(value.filled(0), dtype), value.mask)
    if dtype.kind == "O":
        return np.asarray(value, object)[()]
    if getattr(getattr(value, "dtype", None), "numpy_dtype", None) is not None:
        return _converted_nullable(value, dtype)
    array = np.asarray(value)
    if array.dtype.kind in "iufcb" and dtype.kind in "iufcb":
        return cast(array, dtype, rounds=True)[()]
    if _is_of_kind(array, dtype) and _is_unchanged(result := array.astype(dtype), array):
        return result[()]
    raise ConversionError(f"these values can't be read as {dtype} exactly. Leave as_ out, and convert the result")


def _converted_nullable(value: Any, dtype: DType) -> Any:
    missing, numbers = value.isna(), converted(value.to_numpy(value.dtype.numpy_dtype, na_value=0), dtype)
    if not missing.any():
        return numbers
    if dtype.kind not in "fc":
        raise ConversionError(
            f"{dtype} can't hold the missing value at position {missing.argmax()}. Choose a float type"
        )
    return with_na(numbers, missing)


def _is_of_kind(array: Any, dtype: DType) -> bool:
    if dtype.kind in "UT":
        return all(isinstance(item, str) for item in array.flat)
    return dtype.kind in "MmS" and array.dtype.kind == dtype.kind


def _is_unchanged(result: Any, array: Any) -> bool:
    return np.array_equal(result.astype(array.dtype), array, equal_nan=array.dtype.kind in "Mm")


def as_chosen(values: Any, choice: Choice) -> Any:
    """A column as `as_` wants it."""
    if not choice.is_nullable or choice.dtype is None:
        return converted(values, choice.dtype)
    return slots.as_chosen(*registry.unpack(values), choice, COLUMN)


class DecodedView(View):
    """A value that is not a frame. A subclass sets `source`, `shape` and `class_name`, and writes `decode`."""

    class_name = "ndarray"

    def decode(self, pick: Pick) -> Any:
        """The part of the value that is picked. An axis that an int picks is dropped."""
        raise NotImplementedError

    @property
    def value_dtype(self) -> Any:
        """numpy's or pandas' dtype of the elements."""
        nothing = self.decode(Pick.nothing(self.shape))
        return nothing.dtype if hasattr(nothing, "dtype") else np.asarray(nothing).dtype

    @property
    def dtype(self) -> DType:
        return numpy_dtype(self.value_dtype)

    @property
    def length(self) -> int:
        return prod(self.shape)

    def dimnames(self) -> list[list[Any] | None]:
        return [None] * len(self.shape)

    def names(self) -> list[Any]:
        return []

    def convert(self, value: Any, dtype: DType | None) -> Any:
        return converted(value, dtype)

    def read(self, pick: Pick | None, scope: Scope, columns: list[Any] | None = None) -> Any:
        refuse_columns(columns)
        choice = scope.overall if scope.rules is None else choose(scope, self.value_dtype)
        if choice.word == "skip":
            return SKIPPED
        value = self.decode(pick or Pick.everything(self.shape))
        if not choice.is_nullable:
            return self.convert(value, choice.dtype)
        if is_pandas(value, "Series"):
            return as_series(as_chosen(value.array, choice), value.index, value.name)
        return as_chosen(value if hasattr(value, "isna") else np.asanyarray(value), choice)
