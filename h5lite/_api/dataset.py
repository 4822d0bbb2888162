"""The handle on a dataset, which reads only what is indexed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from h5lite._api.handle import Handle, Result
from h5lite._api.target import OpenFile, Target
from h5lite._errors import ConversionError, NotADatasetError
from h5lite._format.datatypes import type_name
from h5lite._format.layout import Chunked
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.node import Node, Path
from h5lite._session.session import Session
from h5lite._storage.access import Access
from h5lite._storage.location import Location
from h5lite._values.cells import is_pandas
from h5lite._values.choices import NO_CHOICES
from h5lite._values.groups import descriptions
from h5lite._values.groups.attribute_reader import read_attributes
from h5lite._values.groups.reader import with_view
from h5lite._values.picks import pick_of
from h5lite._values.view import View

_ITERATED_BYTES = 1 << 20


class Dataset(Handle):
    """A dataset that is read only as far as it is indexed: with ints, slices, `...`, and one list or mask.

    For a table, `shape` is `(rows,)`, and a column's name, or a list of names, is an index too.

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

        def chunks(view: View) -> tuple[int, ...] | None:
            source = view.source
            if not (isinstance(source, StoredDataset) and isinstance(source.layout, Chunked)):
                return None
            return source.layout.shape[:: -1 if view.is_transposed else 1]

        return self._view(chunks)

    def __len__(self) -> int:
        shape = self.shape
        if not shape:
            raise TypeError(f"{self._name} is a single value, so it has no length. Read it with [()]")
        return shape[0]

    def __bool__(self) -> bool:
        return not self._file._is_closed

    def __getitem__(self, key: Any) -> Any:
        keys = key if isinstance(key, tuple) else (key,)
        named = [part for part in keys if _is_columns(part)]
        columns = [name for part in named for name in ([part] if isinstance(part, str) else part)] or None
        keys = tuple(part for part in keys if not _is_columns(part))

        def read(node: Node, view: View) -> Any:
            for source in view.sources:
                source.chunk_cache = self._chunk_cache
            value = view.read(pick_of(keys, view.lazy_shape), NO_CHOICES, columns)
            if len(named) == 1 and isinstance(named[0], str):
                value = value[named[0]]
            if view.has_attrs and is_pandas(value, "DataFrame", "Series"):
                value.attrs = read_attributes(node, NO_CHOICES, for_pandas=True)
            return _with_list_axis_placed(value, keys, len(view.lazy_shape))

        return self._look(lambda node: with_view(node, None, lambda view: read(node, view)))

    def __setitem__(self, key: Any, value: Any) -> None:
        with self._about():
            raise NotADatasetError("h5lite changes no single elements. Use h5_append, or write the whole value anew")

    def __iter__(self) -> Iterator[Any]:
        """What each index would give, read a block at a time."""
        count, *others = len(self), *self.shape[1:]
        step = max(1, _ITERATED_BYTES // max(1, prod(others) * self.dtype.itemsize))
        for start in range(0, count, step):
            block = self[start : start + step]
            if is_pandas(block, "DataFrame"):
                yield from (block.iloc[at if others else slice(at, at + 1)] for at in range(len(block)))
            else:
                yield from block.array if is_pandas(block, "Series") else block

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError("a Dataset is read from its file, which makes a copy. Leave out copy=False")
        value = self[...]
        if np.ma.is_masked(value):
            if value.dtype.kind not in "fc":
                with self._about():
                    raise ConversionError(
                        f"a plain {value.dtype} array can't hold its masked values. Read it with [...]"
                    )
            value = value.filled(np.nan)
        if is_pandas(value, "DataFrame") and (own := self.dtype).names:
            record = np.empty(len(value), own)
            for at, name in enumerate(own.names):
                record[name] = value.iloc[:, at].to_numpy(own[name])
            value = record
        return np.asarray(
            np.frombuffer(bytearray(value), "V1") if isinstance(value, bytes | bytearray) else value, dtype
        )

    def with_chunk_cache(self, n: int) -> Dataset:
        """The same dataset with a cache of `n` bytes of its own, which lasts for the file's `with` block."""
        dataset = Dataset(self._file, self._path)
        dataset._chunk_cache = Access(chunk_cache=n).chunk_cache
        return dataset

    def to_dask(self) -> Any:
        """A Dask array aligned to the chunks, or a Dask DataFrame for a table. Its tasks open the file themselves."""
        from h5lite._api.to_dask import to_dask

        return to_dask(self)

    def __reduce__(self) -> tuple[Callable[..., Dataset], tuple[Any, ...]]:
        session = Target.of(self._file).session
        return _reopened, (session.location, session.access, session.read_only, self._path)

    def _details(self) -> str:
        return f", shape {self.shape}, {self._view(lambda view: type_name(descriptions.joined_type(view.sources)))}"

    def _ipython_key_completions_(self) -> list[str]:
        return list(self.dtype.names or ())


def _reopened(location: Location, access: Access, read_only: bool, path: Path) -> Dataset:
    """An unpickled dataset is outside any `with` block, so it goes without the settings that need one."""
    file = OpenFile()
    sync = "always" if access.sync == "on_close" else access.sync
    file._session = Session(
        location, replace(access, memory="auto", page_buffer=0, sync=sync), read_only or access.swmr
    )
    return Dataset(file, path)


def _is_columns(key: Any) -> bool:
    return isinstance(key, str) or (isinstance(key, list) and bool(key) and all(isinstance(name, str) for name in key))


def _with_list_axis_placed(value: Any, keys: tuple[Any, ...], rank: int) -> Any:
    """numpy moves a list's axis to the front if a slice stands between the list and an int."""
    fancy = [at for at, key in enumerate(keys) if not isinstance(key, slice) and key is not ...]
    lists = [at for at in fancy if np.ndim(keys[at])]
    if not (lists and isinstance(value, np.ndarray)) or fancy[-1] - fancy[0] == len(fancy) - 1:
        return value
    axis = sum(rank - len(keys) + 1 if key is ... else isinstance(key, slice) for key in keys[: lists[0]])
    return np.moveaxis(value, axis, 0)
