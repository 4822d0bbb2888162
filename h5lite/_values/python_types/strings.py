"""Arrays of text: numpy's, and pandas' with either storage."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._format.dtypes import Array
from h5lite._format.ragged import Ragged, byte_table, object_array
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import Spec
from h5lite._values.cells import Cells, Text, Whole, is_pandas, mask_of
from h5lite._values.stored_types.text import from_strings, refuse_nul

_BLOCK, _WIDEST_AS_UNICODE = 1 << 13, 64
OBJECTS = Spec("text", "object")
PANDAS_DEFAULT = Spec("text", "str")


def _reshaped(data: Text, shape: tuple[int, ...]) -> Text:
    return Text(data.values.reshape(shape), None if data.missing is None else data.missing.reshape(shape))


def unpack_unicode(values: Array) -> Cells:
    width = values.dtype.itemsize // 4
    spec = Spec("text", "unicode", width=width)
    points = np.ascontiguousarray(values, f"=U{max(1, width)}").reshape(-1).view(np.uint32)
    if points.max(initial=0) < 128:
        fixed = points.astype(np.uint8).view(f"S{max(1, width)}")
        if np.count_nonzero(points) == np.char.str_len(fixed).sum():
            return Cells(spec, Text(fixed.reshape(values.shape)))
    return Cells(spec, _reshaped(from_strings(values.reshape(-1).tolist()), values.shape))


def pack_bytes(spec: Spec, data: Whole) -> Array:
    """The stored type has room for a terminator, which the array's own didn't."""
    if spec.width is None:
        return data.values
    longest = int(np.char.str_len(data.values).max(initial=1))
    return data.values.astype(f"S{max(min(spec.width, data.values.itemsize), longest)}", copy=False)


def unpack_string_dtype(values: Array) -> Cells:
    """numpy 2's variable-width strings."""
    spec, items = Spec("text", "strings"), values.reshape(-1).tolist()
    missing = mask_of(np.array([not isinstance(item, str) for item in items], np.bool_))
    if hasattr(values.dtype, "na_object"):
        spec = spec._replace(na=repr(values.dtype.na_object))
    return Cells(
        spec, _reshaped(from_strings([item for item in items if isinstance(item, str)], missing), values.shape)
    )


def _in_one_chunk(array: Any) -> Any:
    """Combining would copy even a single chunk."""
    if not hasattr(array, "chunks"):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def from_arrow(array: Any) -> Text:
    import pyarrow as pa

    array = _in_one_chunk(array.cast(pa.large_string()))
    if not len(array):
        return from_strings([])
    _, offsets, data = array.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(array) + 1, 8 * array.offset)
    missing = array.is_null().to_numpy(zero_copy_only=False) if array.null_count else None
    runs = Ragged(np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], np.diff(bounds)).with_missing(missing)
    if not runs.data.all():
        refuse_nul(next(text for text in runs.to_texts() if "\0" in text))
    return Text(runs, missing)


def to_arrow(data: Text) -> Any:
    """Raises a ValueError for bytes that aren't UTF-8."""
    import pyarrow as pa

    runs = data.runs
    valid = None if runs.missing is None else pa.py_buffer(np.packbits(~runs.missing.reshape(-1), bitorder="little"))
    buffers = [valid, pa.py_buffer(runs.offsets), pa.py_buffer(np.ascontiguousarray(runs.data))]
    array = pa.Array.from_buffers(pa.large_string(), runs.lengths.size, buffers)
    if runs.data.max(initial=0) > 127:
        array.validate(full=True)
    return array


def take(texts: Any, codes: Array) -> Any:
    """From pandas' text in Arrow's storage, with a gap for -1. The codes must be in range.

    pandas' own `take` is half as fast, and texts of one length, as codes often are, need no search for their ends.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    distinct, gaps = _in_one_chunk(texts.__arrow_array__()), mask_of(codes < 0)
    indexes = pa.array(codes, mask=gaps)
    length = _one_length(distinct) if gaps is None and len(codes) > _BLOCK else 0
    if not length:
        return texts.dtype.__from_arrow__(pc.take(distinct, indexes, boundscheck=False))
    data = pc.take(distinct.cast(pa.binary(length)), indexes, boundscheck=False).buffers()[1]
    offsets = pa.py_buffer(np.arange(0, length * len(codes) + 1, length, dtype=np.int64))
    return texts.dtype.__from_arrow__(pa.Array.from_buffers(pa.large_string(), len(codes), [None, offsets, data]))


def as_short_codes(texts: Any) -> Array | None:
    """pandas' text in Arrow's storage as `S4`, if it has no gap and one length that fits."""
    array = texts.__arrow_array__()
    if array.null_count or not 0 < _one_length(array[:_BLOCK]) <= 4 or not _one_length(array):
        return None
    return from_arrow(array).runs.to_fixed(4)


def _one_length(texts: Any) -> int:
    """The bytes that each of Arrow's texts has, or else 0."""
    import pyarrow.compute as pc

    lengths = pc.binary_length(texts).to_numpy()
    return int(lengths[0]) if len(lengths) and (lengths == lengths[0]).all() else 0


