"""The verbs that change part of a dataset."""

from __future__ import annotations

from contextlib import closing
from typing import Any

from h5lite._api.target import FileLike, Name, Target
from h5lite._api.write import Compress
from h5lite._errors import ConversionError
from h5lite._filters.compression import as_compression
from h5lite._interop.adapter import LibraryAdapter, pieces_to_append
from h5lite._interop.containers import rows_to_own
from h5lite._interop.lazy.spool import Spool
from h5lite._values.choices import Scope
from h5lite._values.context import Context


def h5_append(data: Any, file: FileLike, name: Name, *, as_: Any = "auto", compress: Compress = "gzip") -> None:
    """Add rows along the first axis, creating the dataset if need be. The call is atomic.

    A scalar, or a mapping of scalars, is one row. An array or a frame always includes the first axis, and columns
    match by name. Rows that don't fit the stored type widen it, exactly, or are refused. `as_` and `compress` count
    only when the dataset is created, and a type chosen with `as_` is never widened.

    >>> h5_append({"step": 1, "loss": 0.9}, "log.h5", "training")
    >>> h5_append({"step": 2, "loss": 0.4}, "log.h5", "training")
    >>> h5_read("log.h5", "training")
       step  loss
    0     1   0.9
    1     2   0.4
    """
    from h5lite._values.changes.append import append_value
    from h5lite._values.changes.rows import as_rows

    target = Target.of(file)
    path = target.new_path(name)
    with target.about(path), closing(Spool(target.session.location)) as spool:
        if not path:
            raise ConversionError("the root is a group, so it has no rows. Give the dataset a name")
        scope, context = (
            Scope.of(as_, is_reading=False),
            Context(as_compression(compress), path, adapter=LibraryAdapter(None), growing=True),
        )
        if pieces := pieces_to_append(data, spool):
            from h5lite._interop.lazy.rows import append_pieces

            target.session.edit(lambda edit: append_pieces(edit, pieces, scope, context, spool))
        else:
            rows = as_rows(rows_to_own(data))
            target.session.edit(lambda edit: append_value(edit, rows, scope, context))
