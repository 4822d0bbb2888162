"""The verbs that change part of a dataset."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from math import prod
from typing import Any

import numpy as np

from h5lite._api.subscript import subscript_of
from h5lite._api.target import FileLike, Name, Target, check_attrs, check_option
from h5lite._errors import ConversionError
from h5lite._filters.compression import DEFAULT_COMPRESSION, Compression, as_compression
from h5lite._format.dataspace import MAX_RANK, Shape
from h5lite._interop.adapter import LibraryAdapter, pieces_to_append, rows_in_memory
from h5lite._interop.lazy.spool import Spool
from h5lite._objects.nodes.node import Path
from h5lite._values.choices import Scope
from h5lite._values.context import Context
from h5lite._values.picks import Window

_LONGEST_AXIS = (1 << 63) - 1
_IN_MEMORY = LibraryAdapter(None)


def h5_append(
    data: Any,
    file: FileLike,
    name: Name,
    *,
    as_: Any = "auto",
    compress: str | int | bool | Compression | None = "gzip",
    attrs: Mapping[Any, Any] | None = None,
    columns: str = "same",
    format: str | None = None,
) -> None:
    """Add rows along the first axis, creating the dataset if need be. The call is atomic.

    A scalar, or a mapping of scalars, is one row, and so is a Series for a frame. An array or a frame always includes
    the first axis, and columns match by name. A mapping of arrays or frames goes to the members of a group. Rows
    that don't fit the stored type widen it, exactly, or are refused.

    as_, compress, format: as for `h5_write`, when the dataset is created. A type chosen with `as_` is never widened.
    attrs: attributes to write in the same step.
    columns: "same", or "union" to let rows lack and add columns. What a row lacks is missing.

    >>> h5_append({"step": 1, "loss": 0.9}, "log.h5", "training")
    >>> h5_append({"step": 2, "loss": 0.4, "accuracy": 0.8}, "log.h5", "training", columns="union")
    >>> h5_read("log.h5", "training")
       step  loss  accuracy
    0     1   0.9       NaN
    1     2   0.4       0.8
    """
    from h5lite._values.changes.append import Append, append_value

    target = Target.of(file)
    path = target.new_path(name)
    check_option("columns", columns, ("same", "union"))
    check_option("format", format, (None, "hdf5", "columns"))
    check_attrs(attrs)
    with target.about(path), closing(Spool(target.session.location)) as spool:
        context = Context(
            as_compression(compress), path, adapter=_IN_MEMORY, growing=True, by_column=format == "columns"
        )
        Scope.of(as_, is_reading=False)  # a misspelled type is an error even where it has nothing to decide
        call = Append(context, as_, columns == "union", attrs or {})
        if pieces := pieces_to_append(data, spool):
            from h5lite._interop.lazy.rows import append_pieces

            target.session.edit(partial(append_pieces, pieces=pieces, call=call))
        else:
            target.session.edit(partial(append_value, data=rows_in_memory(data), call=call))


def h5_create_dataset(
    file: FileLike,
    name: Name,
    shape: int | Sequence[int],
    dtype: Any = "float64",
    *,
    fill: Any = None,
    chunks: int | Sequence[int] | None = None,
    compress: str | int | bool | Compression | None = "gzip",
    attrs: Mapping[Any, Any] | None = None,
) -> None:
    """Make a dataset to be filled by assignment. No element is written, and every axis can be resized.

    dtype: a numpy or pandas dtype, `str` for text of any length, or a mapping from column names to those for a
        frame. It is kept as given.
    fill: what an element reads as until it is assigned. By default zero, empty text, or a missing time or category.
    chunks: the shape of the pieces that are compressed, and rewritten, together.

    >>> h5_create_dataset("stack.h5", "frames", (1000, 512, 512), "uint16")
    >>> frames = h5_open("stack.h5")["frames"]
    >>> frames[7] = 300
    >>> frames[6:8, 0, 0]
    array([  0, 300], dtype=uint16)
    """
    from h5lite._values.changes.declared import create_declared, plan_declared

    target = Target.of(file)
    path = target.new_path(name)
    check_attrs(attrs)
    sizes, chunk_shape = _sizes(shape, "shape"), None if chunks is None else _sizes(chunks, "chunks")
    with target.about(path):
        if not path:
            raise ConversionError("the root is a group", "Give the dataset a name")
        context = Context(as_compression(compress), path, adapter=_IN_MEMORY)
        plan = plan_declared(sizes, dtype, fill, chunk_shape, context, attrs)
        target.session.edit(partial(create_declared, path=path, plan=plan))


def h5_resize(file: FileLike, name: Name, shape: int | Sequence[int]) -> None:
    """Give a dataset another shape, or with an int another length. The call is atomic.

    Elements keep their places, and new ones show the fill value. Labels are cut with their axis, which can't grow.

    >>> h5_create_dataset("grid.h5", "x", (1, 2), "int8", fill=-1)
    >>> h5_resize("grid.h5", "x", (2, 3))
    >>> h5_read("grid.h5", "x")
    array([[-1, -1, -1],
           [-1, -1, -1]], dtype=int8)
    """
    from h5lite._values.changes.resize import resize_value

    target, sizes = Target.of(file), _sizes(shape, "shape")
    path, asked = target.path(name), sizes if np.ndim(shape) else sizes[0]
    with target.about(path):
        target.session.edit(partial(resize_value, context=_context(path), shape=asked), create=False)


def assign(target: Target, path: Path, key: Any, value: Any) -> None:
    """`dataset[key] = value`."""
    from h5lite._values.changes.assign import assign_value

    with target.about(path):
        context, locate, value = _context(path), partial(subscript_of, key), rows_in_memory(value)
        target.session.edit(lambda edit: assign_value(edit, context, key, locate, value), create=False)


def write_at(target: Target, path: Path, start: Any, data: Any, attrs: Mapping[Any, Any] | None = None) -> None:
    """`h5_write(data, ..., start=start, attrs=attrs)`."""
    from h5lite._values.changes.assign import write_block

    window = Window.of(start, None)
    assert window is not None
    with target.about(path):
        change = partial(write_block, start=window.start, value=rows_in_memory(data), attrs=attrs or {})
        target.session.edit(partial(change, context=_context(path)), create=False)


def _context(path: Path) -> Context:
    return Context(DEFAULT_COMPRESSION, path, adapter=_IN_MEMORY, growing=True)


def _sizes(given: Any, argument: str) -> Shape:
    items = list(given) if np.ndim(given) else [given]
    if any(isinstance(item, bool | np.bool_) or not hasattr(item, "__index__") for item in items):
        raise TypeError(f"`{argument}` takes whole numbers, not {given!r}")
    sizes = tuple(map(operator.index, items))
    if len(sizes) > MAX_RANK or not all(0 <= size <= _LONGEST_AXIS for size in sizes):
        raise ValueError(f"`{argument}` takes up to {MAX_RANK} sizes, from 0 to 2**63 - 1, and not {given!r}")
    if prod(filter(None, sizes)) > _LONGEST_AXIS:
        raise ValueError(f"`{argument}` {sizes} makes over 2**63 - 1 elements")
    return sizes
