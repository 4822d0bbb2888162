"""Raw elements as text, many at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import pairwise
from math import prod
from typing import NamedTuple

import numpy as np

from h5lite._display.ddl.printer import INDENT
from h5lite._display.ddl.spelling import label_value, string_value
from h5lite._format import datatypes as types
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import Array, raw_dtype, viewed
from h5lite._format.ragged import byte_table
from h5lite._objects.nodes.plain_values import decode, read_text
from h5lite._objects.nodes.references import Referent, decode_targets
from h5lite._objects.nodes.source import field_view
from h5lite._structures.global_heap import as_pointers, read_runs
from h5lite._structures.volume import Volume

_BATCH_BYTES = 1 << 17  # as text, in Python objects, they are up to 100 times larger
_DOUBLE = np.finfo(np.float64)


def _floats(values: Array, form: str = "%g") -> list[str]:
    with np.errstate(all="ignore"):
        doubles = values.astype(np.float64)
    texts = (f"{form} " * len(values) % tuple(doubles.tolist())).split()
    for at in np.flatnonzero(np.isnan(doubles) & np.signbit(values)):  # C prints the sign of a NaN
        texts[at] = "-nan"
    if values.itemsize > doubles.itemsize:
        is_beyond = (np.abs(doubles) < _DOUBLE.tiny) | np.isinf(doubles)
        for at in np.flatnonzero(is_beyond & np.isfinite(values) & (values != 0)):
            digits, _, power = np.format_float_scientific(values[at], 5, False, sign="+" in form).partition("e")
            texts[at] = f"{digits.rstrip('0').rstrip('.')}e{power}"
    return texts


def _hexadecimal(table: Array) -> list[str]:
    rows = np.ascontiguousarray(table).view(f"V{table.shape[1]}").reshape(-1).tolist()
    return ["0x" + row.hex() if len(row) == 1 else row.hex(":") for row in rows]


def _little_endian(values: Array) -> Array:
    return byte_table(values.astype(values.dtype.newbyteorder("<")))


def _heap_bytes(volume: Volume, raw: Array, stored: StoredType) -> Array:
    """For each element, how much its own pointers lead to."""
    sizes = np.zeros(len(raw), np.int64)
    if types.is_variable(stored):
        item_size = stored.base.size if isinstance(stored, types.SequenceType) else 1
        sizes += as_pointers(volume, raw)["length"].astype(np.int64) * item_size
    elif isinstance(stored, types.CompoundType):
        for _, offset, member in stored.members:
            sizes += _heap_bytes(volume, field_view(raw, offset, raw_dtype(member)), member)
    elif isinstance(stored, types.ArrayType) and types.has_addresses(stored):
        items = viewed(raw, stored.base, stored.shape).reshape(-1)
        sizes += _heap_bytes(volume, items, stored.base).reshape(len(raw), -1).sum(1)
    return sizes


class Speller(NamedTuple):
    volume: Volume
    name_target: Callable[[Referent | None, types.ReferenceType], str]

    def batches(self, raw: Array, stored: StoredType, level: int) -> Iterator[list[str]]:
        """The texts of a flat array, in lists of bounded size."""
        step = max(1, _BATCH_BYTES // max(4, stored.size))
        for start in range(0, len(raw), step):
            for piece in self._pieces(raw[start : start + step], stored):
                yield self.spell(piece, stored, level)

    def _pieces(self, raw: Array, stored: StoredType) -> list[Array]:
        """Cut so that what each piece's pointers lead to is bounded too."""
        if not types.has_addresses(stored):
            return [raw]
        sizes = _heap_bytes(self.volume, raw, stored)
        bytes_before = np.cumsum(sizes) - sizes
        piece_numbers = bytes_before // (8 * _BATCH_BYTES)
        return np.split(raw, np.flatnonzero(np.diff(piece_numbers)) + 1)

    def spell(self, raw: Array, stored: StoredType, level: int) -> list[str]:
        """`level` is the indentation that an element of several lines ends at."""
        if not len(raw):
            return []
        match stored:
            case types.IntegerType() | types.FloatType() | types.ComplexType():
                return self._numbers(raw, stored)
            case types.StringType():
                return self._strings(raw, stored)
            case types.EnumType():
                return self._labels(raw, stored)
            case types.CompoundType():
                return self._records(raw, stored, level)
            case types.ArrayType():
                return self._arrays(raw, stored, level)
            case types.SequenceType():
                return self._sequences(raw, stored, level)
            case types.ReferenceType():
                return [self.name_target(target, stored) for target in decode_targets(self.volume, raw, stored)]
        return _hexadecimal(byte_table(raw))

    def _numbers(self, raw: Array, stored: types.IntegerType | types.FloatType | types.ComplexType) -> list[str]:
        if isinstance(stored, types.FloatType):
            return _floats(decode(self.volume, raw, stored))
        if isinstance(stored, types.ComplexType):
            real, imaginary = decode(self.volume, viewed(raw, stored.base, (2,)), stored.base).T
            return [f"{a}{b}i" for a, b in zip(_floats(real), _floats(imaginary, "%+g"))]
        if stored.role == "integer":
            return list(map(str, decode(self.volume, raw, stored).tolist()))
        table = byte_table(raw)
        return _hexadecimal(table[:, ::-1] if stored.big_endian else table)

    def _strings(self, raw: Array, stored: types.StringType) -> list[str]:
        if not stored.variable and stored.padding != types.NULL_TERMINATED:
            return list(map(string_value, raw.view(f"V{stored.size}").tolist()))
        runs = read_text(self.volume, raw, stored)
        texts = list(map(string_value, runs.to_bytes()))
        if runs.missing is not None:
            for at in np.flatnonzero(runs.missing):
                texts[at] = "NULL"
        return texts

    def _labels(self, raw: Array, stored: types.EnumType) -> list[str]:
        values, labels = decode(self.volume, raw, stored.base), dict(zip(stored.codes, stored.labels))
        codes, firsts, places = np.unique(values, return_index=True, return_inverse=True)
        unnamed = _hexadecimal(byte_table(raw[firsts]) if values.dtype.hasobject else _little_endian(codes))
        texts = [label_value(labels[code]) if code in labels else text for code, text in zip(codes.tolist(), unnamed)]
        return list(map(texts.__getitem__, places.tolist()))

    def _records(self, raw: Array, stored: types.CompoundType, level: int) -> list[str]:
        columns = [
            self.spell(field_view(raw, offset, raw_dtype(member)), member, level + 1)
            for _, offset, member in stored.members
        ]
        inner, outer = "\n" + INDENT * (level + 1), "\n" + INDENT * level
        return [f"{{{inner}{fields}{outer}}}" for fields in map(f",{inner}".join, zip(*columns))]

    def _arrays(self, raw: Array, stored: types.ArrayType, level: int) -> list[str]:
        items = self.spell(viewed(raw, stored.base, stored.shape).reshape(-1), stored.base, level + 1)
        row_break = ",\n" + INDENT * (level + 1)
        is_nested = any(isinstance(part, types.ArrayType) for part in types.parts(stored.base))
        rows = _joined(items, stored.shape[-1], row_break + " " if is_nested else ", ")
        return [f"[ {text} ]" for text in _joined(rows, prod(stored.shape[:-1]), row_break)]

    def _sequences(self, raw: Array, stored: types.SequenceType, level: int) -> list[str]:
        runs = read_runs(self.volume, raw, stored.base.size)
        items = self.spell(np.array(runs.data).view(raw_dtype(stored.base)), stored.base, level + 1)
        bounds = (runs.offsets // stored.base.size).tolist()
        return [f"({', '.join(items[start:stop])})" for start, stop in pairwise(bounds)]


def _joined(items: list[str], count: int, separator: str) -> list[str]:
    return [separator.join(items[at : at + count]) for at in range(0, len(items), count)]
