"""How a variable's stored numbers stand for its values: the User's Guide's "Attribute Conventions", both ways."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from h5lite._conventions.netcdf.attributes import items_of
from h5lite._conventions.netcdf.marks import malformed
from h5lite._errors import ConversionError
from h5lite._format.dtypes import Array, DType
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.plain_values import value_dtype

FILL, MISSING, SCALE, OFFSET, UNSIGNED = "_FillValue", "missing_value", "scale_factor", "add_offset", "_Unsigned"
APPLIED = frozenset({FILL, MISSING, SCALE, OFFSET, UNSIGNED})

# What was never written, where no _FillValue says. Bytes have too few values to spare one, so theirs isn't masked.
_DEFAULT_FILLS = {"i1": -127, "u1": 255, "i2": -32767, "u2": 65535, "i4": -2147483647, "u4": 4294967295}
_DEFAULT_FILLS |= {"i8": -9223372036854775806, "u8": 18446744073709551614, "f4": 15 << 119, "f8": 15 << 119}
_SLACK = 4  # units in the last place by which two ways to unpack one number may differ


def default_fill(dtype: DType) -> Array:
    """Empty for a type that has none."""
    fill = _DEFAULT_FILLS.get(dtype.str[1:])
    if fill is None:
        return np.empty(0, dtype)
    return np.array([float(fill) if dtype.kind == "f" else fill], dtype)


def _numbers(node: Node, name: str) -> Array:
    """Some programs write these numbers as text."""
    attribute = node.attribute(name)
    items = items_of(attribute) if attribute else np.empty(0)
    try:
        return items if items.dtype.kind in "iuf" else items.astype(np.float64)
    except (TypeError, ValueError):
        if name in (FILL, MISSING):  # such as "N/A", which no number equals
            return np.empty(0)
        raise malformed(f"its {name} is not a number") from None


def _factor(node: Node, name: str) -> Any:
    numbers = _numbers(node, name)
    if len(numbers) > 1:
        raise malformed(f"its {name} is {len(numbers)} numbers")
    return numbers[0] if len(numbers) else None


def _marks(numbers: Array, stored: DType) -> Array:
    """The numbers in the stored type. A float may round, since marks are often given as doubles."""
    with np.errstate(all="ignore"):
        marks = numbers.astype(stored)
    return marks if stored.kind == "f" else marks[marks == numbers]


@dataclass(frozen=True)
class Packing:
    stored: DType
    counted: DType  # the same bytes, unsigned if `_Unsigned` says so
    scale: Any  # numpy scalars, or None
    offset: Any
    gaps: Array  # the stored numbers that mean "missing". The first is the one to write
    declares_gaps: bool

    @classmethod
    def of(cls, variable: StoredDataset) -> Packing:
        node, stored = variable.node, value_dtype(variable.type)
        unsigned = node.attribute(UNSIGNED)
        is_unsigned = stored.kind == "i" and unsigned and str(items_of(unsigned).tolist()).lower() == "['true']"
        counted = np.dtype(f"u{stored.itemsize}") if is_unsigned else stored
        fill, missing = (
            np.concatenate([_marks(numbers, stored), _marks(numbers, counted).view(stored)])
            for numbers in (_numbers(node, FILL), _numbers(node, MISSING))
        )
        implied = default_fill(stored)[: int(stored.itemsize > 1 and not len(fill))]
        gaps = np.array(list(dict.fromkeys([*fill, *missing, *implied])), stored)
        return cls(stored, counted, _factor(node, SCALE), _factor(node, OFFSET), gaps, len(gaps) > len(implied))

    @property
    def is_packed(self) -> bool:
        return self.scale is not None or self.offset is not None

    @property
    def dtype(self) -> DType:
        """Of the values."""
        if not self.is_packed:
            return self.counted
        dtype = np.result_type(self.counted, *(part.dtype for part in (self.scale, self.offset) if part is not None))
        return dtype if dtype.kind == "f" else np.dtype(np.float64)

    def _is_gap(self, raw: Array) -> Array:
        is_gap = np.zeros(raw.shape, np.bool_)
        for gap in self.gaps:
            is_gap |= raw == gap
        return is_gap

    def scaled(self, raw: Array) -> Array:
        """It may be `raw` itself."""
        values = raw.view(self.counted).astype(self.dtype, copy=False)
        with np.errstate(all="ignore"):  # a fill value may overflow
            if self.scale is not None:
                values *= self.scale
            if self.offset is not None:
                values += self.offset
        return values

    def unpack(self, raw: Array, unwritten: Array | None) -> Array:
        """Overwrites `raw`. Integers are masked if the variable declares a mark or is short, or if one is missing."""
        is_gap = self._is_gap(raw)
        if unwritten is not None:
            is_gap |= unwritten
        values = self.scaled(raw)
        if values.dtype.kind == "f":
            values[is_gap] = np.nan
            return values
        if not self.declares_gaps and unwritten is None and not is_gap.any():
            return values
        return np.ma.MaskedArray(values, is_gap, fill_value=next(iter(self.gaps.view(self.counted)), None))

    def pack(self, numbers: Array, is_gap: Array) -> Array:
        """The stored numbers that read as these, or a refusal."""
        if is_gap.any() and not len(self.gaps):
            raise ConversionError(f"this variable of bytes has no {FILL}, so it can't hold a missing value. Set one")
        with np.errstate(all="ignore"):
            raw = np.asarray(self._unscaled(numbers)).astype(self.counted).view(self.stored)
            is_wrong = ~is_gap & ~self._are_equal(self.scaled(raw.copy()), numbers)
        if is_wrong.any():
            raise ConversionError(f"{numbers[is_wrong][0]} can't be stored exactly: {self._way_out()}")
        if (is_taken := self._is_gap(raw) & ~is_gap).any():
            raise ConversionError(
                f"{numbers[is_taken][0]} is this variable's mark for a missing value. Give NaN or a masked value"
            )
        if is_gap.any():
            raw[is_gap] = self.gaps[0] if self.declares_gaps or self.stored.kind != "f" else np.nan
        return raw

    def _unscaled(self, numbers: Array) -> Array:
        if not self.is_packed:
            return numbers
        counts = numbers.astype(np.float64) - (self.offset or 0)
        counts = counts if self.scale is None else counts / self.scale
        return counts if self.stored.kind == "f" else np.rint(counts)

    def _are_equal(self, read: Array, given: Array) -> Array:
        if not self.is_packed:  # both ways, since either comparison alone may round
            return np.asarray((read == given) & (read.astype(given.dtype) == given))
        floats = [dtype for dtype in (self.dtype, given.dtype, self.stored) if dtype.kind == "f"]
        floats += [part.dtype for part in (self.scale, self.offset) if isinstance(part, np.floating)]
        slack = _SLACK * max(float(np.finfo(dtype).eps) for dtype in floats) * (np.abs(read) + abs(self.offset or 0))
        return np.asarray((read == given) | (np.abs(read - given) <= slack))

    def _way_out(self) -> str:
        if not self.is_packed:
            return f"a netCDF variable keeps its type, {self.counted}. Convert to that first, or write it anew"
        return (
            f"this variable holds {self.counted} times {self.scale or 1}, plus {self.offset or 0}. "
            "Round to that first, or write the variable anew"
        )
