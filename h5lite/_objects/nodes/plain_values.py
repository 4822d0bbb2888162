"""Raw elements as numpy values, with no convention applied: what h5py would give."""

from __future__ import annotations

import re
from functools import lru_cache

import numpy as np

from h5lite._format import datatypes as types
from h5lite._format import odd_numbers
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import Array, DType, number_dtype, raw_dtype, viewed
from h5lite._format.ragged import Ragged, byte_table, lacks_only_last_byte, object_array
from h5lite._objects.nodes.references import decode_references
from h5lite._objects.nodes.source import field_view
from h5lite._structures.global_heap import read_runs
from h5lite._structures.volume import Volume

_NUMPY_TAG = re.compile(r"NUMPY:([<>|=]?(?:[Mm]8(?:\[\d{0,6}(?:[YMWDhms]|[munpfa]s)\])?|[SV]\d{1,9}))")
_MOST_BOXED = 64  # bytes that one Python object may cost, for the memory check


@lru_cache(512)
def value_dtype(stored: StoredType) -> DType:
    """The dtype of the decoded elements, in native byte order. For an array type it has a shape."""
    number = number_dtype(stored)
    if number is not None:
        return number.newbyteorder("=")
    if isinstance(stored, types.IntegerType):
        return odd_numbers.integer_dtype(stored)
    if isinstance(stored, types.FloatType):
        return odd_numbers.float_dtype(stored)
    if part := types.complex_part(stored):
        return np.promote_types(value_dtype(part), np.complex64)
    if isinstance(stored, types.EnumType):
        return np.dtype(np.bool_) if types.is_boolean(stored) else value_dtype(stored.base)
    if isinstance(stored, types.CompoundType):
        return np.dtype(
            {"names": [m.name for m in stored.members], "formats": [value_dtype(m.type) for m in stored.members]}
        )
    if isinstance(stored, types.ArrayType):
        inner = value_dtype(stored.base)
        return np.dtype((inner.base, stored.shape + inner.shape))
    if isinstance(stored, types.OpaqueType):
        tag = _NUMPY_TAG.fullmatch(stored.tag)
        is_tagged = tag and np.dtype(tag[1]).itemsize == stored.size
        return np.dtype(tag[1]).newbyteorder("=") if tag and is_tagged else raw_dtype(stored)
    return raw_dtype(stored) if isinstance(stored, types.StringType) and not stored.variable else np.dtype(object)


def unpadded(raw: Array, stored: types.StringType) -> Array:
    """Fixed-length text with its padding turned into NULs."""
    if stored.padding == types.SPACE_PADDED:
        table = byte_table(raw)
        is_padding = np.logical_and.accumulate(table[:, ::-1] == ord(" "), axis=1)[:, ::-1]
    elif stored.padding == types.NULL_TERMINATED and raw.itemsize > 1 and not lacks_only_last_byte(raw):
        table = byte_table(raw)
        is_nul = table.reshape(-1) == 0
        resumes = is_nul[:-1] > is_nul[1:]
        resumes[raw.itemsize - 1 :: raw.itemsize] = False
        if not resumes.any():
            return raw
        is_padding = np.logical_or.accumulate(table == 0, axis=1)
    else:
        return raw
    return np.where(is_padding, 0, table).astype(np.uint8).view(raw.dtype).reshape(raw.shape)


def read_text(volume: Volume, raw: Array, stored: types.StringType) -> Ragged:
    if not stored.variable:
        return Ragged.from_fixed(unpadded(raw, stored))
    runs = read_runs(volume, raw, 1)
    if runs.data.all():
        return runs
    cut = Ragged.of([run.partition(b"\0")[0] for run in runs.to_bytes()])  # as C would read it
    return cut.reshape(runs.shape)._replace(missing=runs.missing)


def split_runs(items: Array, runs: Ragged, item_size: int) -> Array:
    """An object array with the items of each run."""
    bounds = (runs.offsets // item_size).tolist()
    return object_array(list(map(items.__getitem__, map(slice, bounds, bounds[1:]))), runs.shape)


def decode(volume: Volume, raw: Array, stored: StoredType, text: bool = False) -> Array:
    """With `text`, variable-length strings are str, as in h5py's attributes; otherwise they are bytes."""
    dtype = value_dtype(stored)
    if dtype.hasobject:
        volume.afford(raw.size * _MOST_BOXED)
    if dtype.kind in "iufcb" or isinstance(stored, types.IntegerType | types.EnumType):
        return _decode_numbers(raw, stored, dtype)
    if isinstance(stored, types.StringType):
        return _decode_text(volume, raw, stored, text)
    if isinstance(stored, types.CompoundType):
        result = np.empty(raw.shape, dtype)
        for name, offset, member in stored.members:
            result[name] = decode(volume, field_view(raw, offset, raw_dtype(member)), member)
        return result
    if isinstance(stored, types.ArrayType):
        return decode(volume, viewed(raw, stored.base, stored.shape), stored.base, text)
    if isinstance(stored, types.SequenceType):
        runs = read_runs(volume, raw, stored.base.size)
        items = decode(volume, np.array(runs.data).view(raw_dtype(stored.base)), stored.base)
        return split_runs(items, runs, stored.base.size)
    if isinstance(stored, types.ReferenceType):
        return decode_references(volume, raw, stored)
    is_swapped = isinstance(stored, types.OpaqueType) and stored.tag.startswith("NUMPY:>")
    return raw.view(dtype.newbyteorder(">")).astype(dtype) if is_swapped else raw.view(dtype)


def _decode_numbers(raw: Array, stored: StoredType, dtype: DType) -> Array:
    if isinstance(stored, types.EnumType):
        return _decode_numbers(raw, stored.base, value_dtype(stored.base)).astype(dtype, copy=False)
    if raw.dtype.kind in "iufc":
        return raw.astype(dtype, copy=False)
    if isinstance(stored, types.IntegerType):
        return odd_numbers.decode_integers(raw, stored)
    if isinstance(stored, types.FloatType):
        return odd_numbers.decode_floats(raw, stored)
    part = types.complex_part(stored)
    assert part is not None
    pairs = _decode_numbers(viewed(raw, part, (2,)), part, value_dtype(part))
    return pairs.astype(np.empty(0, dtype).real.dtype).view(dtype)[..., 0]


def _decode_text(volume: Volume, raw: Array, stored: types.StringType, as_str: bool) -> Array:
    if not stored.variable:
        return unpadded(raw, stored)
    runs = read_text(volume, raw, stored)
    return object_array(runs.to_texts() if as_str else runs.to_bytes(), raw.shape)
