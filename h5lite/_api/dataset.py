"""The handle on a dataset, which reads only what is indexed."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np

from h5lite._api.change import assign, h5_append, h5_resize
from h5lite._api.handle import Handle, Result, refuse_pandas
from h5lite._api.read import column_list, h5_read, query_of
from h5lite._api.subscript import column_labels, read_part, reads_as_table, row_labels, subscript_of
from h5lite._api.target import OpenFile, Target
from h5lite._errors import ConversionError
from h5lite._format.ragged import object_array
from h5lite._objects.nodes.heap_sizes import rows_within
from h5lite._objects.nodes.node import Node, Path
from h5lite._session.session import Session
from h5lite._storage.access import Access, for_one_call
from h5lite._storage.location import Location
from h5lite._values.cells import is_pandas
from h5lite._values.choices import NO_CHOICES
from h5lite._values.groups.attribute_reader import read_attributes
from h5lite._values.lookup import with_view
from h5lite._values.view import View

_ITERATED_BYTES = 1 << 22
_SIZED = ("list", "tuple", "set", "frozenset", "deque", "bytes", "bytearray")  # true unless they are empty


class Dataset(Handle):
    """A dataset that is read only as far as it is indexed: with ints, slices, `...`, and one list or mask.

    For a table, `shape` is `(rows,)`, and a column's label, or a list of labels, is an index too. `bool`, `==` and
    `in` speak of the stored value. Assigning to an index changes that part, atomically.

    >>> matrix = h5_open("example.h5", "r")["matrix"]
    >>> matrix.shape, matrix.dtype
    ((2, 3), dtype('int64'))
    >>> matrix[:, ::2]
    array([[0, 2],
           [3, 5]])
    """

    _chunk_cache: int | None = None

    def _view(self, use: Callable[[View], Result]) -> Result:
        return self._look(lambda node: with_view(node, None, use))

    @property
    def shape(self) -> tuple[int, ...]:
        return self._view(lambda view: view.lazy_shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of what is read. What only pandas can hold is `object`."""
        return self._view(lambda view: view.dtype)

    @property
    def chunks(self) -> tuple[int, ...] | None:
        """The shape of the stored chunks, or None if there are none."""
        return self._view(lambda view: view.chunk_shape)

    @property
    def columns(self) -> Any:
        """A table's column labels: a pandas Index for a frame, and the names of the fields for other records."""
        labels = self._view(column_labels)
        if labels is None:
            raise AttributeError("columns")  # which `__getattr__` then words
        return labels

    def __len__(self) -> int:
        shape = self.shape
        if not shape:
            raise TypeError(f"{self._name} is a single value, so it has no length. Read it with [()]")
        return shape[0]

    def __bool__(self) -> bool:
        shape, kind = self._view(lambda view: (view.shape, view.value_class()))
        if shape and kind in _SIZED:
            return shape[0] > 0
        if prod(shape) > 1 or kind in ("DataFrame", "Series"):
            raise ValueError(
                f"{self._name} holds a {kind}, which is neither true nor false. "
                "Read it, and use any() or all(); or ask whether its name is `in` the group"
            )
        return bool(self[...])

    def __contains__(self, item: object) -> bool:
        kind, has_rows, has_columns = self._view(
            lambda view: (view.value_class(), bool(view.lazy_shape), reads_as_table(view))
        )
        if kind == "Series":
            return item in self._view(row_labels)
        if kind == "DataFrame":
            return item in self[:0]
        if has_columns and isinstance(item, str):
            return item in (self.dtype.names or ())
        if not has_rows or kind in ("bytes", "bytearray"):
            return item in self[...]
        return any(item in block for block in self._blocks())

    def _read(self, read: Callable[[View], Any]) -> Any:
        """A part of the value, with the `.attrs` that the whole would have."""

        def use(node: Node, view: View) -> Any:
            if self._chunk_cache is not None:
                for source in view.sources:
                    source.chunk_cache = self._chunk_cache
            value = read(view)
            if view.has_attrs and is_pandas(value, "DataFrame", "Series"):
                value.attrs = read_attributes(node, NO_CHOICES, for_pandas=True)
            return value

        return self._look(lambda node: with_view(node, None, partial(use, node)))

    def __getitem__(self, key: Any) -> Any:
        key = _in_memory(key)
        return self._read(lambda view: read_part(view, subscript_of(key, view)))

    def __setitem__(self, key: Any, value: Any) -> None:
        assign(Target.of(self._file), self._path, _in_memory(key), value)

    def __delitem__(self, key: Any) -> None:
        raise TypeError("`del` takes nothing out of a dataset. Use resize, or h5_delete for a table's rows or columns")

    def resize(self, shape: int | Sequence[int], axis: int | None = None) -> None:
        """`h5_resize` on this dataset. With `axis`, `shape` is the new length of that one."""
        if axis is not None:
            sizes: list[Any] = list(self.shape)
            if not -len(sizes) <= axis < len(sizes):
                raise ValueError(f"{self._name} has {len(sizes)} axes, so there is no axis {axis}")
            sizes[axis] = shape
            shape = sizes
        h5_resize(self._file, self._name, shape)

    def append(self, rows: Any, **options: Any) -> None:
        """`h5_append` on this dataset."""
        h5_append(rows, self._file, self._name, **options)

    def batches(
        self,
        rows: int,
        *,
        columns: Iterable[Any] | None = None,
        where: str | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> Iterator[Any]:
        """The value in pieces of `rows` rows, in bounded memory. The other arguments are those of `h5_read`.

        >>> [len(batch) for batch in h5_open("example.h5")["cars"].batches(2)]
        [2, 1]
        """
        from h5lite._values.queries.batches import Batches

        with self._about():
            batches = Batches(rows, column_list(columns), query_of(where, params))

        def each() -> Iterator[Any]:
            while not batches.is_done:
                yield from batches.split(self._read(batches.read_block))

        return each()

    def _blocks(self) -> Iterator[Any]:
        """The rows that there are now, a bounded number of bytes at a time."""
        rest = range(len(self))
        while rest:
            rows = self._view(partial(_first_rows, rest))
            yield self[rows.start : rows.stop]
            rest = rest[len(rows) :]

    def __iter__(self) -> Iterator[Any]:
        """What each index would give, read a block at a time."""
        is_matrix = self.ndim > 1
        for block in self._blocks():
            if is_pandas(block, "DataFrame"):
                yield from (block.iloc[at if is_matrix else slice(at, at + 1)] for at in range(len(block)))
            elif is_pandas(block, "Series"):
                yield from block.array
            else:
                yield from block.tocsr() if hasattr(block, "tocsr") else block

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError("a Dataset is read from its file, which makes a copy. Leave out copy=False")
        if self._view(lambda view: view.has_attrs or reads_as_table(view)):
            refuse_pandas(f"the labels of {self._name}", "Read it first, with [...]")
        value = self[...]
        if type(value).__module__.startswith("pandas") and hasattr(value, "dtype"):
            refuse_pandas(f"the dtype of {self._name}", "Read it first, with [...]")
        if isinstance(value, list | tuple) and len(kinds := set(map(type, value))) > 1 and kinds != {int, float}:
            value = object_array(value)  # numpy would make 1 beside "a" text
        if np.ma.is_masked(value):
            with self._about():
                value = _unmasked(value)
        if is_pandas(value, "DataFrame") and (own := self.dtype).names:
            record = np.empty(len(value), own)
            for at, name in enumerate(own.names):
                record[name] = value.iloc[:, at].to_numpy(own[name])
            value = record
        if hasattr(value, "toarray"):  # numpy would take a sparse matrix for one object
            value = value.toarray()
        if isinstance(value, bytes | bytearray):
            value = np.frombuffer(bytearray(value), "V1")
        return np.asarray(value, dtype)

    def with_chunk_cache(self, n: int) -> Dataset:
        """The same dataset with a cache of `n` bytes of its own, which lasts for the file's `with` block."""
        dataset = Dataset(self._file, self._path)
        dataset._chunk_cache = Access(chunk_cache=n).chunk_cache
        return dataset

    def to_dask(self) -> Any:
        """A Dask array aligned to the chunks, or a Dask DataFrame for a table. Its tasks open the file themselves."""
        from h5lite._interop.to_dask import Origin, to_dask

        detached = copy.copy(self)
        return to_dask(self, Origin(detached, partial(_read_rows, detached), self._about()))

    def __reduce__(self) -> tuple[Callable[..., Dataset], tuple[Any, ...]]:
        session = Target.of(self._file).session
        return _reopened, (session.location, session.access, session.read_only, self._path)

    def _details(self) -> str:
        def details(view: View) -> str:
            kind = view.value_class()
            return f", shape {view.lazy_shape}, {view.dtype if kind == 'ndarray' else kind}"

        return self._view(details)

    def _ipython_key_completions_(self) -> list[str]:
        return list(self.dtype.names or ())


def _reopened(location: Location, access: Access, read_only: bool, path: Path) -> Dataset:
    """An unpickled dataset is outside any `with` block, so it goes without the settings that need one."""
    file = OpenFile()
    read_only = read_only or access.swmr
    file._session = Session(location, for_one_call(access, read_only), read_only)
    return Dataset(file, path)


def _in_memory(key: Any) -> Any:
    """A mask or a list of positions may itself be stored. It is read first, so that no two locks are held."""
    if isinstance(key, tuple):
        return tuple([part[...] if isinstance(part, Dataset) else part for part in key])
    return key[...] if isinstance(key, Dataset) else key


def _read_rows(dataset: Dataset, **options: Any) -> Any:
    return h5_read(dataset._file, dataset._name, **options)


def _first_rows(rows: range, view: View) -> range:
    """As many of the rows as make a block."""
    row_bytes = prod(view.lazy_shape[1:]) * max(view.dtype.itemsize, sum(source.type.size for source in view.sources))
    rows = rows[: max(1, _ITERATED_BYTES // max(1, row_bytes))]
    return rows if view.is_transposed else rows_within(view.sources, rows, _ITERATED_BYTES)


def _unmasked(value: Any) -> Any:
    if value.dtype.kind not in "fc":
        raise ConversionError(f"a plain {value.dtype} array can't hold its masked values. Read it with [...]")
    return value.filled(np.nan)
