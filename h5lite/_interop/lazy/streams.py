"""Iterators of frames or arrays, such as `read_csv(chunksize=)`, which are taken as their pieces end to end."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import Any

from h5lite._errors import ConversionError
from h5lite._interop.containers import to_own
from h5lite._values.cells import class_name


def is_stream(value: Any) -> bool:
    return isinstance(value, Iterator) and not isinstance(value, io.IOBase)


def pieces_in(stream: Iterator[Any]) -> Iterator[Any]:
    """Empty pieces, whose types mean little, are left out unless there is nothing else."""
    empty, has_rows = None, False
    for number, item in enumerate(stream):
        rows = to_own(item)
        if not getattr(rows, "ndim", 0):
            raise ConversionError(
                f"an iterator is taken as pieces of rows, and its item {number} is a {class_name(type(item))}",
                "Yield frames or arrays, or store list(...) of it",
            )
        if len(rows):
            has_rows = True
            yield rows
        elif empty is None:
            empty = rows
    if not has_rows and empty is None:
        raise ConversionError("this iterator is empty, or has been used up", "Pass a new one")
    if not has_rows:
        yield empty
