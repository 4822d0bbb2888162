"""A value in pieces along its first axis, with no lock held between them."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np

from h5lite._errors import NotADatasetError
from h5lite._format.dtypes import Array
from h5lite._objects.nodes.heap_sizes import rows_within
from h5lite._values.cells import is_pandas
from h5lite._values.choices import NO_CHOICES
from h5lite._values.queries.columns import pick_rows
from h5lite._values.queries.search import Query, Search
from h5lite._values.view import View

_BLOCK_BYTES = 1 << 23  # small batches are read together, or each would decode a whole chunk
_BLOCK_ROWS = 1 << 17


class Batches:
    """Call `read_block` until `is_done`, and hand each block to `split`."""

    def __init__(self, rows: int, columns: list[Any] | None, query: Query | None) -> None:
        if isinstance(rows, bool) or not isinstance(rows, int | np.integer):
            raise TypeError(f"`rows` is how many rows each batch has, not {rows!r}")
        if rows < 1:
            raise ValueError(f"a batch has 1 row or more, not {rows}")
        self._rows, self._columns, self._query = int(rows), columns, query
        self._next_row = 0
        self._block_rows = 0
        self.is_done = False

    def read_block(self, view: View) -> Any:
        """The next rows: a whole number of batches, unless they are the last."""
        if not view.lazy_shape:
            raise NotADatasetError("this is a single value, with no rows to take in batches. Read it with [()]")
        rest = range(view.lazy_shape[0])[self._next_row :]
        size = self._block_rows = self._rows_in_a_block(view, rest)
        rows = rest[:size] if self._query is None else _first_matches(Search(view, self._query, NO_CHOICES), rest, size)
        block = view.read(pick_rows(view, rows), NO_CHOICES, self._columns)
        if len(rows):
            self._next_row = int(rows[-1]) + 1
        self.is_done = len(rows) < size or self._next_row == rest.stop
        return block

    def _rows_in_a_block(self, view: View, rest: range) -> int:
        row_bytes = max(1, prod(view.lazy_shape[1:]) * view.dtype.itemsize)
        most = min(_BLOCK_ROWS, _BLOCK_BYTES // row_bytes, 2 * self._block_rows or _BLOCK_ROWS)
        if most >= 2 * self._rows and len(fitting := rows_within(view.sources, rest[:most], _BLOCK_BYTES)) < len(rest):
            most = len(fitting)
        return self._rows * max(1, most // self._rows)

    def split(self, block: Any) -> Iterator[Any]:
        """Each batch has memory of its own, so keeping one doesn't keep the block."""
        count = block.shape[0] if hasattr(block, "shape") else len(block)  # a sparse matrix has no len
        if 0 < count <= self._rows:
            yield block
            return
        rows = block.iloc if is_pandas(block, "DataFrame", "Series") else block
        if hasattr(block, "tocsr") and block.format not in ("csr", "csc"):  # the others can't be sliced
            rows = block.tocsr()
        for start in range(0, count, self._rows):
            batch = rows[start : start + self._rows]
            yield batch.copy() if hasattr(batch, "copy") else batch


def _first_matches(search: Search, rows: range, most: int) -> Array:
    found, count = [], 0
    for matches in search.matches(rows):
        found.append(matches)
        count += len(matches)
        if count >= most:
            break
    return np.concatenate(found)[:most]
