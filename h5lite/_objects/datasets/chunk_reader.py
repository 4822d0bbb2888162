"""Reading a selection from a chunked dataset: only the chunks that it touches, decoded on the thread pool."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from math import prod
from typing import TYPE_CHECKING

import numpy as np

from h5lite._errors import About, FormatError
from h5lite._filters.pipeline import Pipeline
from h5lite._format.dataspace import Shape
from h5lite._format.dtypes import Array
from h5lite._format.layout import Chunk, Chunked, Index
from h5lite._objects.datasets.planes import scatter
from h5lite._objects.nodes.selection import Piece, Selection, chunk_numbers, piece, shape_of, subscript
from h5lite._objects.nodes.source import Field
from h5lite._runtime.workers import in_order, meter
from h5lite._storage.cache import Cache
from h5lite._structures.chunk_index import grid

if TYPE_CHECKING:
    from h5lite._objects.datasets.dataset import StoredDataset

_MOST_LOOKUPS = 100_000  # past this, walking the index is bounded by the file's size, and lookups aren't
_PREFETCH_BYTES = 64 << 20


def decode_chunk(dataset: StoredDataset, pipeline: Pipeline, position: Shape, chunk: Chunk) -> tuple[Array, bool]:
    """A chunk's bytes, and whether they are still shuffled."""
    layout, mask = dataset.layout, chunk.mask
    assert isinstance(layout, Chunked)
    if layout.raw_edges and any((n + 1) * step > size for n, step, size in zip(position, layout.shape, dataset.shape)):
        mask = pipeline.skip_all
    try:
        return pipeline.decode(dataset.volume.read(chunk.address, chunk.size, "chunk"), mask)
    except FormatError as error:
        corner = ", ".join(str(n * step) for n, step in zip(position, layout.shape))
        About(part=f"the chunk at [{corner}], address {chunk.address}").tell(error)
        raise


def _find_chunks(
    dataset: StoredDataset, layout: Chunked, selection: Selection
) -> tuple[list[tuple[Shape, Chunk, list[Piece]]], bool]:
    """The stored chunks that the selection touches, and whether they cover it."""
    numbers = [chunk_numbers(axis, step) for axis, step in zip(selection, layout.shape)]
    wanted, index = prod(map(len, numbers)), dataset.index
    if wanted > _MOST_LOOKUPS or 4 * wanted >= prod(grid(dataset.shape, layout.shape)) > 16:
        stored = sorted(dict(index.items()).items())
    else:
        stored = [(position, chunk) for position in product(*numbers) if (chunk := index.find(position))]
    found = []
    for position, chunk in stored:
        pieces = list(filter(None, map(piece, selection, position, layout.shape)))
        if len(pieces) == len(selection):
            found.append((position, chunk, pieces))
    return found, len(found) == wanted


def _chunk_cache(dataset: StoredDataset) -> Cache | None:
    caches, budget = dataset.volume.chunk_caches, dataset.chunk_cache
    if caches is None:
        return None
    key, budget = (
        (None, dataset.volume.access.chunk_cache) if budget is None else ((dataset.node.address, budget), budget)
    )
    return caches.get(key) or caches.setdefault(key, Cache(budget))


def read_chunks(dataset: StoredDataset, layout: Chunked, selection: Selection, fields: Sequence[Field]) -> list[Array]:
    volume, pipeline, shape = dataset.volume, dataset.pipeline, shape_of(selection)
    cache, progress, chunk_bytes = _chunk_cache(dataset), meter.get(), pipeline.chunk_bytes
    if chunk_bytes > 1 << 24:
        volume.afford(chunk_bytes, "one chunk")

    def load(position: Shape, chunk: Chunk) -> tuple[Array, bool]:
        decoded: tuple[Array, bool] | None = cache.get(chunk) if cache else None
        if decoded is None:
            decoded = decode_chunk(dataset, pipeline, position, chunk)
            if cache:
                cache.put(chunk, decoded, chunk_bytes + 300)
        return decoded

    if layout.indexing == Index.SINGLE and layout.address is not None and layout.shape == dataset.shape:
        data, shuffled = load((0,) * len(shape), Chunk(layout.address, *(layout.single or (chunk_bytes,))))
        results = [np.empty(shape, field.result) for field in fields]
        scatter(data, layout.shape, shuffled, tuple(map(subscript, selection)), fields, results)
        progress.advance(chunk_bytes)
        return results

    found, is_covered = _find_chunks(dataset, layout, selection)
    results = [np.empty(shape, field.result) for field in fields] if is_covered else dataset.filled(shape, fields)

    def place(job: tuple[Shape, Chunk, list[Piece]]) -> None:
        data, shuffled = load(*job[:2])
        inside, outside = zip(*job[2])
        scatter(data, layout.shape, shuffled, inside, fields, [result[outside] for result in results])

    progress.expect(len(found) * chunk_bytes)
    step = max(1, _PREFETCH_BYTES // chunk_bytes if volume.location.url else len(found))
    for start in range(0, len(found), step):
        batch = found[start : start + step]
        volume.prefetch(chunk[:2] for _, chunk, _ in batch if not (cache and cache.get(chunk)))
        for _ in in_order(place, batch, len(batch), chunk_bytes):
            progress.advance(chunk_bytes)
    return results
