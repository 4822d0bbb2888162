"""Reading a selection from elements that lie end to end: in the file, or in external files."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from h5lite._errors import NotFoundError, damaged
from h5lite._format.cursor import to_text
from h5lite._format.dataspace import Shape
from h5lite._format.dtypes import Array
from h5lite._format.layout import decode_external_files
from h5lite._objects.datasets.description import Description
from h5lite._objects.datasets.planes import is_whole_element, scatter
from h5lite._objects.nodes.selection import Selection, box_at, chunk_numbers, piece, shape_of, slab_shape, view
from h5lite._objects.nodes.source import Field
from h5lite._runtime.progress import meter
from h5lite._runtime.workers import in_order
from h5lite._structures.symbol_table import read_local_heap
from h5lite._structures.volume import Volume

_RUN_BYTES, _SLAB_BYTES, _SPARSE_SLAB_BYTES = 1 << 23, 1 << 20, 1 << 15


class _Block(NamedTuple):
    """A dataset's bytes: at an address, or in a list of other files."""

    volume: Volume
    address: int
    files: list[tuple[str, int, int]] | None

    @property
    def job_bytes(self) -> int:
        """What the thread pool is told. Other files are opened on the calling thread only."""
        return _SLAB_BYTES if self.files is None else 0

    def read_into(self, offset: int, target: memoryview) -> None:
        if self.files is None:
            self.volume.read_into(self.address + offset, target, "data")
        else:
            _fetch_external(self.volume, self.files, offset, target)

    def prefetch(self, ranges: Iterable[tuple[int, int]]) -> None:
        if self.files is None:
            self.volume.prefetch((self.address + offset, size) for offset, size in ranges)


def external_files(volume: Volume, message: bytes) -> list[tuple[str, int, int]]:
    """The name, first byte and size of each file."""
    address, files = decode_external_files(message, volume.widths)
    heap = read_local_heap(volume, address)
    return [(to_text(heap.name(name)), start, size) for name, start, size in files]


def _fetch_external(volume: Volume, files: list[tuple[str, int, int]], offset: int, target: memoryview) -> None:
    for name, start, size in files:
        if offset < size and len(target):
            part, target = target[: size - offset], target[size - offset :]
            with volume.others.scope():
                try:
                    store = volume.others.store(volume.location.neighbour(name, volume.access))
                    # libhdf5, too, reads zeros past the end of an external file.
                    done = store.read_into(start + offset, part) if start + offset < store.size() else 0
                except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
                    raise NotFoundError(
                        f"its data is in the file {name!r}, which is missing. Put it beside this one"
                    ) from None
            part[done:] = bytes(len(part) - done)
        offset = max(0, offset - size)
    if len(target):
        raise damaged("a dataset's external files are too small for it")


def _flat_offset(corner: Sequence[int], shape: Shape) -> int:
    offset = 0
    for position, size in zip(corner, shape):
        offset = offset * size + position
    return offset


def _is_one_run(selection: Selection, shape: Shape) -> bool:
    sizes = shape_of(selection)
    cut = next((axis for axis, size in enumerate(sizes) if size > 1), len(sizes))
    is_unbroken = all(axis[-1] - axis[0] == len(axis) - 1 for axis in selection)
    return is_unbroken and sizes[cut + 1 :] == shape[cut + 1 :]


def read_flat(dataset: Description, address: int, selection: Selection, fields: Sequence[Field]) -> list[Array]:
    results = [np.empty(shape_of(selection), field.result) for field in fields]
    if dataset.external_files is None:
        block = _Block(dataset.volume, address, None)
    else:
        block = _Block(dataset.volume, 0, external_files(dataset.volume, dataset.external_files))
    if is_whole_element(fields, dataset.type.size) and _is_one_run(selection, dataset.shape):
        first = _flat_offset([int(axis[0]) for axis in selection], dataset.shape) * dataset.type.size
        _read_run(block, first, results[0].reshape(-1).view(np.uint8).data)
    else:
        _read_slabs(dataset, block, selection, fields, results)
    return results


def _read_run(block: _Block, first: int, target: memoryview) -> None:
    starts, progress = range(0, len(target), _RUN_BYTES), meter.get()

    def read(at: int) -> None:
        block.read_into(first + at, target[at : at + _RUN_BYTES])

    block.prefetch([(first, len(target))])
    progress.expect(len(starts) * _RUN_BYTES)
    for _ in in_order(read, starts, len(starts), block.job_bytes):
        progress.advance(_RUN_BYTES)


def _read_slabs(
    dataset: Description, block: _Block, selection: Selection, fields: Sequence[Field], results: list[Array]
) -> None:
    size, shape, progress = dataset.type.size, dataset.shape, meter.get()
    is_sparse = 8 * results[0].size < dataset.space.size and results[0].size * size < 4 * _SLAB_BYTES
    slab = slab_shape(shape, size, _SPARSE_SLAB_BYTES if is_sparse else _SLAB_BYTES)
    slabs, slab_bytes = list(product(*map(chunk_numbers, selection, slab))), prod(slab) * size

    def extent(position: Shape) -> tuple[int, Shape]:
        box = box_at(position, slab, shape)
        return _flat_offset([axis.start for axis in box], shape) * size, shape_of(box)

    def place(position: Shape) -> None:
        offset, own_shape = extent(position)
        data = np.empty(prod(own_shape) * size, np.uint8)
        block.read_into(offset, data.data)
        pieces = list(filter(None, map(piece, selection, position, slab)))
        inside, outside = tuple(p.inside for p in pieces), [p.outside for p in pieces]
        scatter(data, own_shape, False, inside, fields, [view(result, outside) for result in results])

    block.prefetch((offset, prod(own) * size) for offset, own in map(extent, slabs))
    progress.expect(len(slabs) * slab_bytes)
    for _ in in_order(place, slabs, len(slabs), 0 if is_sparse else block.job_bytes):
        progress.advance(slab_bytes)
