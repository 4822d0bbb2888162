"""The halfway house between a user's array and stored elements.

A Python type (`python_types/`) unpacks an array into cells: plain data in one of a few forms, and a spec that says how
to pack them into the same array again. A stored type (`stored_types/`) turns such data into elements, and back.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import Array
from h5lite._format.ragged import Ragged
from h5lite._hints.specs import Spec
from h5lite._objects.nodes.plan import Elements
from h5lite._structures.volume import Volume

Mask: TypeAlias = "Array | None"  # None when nothing is missing


class Numbers(NamedTuple):
    values: Array  # what is missing holds anything
    missing: Mask = None


class Text(NamedTuple):
    """UTF-8, in whichever layout it came."""

    values: Ragged | Array  # runs, or fixed length and padded with NULs. What is missing is empty
    missing: Mask = None

    @property
    def runs(self) -> Ragged:
        runs = self.values if isinstance(self.values, Ragged) else Ragged.from_fixed(self.values)
        return runs._replace(missing=self.missing)

    def fixed(self) -> Array:
        values = self.values
        return values.to_fixed(max(1, int(values.lengths.max(initial=0)))) if isinstance(values, Ragged) else values

    def to_list(self) -> list[str]:
        return self.runs.to_texts()


class Codes(NamedTuple):
    values: Array  # positions in `labels`, or -1
    labels: Any  # a pandas Index

    @property
    def missing(self) -> Mask:
        return mask_of(self.values < 0)


class Runs(NamedTuple):
    """A sequence of numbers in each cell."""

    values: Array  # how many
    items: Array
    missing: Mask = None


class Whole(NamedTuple):
    """Elements that are stored just as they are: raw bytes, or records."""

    values: Array
    missing: None = None


Data: TypeAlias = Numbers | Text | Codes | Runs | Whole


class Cells(NamedTuple):
    spec: Spec
    data: Data


class Column(NamedTuple):
    """Cells, stored."""

    spec: Spec
    elements: Elements
    levels: Any = None  # the categories, if they need a dataset of their own


class Raw(NamedTuple):
    """Elements as they were read. Plain numbers may have been cast on the way."""

    volume: Volume
    type: StoredType
    raw: Array
    levels: Callable[[int], Any] | None = None  # reads one of the dataset's lists of categories


class MixedError(ConversionError):
    """The elements are not all of one kind, so they make no array."""


def mask_of(flags: Any) -> Mask:
    return np.asarray(flags) if flags.any() else None


def spread(present: Array, missing: Mask) -> Array:
    """Put values in the places that aren't missing, and zeros in the others."""
    if missing is None:
        return present
    values = np.zeros(missing.shape, present.dtype)
    values[~missing] = present
    return values


def is_pandas(value: object, *classes: str) -> bool:
    """An isinstance that never imports pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, tuple(getattr(pandas, name) for name in classes))


def brief(value: object) -> str:
    if isinstance(value, np.generic) and value.dtype.kind not in "mM":
        value = value.item()
    if isinstance(value, int) and value.bit_length() > 200:
        return f"an integer of {value.bit_length()} bits"
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def values_of(holder: Any) -> Any:
    """The numpy or pandas array inside a Series or an Index."""
    return holder.to_numpy() if isinstance(holder.dtype, np.dtype) else holder.array


def class_name(kind: type) -> str:
    package = kind.__module__.partition(".")[0]
    return kind.__name__ if package in ("builtins", "__main__") else f"{package}.{kind.__name__}"
