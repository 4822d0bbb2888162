"""The two kinds of lazy value, behind one interface: Dask's collections, and a dataset in a file."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterator
from math import isnan, prod
from typing import IO, Any

import numpy as np

from h5lite._format.dataspace import Shape
from h5lite._interop.lazy.grids import grown
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.selection import boxes
from h5lite._runtime.workers import in_order
from h5lite._values.cells import is_pandas
from h5lite._values.choices import NO_CHOICES
from h5lite._values.groups.attribute_reader import read_attributes
from h5lite._values.picks import Pick
from h5lite._values.view import View

_BLOCK_BYTES = 8 << 20


class Pieces:
    """A value's rows, compressed, in a file that only this process has. They come in any order, and go in order."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: dict[int, tuple[int, int]] = {}
        self._indexes: dict[int, range | None] = {}

    @staticmethod
    def pack(rows: Any) -> tuple[bytes, range | None]:
        import zstandard

        index = rows.index if is_pandas(rows, "DataFrame", "Series") else None
        is_range = index is not None and is_pandas(index, "RangeIndex")
        numbers = range(index.start, index.stop, index.step) if index is not None and is_range else None
        return zstandard.compress(pickle.dumps(rows, 5), 1), numbers if len(rows) else range(0)

    def add(self, number: int, packed: tuple[bytes, range | None]) -> None:
        self._places[number], self._indexes[number] = (self._file.tell(), len(packed[0])), packed[1]
        self._file.write(packed[0])

    def __iter__(self) -> Iterator[Any]:
        """Empty pieces, whose types mean little, are left out unless there is nothing else."""
        import zstandard

        for number in [number for number in sorted(self._places) if self._indexes[number] != range(0)] or [0]:
            offset, size = self._places[number]
            self._file.seek(offset)
            yield pickle.loads(zstandard.decompress(self._file.read(size)))

    def row_numbers(self) -> range | None:
        """The pieces' indexes end to end, if they make one range."""
        whole = range(0)
        for number in sorted(self._indexes):
            own = self._indexes[number]
            if own is None:
                return None
            if whole and own:
                step = own[0] - whole[-1] or 1
                joined = range(whole[0], own[-1] + step, step)
                if (joined[: len(whole)], joined[len(whole) :]) != (whole, own):
                    return None
                whole = joined
            whole = whole or own
        return whole


class LazySource:
    sample: Any  # a value of the same class and dtype
    shape: Shape | None  # None unless it is a plain array whose size is known
    block: Shape  # the pieces in which it comes most cheaply

    def each_block(self, block: Shape, work: Callable[[Any], Any], take: Callable[[int, Any], None]) -> None:
        """Apply `work` to each block of this shape, in parallel. Blocks are numbered in C order."""
        raise NotImplementedError

    def rows_into(self, pieces: Pieces) -> Pieces:
        raise NotImplementedError


class DaskSource(LazySource):
    def __init__(self, value: Any) -> None:
        self._value, self.sample = value, value._meta
        is_plain = type(self.sample) is np.ndarray and not any(map(isnan, value.shape))
        self.shape, self.block = (value.shape, value.chunksize) if is_plain else (None, ())

    def each_block(self, block: Shape, work: Callable[[Any], Any], take: Callable[[int, Any], None]) -> None:
        self._each(self._value.rechunk(block, method="tasks"), work, take)

    def rows_into(self, pieces: Pieces) -> Pieces:
        value = self._value
        if prod(across := getattr(value, "numblocks", ())[1:]) > 1:
            rows = {} if isnan(value.shape[0]) else {0: max(1, value.chunksize[0] // prod(across))}
            value = value.rechunk(rows | dict.fromkeys(range(1, value.ndim), -1), method="tasks")
        self._each(value, Pieces.pack, pieces.add)
        return pieces

    @staticmethod
    def _each(value: Any, work: Callable[[Any], Any], take: Callable[[int, Any], None]) -> None:
        from h5lite._interop.lazy.dask_graph import compute_each

        blocks = value.to_delayed()
        compute_each(value, list(blocks.flat) if isinstance(blocks, np.ndarray) else blocks, work, take)


class DatasetSource(LazySource):
    """Valid during one reading call, so that all pieces come from one state of the file."""

    def __init__(self, node: Node, view: View) -> None:
        self._node, self._view, self._extent = node, view, view.lazy_shape
        self._element_size = max(view.dtype.itemsize, sum(source.type.size for source in view.sources))
        chunk = view.chunk_shape or ()
        self.block = grown((*chunk, *[1] * len(self._extent)), self._extent, self._element_size, _BLOCK_BYTES)
        self._is_masked = False
        if view.may_mask:  # a gap in any part makes all of it a masked array
            self._is_masked = any(np.ma.is_masked(self._read(box)) for _, box in boxes(self._extent, self.block))
        self.sample = self._read(tuple(range(0) for _ in self._extent[:1]))
        self.shape = self._extent if type(self.sample) is np.ndarray else None

    def _read(self, box: tuple[range, ...]) -> Any:
        value = self._view.read(Pick((*box, *map(range, self._extent[len(box) :]))), NO_CHOICES)
        if self._view.has_attrs:
            value.attrs = read_attributes(self._node, NO_CHOICES, for_pandas=True)
        return np.ma.asarray(value) if self._is_masked else value

    def each_block(self, block: Shape, work: Callable[[Any], Any], take: Callable[[int, Any], None]) -> None:
        cells = [box for _, box in boxes(self._extent, block)]
        results = in_order(work, map(self._read, cells), len(cells), prod(block) * self._element_size)
        for number, result in enumerate(results):
            take(number, result)

    def rows_into(self, pieces: Pieces) -> Pieces:
        rows, *others = self._extent
        step = max(1, prod(self.block) // max(1, prod(others)))
        for number, start in enumerate(range(0, max(1, rows), step)):
            pieces.add(number, Pieces.pack(self._read((range(start, min(rows, start + step)),))))
        return pieces