def is_in_arrow(dtype: Any) -> bool:
    return is_pandas(dtype, "StringDtype") and dtype.storage != "python"


def unpack_pandas(array: Any) -> Cells:
    import pandas as pd

    dtype = array.dtype
    spec = Spec("text", "string" if dtype.na_value is pd.NA else "str")
    if dtype.storage != pandas_text_dtype(spec).storage:
        spec = spec._replace(storage=dtype.storage)
    if dtype.storage != "python":
        return Cells(spec, from_arrow(array.__arrow_array__()))
    missing, items = mask_of(array.isna()), np.asarray(array)
    return Cells(spec, from_strings((items if missing is None else items[~missing]).tolist(), missing))


def pandas_text_dtype(spec: Spec) -> Any:
    from importlib.util import find_spec

    import pandas as pd

    storage = spec.storage
    if storage not in (None, "python") and not find_spec("pyarrow"):
        storage = "python"
    if spec.holder == "string":
        return pd.StringDtype(storage and storage.removesuffix("_numpy"))
    if pd.__version__.startswith("2.2"):  # where this dtype is only a preview, and needs pyarrow
        return pd.StringDtype("pyarrow_numpy" if storage == "pyarrow_numpy" else "python")
    return pd.StringDtype(storage and storage.removesuffix("_numpy"), na_value=np.nan)


def _pack_pandas(spec: Spec, data: Text) -> Any:
    import pandas as pd

    if spec == PANDAS_DEFAULT and pd.__version__.startswith("2.") and not pd.get_option("future.infer_string"):
        return to_objects(data, None)
    dtype = pandas_text_dtype(spec)
    if dtype.storage != "python":
        try:
            return dtype.__from_arrow__(to_arrow(data))
        except ValueError:  # only Python's strings can keep invalid bytes
            dtype = pandas_text_dtype(spec._replace(storage="python"))
    return pd.array(to_objects(data, dtype.na_value), dtype=dtype)


def to_objects(data: Text, marker: object) -> Array:
    values = data.values
    if (
        isinstance(values, np.ndarray)
        and values.itemsize <= _WIDEST_AS_UNICODE
        and (table := byte_table(values)).max(initial=0) < 128
    ):
        items = np.empty(values.shape, object)  # ASCII widens to numpy's own text, which makes strings fastest
        for start in range(0, len(table), _BLOCK):
            items.reshape(-1)[start : start + _BLOCK] = (
                table[start : start + _BLOCK].astype(np.uint32).view(f"U{values.itemsize}")[:, 0]
            )
    else:
        items, start = np.empty(values.shape, object), 0
        for block in data.runs.blocks(_BLOCK):
            items.reshape(-1)[start : start + _BLOCK] = object_array(block.to_texts())
            start += _BLOCK
    if data.missing is not None:
        items[data.missing] = marker
    return items


def pack(spec: Spec, data: Text) -> Any:
    holder = spec.holder
    if holder in ("str", "string"):
        return _pack_pandas(spec, data)
    if holder == "strings":
        options: dict[str, Any] = {"na_object": _na_object(spec.na)} if spec.na is not None else {}
        if data.missing is not None and not options:
            raise StaleHintError
        return to_objects(data, options.get("na_object")).astype(np.dtypes.StringDType(**options))
    if holder not in ("unicode", "masked", "scalars"):
        return to_objects(data, None)
    if holder == "unicode" and data.missing is not None:
        raise StaleHintError
    table = byte_table(data.fixed())
    if table.max(initial=0) < 128:
        texts = table.astype(np.uint32).view(f"U{table.shape[1]}").reshape(data.values.shape)
    else:
        texts = np.array(data.to_list(), str).reshape(data.values.shape)
    width = max(min(spec.width or 0, 1 << 20), int(np.char.str_len(texts).max(initial=1)))
    return texts.astype(f"U{width}", copy=False)


def _na_object(name: str) -> object:
    if name == "<NA>":
        import pandas as pd

        return pd.NA
    return {"None": None, "nan": np.nan}.get(name, name[1:-1])
