"""A `Dataset` as a Dask collection. Its tasks carry only the file's name, and open the file themselves."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np

from h5lite._errors import About, UnsupportedError
from h5lite._format.dataspace import Shape
from h5lite._interop.lazy.grids import grown
from h5lite._interop.scheduler import READ_TASK
from h5lite._values.cells import is_pandas

_OBJECT_BYTES = 64  # an object takes far more than its pointer


class Origin(NamedTuple):
    """How tasks reach the dataset. All of it can be pickled."""

    handle: Any  # a Dataset that outlives any `with` block
    read: Callable[..., Any]  # h5_read, with the file and the name given
    about: About

    def changed(self) -> Exception:
        error = UnsupportedError("the dataset has changed its shape or type since to_dask was called. Call it again")
        return self.about.tell(error)


def to_dask(dataset: Any, origin: Origin) -> Any:
    try:
        import dask.array
        from dask.utils import parse_bytes
    except ImportError:
        error = UnsupportedError("to_dask needs Dask. Install it: pip install 'dask[array,dataframe]'")
        raise origin.about.tell(error) from None
    shape, dtype, chunks = dataset.shape, dataset.dtype, dataset.chunks or ()
    sample = dataset[:0] if shape else None
    fields = [dtype[name] for name in dtype.names] if dtype.names else [dtype]
    size = dtype.itemsize + _OBJECT_BYTES * sum(field.hasobject for field in fields)
    block = grown((*chunks, *[1] * len(shape)), shape, size, parse_bytes(dask.config.get("array.chunk-size")))
    if len(shape) == 1 and is_pandas(sample, "DataFrame", "Series"):
        return _frame(origin, sample, dataset[:2].index, shape[0], block[0])
    is_own_class = np.ma.isMaskedArray(sample) or _is_sparse(sample)
    meta = dataset[(slice(0),) * len(shape)] if is_own_class else np.empty((0,) * len(shape), dtype)
    # A name of its own each time, or a cluster would answer from what it read before the file changed.
    name = f"{READ_TASK}-{uuid4().hex}"
    return dask.array.from_array(_Blocks(origin, shape, dtype), block, name, asarray=False, fancy=False, meta=meta)


def _is_sparse(value: Any) -> bool:
    return hasattr(value, "toarray")


def _as_slice(axis: range) -> slice:
    if not axis:
        return slice(0)
    return slice(axis.start, axis.stop if axis.stop >= 0 else None, axis.step)


class _Blocks:
    """A dataset whose every part is an array, and whose shape costs no reading."""

    def __init__(self, origin: Origin, shape: Shape, dtype: np.dtype[Any]) -> None:
        self._origin, self.shape, self.ndim, self.dtype = origin, shape, len(shape), dtype

    def __getitem__(self, key: Any) -> Any:
        keys = key if isinstance(key, tuple) else (key,)
        keys += (slice(None),) * (self.ndim - len(keys))
        # As slices, cut to the shape that Dask knows: an int would unwrap a cell, and rows may have been appended.
        picked = [range(size)[part] for size, part in zip(self.shape, keys)]
        axes = [axis if isinstance(axis, range) else range(axis, axis + 1) for axis in picked]
        value = self._origin.handle[tuple(map(_as_slice, axes))]
        if isinstance(value, bytes | bytearray):
            value = np.frombuffer(bytearray(value), "V1")
        if not (isinstance(value, np.ndarray) or _is_sparse(value)):
            value = _as_array(value, tuple(map(len, axes)), self.dtype)
        if value.shape != tuple(map(len, axes)) or (value.dtype != self.dtype and self.dtype.kind in "iufcb"):
            raise self._origin.changed()
        kept = tuple(len(axis) for axis in picked if isinstance(axis, range))
        return value if kept == value.shape else value.reshape(kept)


def _as_array(value: Any, shape: Shape, dtype: np.dtype[Any]) -> Any:
    """numpy alone would look inside the items of a list."""
    if not dtype.hasobject or hasattr(value, "dtype") or hasattr(value, "dtypes"):
        return np.asarray(value, dtype)
    items = [value]
    for _ in shape:
        items = [item for row in items for item in row]
    return np.fromiter(items, object, len(items)).reshape(shape)


class _Rows:
    """Reads one partition. Dask passes `columns` when a computation needs only some."""

    def __init__(self, origin: Origin) -> None:
        self._origin, self._token = origin, uuid4().hex

    def __dask_tokenize__(self) -> str:
        return self._token

    def series(self, rows: range, **options: Any) -> Any:
        value = self._origin.read(start=rows.start, count=len(rows), progress=False, **options)
        if len(value) != len(rows):
            raise self._origin.changed()
        return value

    def frame(self, rows: range, columns: list[Any] | None = None) -> Any:
        return self.series(rows, columns=columns)


def _frame(origin: Origin, sample: Any, index: Any, rows: int, step: int) -> Any:
    import dask.dataframe

    parts, reader = [range(start, min(rows, start + step)) for start in range(0, rows or 1, step)], _Rows(origin)
    divisions = None
    if rows and is_pandas(sample.index, "RangeIndex") and index.step > 0:
        divisions = tuple(index.start + index.step * row for row in (*(part.start for part in parts), rows - 1))
    can_project = sample.ndim == 2 and sample.columns.is_unique and sample.columns.nlevels == 1
    with dask.config.set({"dataframe.convert-string": False}):  # it would turn dates and lists into text
        return dask.dataframe.from_map(
            reader.frame if can_project else reader.series, parts, meta=sample, divisions=divisions, label=READ_TASK
        )
