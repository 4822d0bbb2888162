"""Reading a selection from a chunked dataset: only the chunks that it touches, decoded on the thread pool."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from h5lite._errors import About, FormatError
from h5lite._filters.pipeline import Pipeline
from h5lite._format.dataspace import Shape
from h5lite._format.dtypes import Array
from h5lite._format.layout import Chunk, Chunked, Index
from h5lite._objects.datasets.description import Description
from h5lite._objects.datasets.planes import is_whole_element, scatter
from h5lite._objects.nodes.selection import Piece, Selection, chunk_numbers, piece, shape_of, subscript
from h5lite._objects.nodes.source import Field
from h5lite._runtime.memory import empty_arrays
from h5lite._runtime.progress import meter
from h5lite._runtime.workers import all_results
from h5lite._storage.cache import Cache
from h5lite._structures.chunk_index import grid
from h5lite._structures.volume import Volume

_MOST_LOOKUPS = 100_000  # past this, walking the index is bounded by the file's size, and lookups aren't
_PREFETCH_BYTES = 64 << 20
_USUAL_CHUNK_BYTES = 16 << 20  # up to here, a chunk is decoded whatever the limit on results


class _Found(NamedTuple):
    position: Shape
    chunk: Chunk | Array  # its elements, if a transaction holds them
    pieces: list[Piece]


def afford_chunk(volume: Volume, pipeline: Pipeline) -> None:
    if pipeline.chunk_bytes > _USUAL_CHUNK_BYTES:
        volume.afford(pipeline.chunk_bytes, "one chunk")


def _bytes_in_use(dataset: Description, layout: Chunked, position: Shape) -> int | None:
    """Up to the last element within the extent, if the chunk reaches past that. Some writers store no more."""
    inside = tuple([min(step, size - n * step) for n, step, size in zip(position, layout.shape, dataset.shape)])
    if inside == layout.shape:
        return None
    last = 0
    for size, step in zip(inside, layout.shape):
        last = last * step + size - 1
    return (last + 1) * layout.element_size


def decode_chunk(dataset: Description, pipeline: Pipeline, position: Shape, chunk: Chunk) -> tuple[Array, bool]:
    """A chunk's bytes, and whether they are still shuffled."""
    layout = dataset.layout
    assert isinstance(layout, Chunked)
    in_use = None if layout.shape == dataset.shape else _bytes_in_use(dataset, layout, position)
    mask = pipeline.skip_all if layout.raw_edges and in_use else chunk.mask
    try:
        return pipeline.decode(dataset.volume.read(chunk.address, chunk.size, "chunk"), mask, in_use)
    except FormatError as error:
        corner = ", ".join(str(n * step) for n, step in zip(position, layout.shape))
        About(part=f"the chunk at [{corner}], address {chunk.address}").tell(error)
        raise


def _find_chunks(dataset: Description, layout: Chunked, selection: Selection) -> tuple[list[_Found], bool]:
    """The written chunks that the selection touches, and whether they cover it."""
    numbers = [chunk_numbers(axis, step) for axis, step in zip(selection, layout.shape)]
    wanted, index, held = prod(map(len, numbers)), dataset.index, dataset.held
    written: dict[Shape, Chunk | Array | None]
    if wanted > _MOST_LOOKUPS or 4 * wanted >= prod(grid(dataset.shape, layout.shape)) > 4:
        written = {**dict(index.items()), **held}
    else:
        written = {at: held[at] if at in held else index.find(at) for at in product(*numbers)}
    found = []
    for position, chunk in sorted(written.items()):
        pieces = list(filter(None, map(piece, selection, position, layout.shape)))
        if chunk is not None and len(pieces) == len(selection):
            found.append(_Found(position, chunk, pieces))
    return found, len(found) == wanted


def _chunk_cache(dataset: Description) -> Cache | None:
    caches, budget = dataset.volume.chunk_caches, dataset.chunk_cache
    if caches is None:
        return None
    if budget is None:
        return caches.get(None) or caches.setdefault(None, Cache(dataset.volume.access.chunk_cache))
    key = dataset.node.address, budget
    return caches.get(key) or caches.setdefault(key, Cache(budget))


def _load(
    dataset: Description, pipeline: Pipeline, cache: Cache | None, position: Shape, chunk: Chunk | Array
) -> tuple[Array, bool]:
    if not isinstance(chunk, Chunk):
        return chunk.reshape(-1).view(np.uint8), False
    decoded: tuple[Array, bool] | None = cache.get(chunk) if cache else None
    if decoded is None:
        decoded = decode_chunk(dataset, pipeline, position, chunk)
        if cache:
            cache.put(chunk, decoded, pipeline.chunk_bytes + 300)
    return decoded


def read_chunks(dataset: Description, layout: Chunked, selection: Selection, fields: Sequence[Field]) -> list[Array]:
    pipeline = dataset.pipeline
    afford_chunk(dataset.volume, pipeline)
    if layout.indexing != Index.SINGLE or layout.address is None or layout.shape != dataset.shape or dataset.held:
        return _read_many(dataset, layout, selection, fields)
    # Small datasets come in thousands, and need no index.
    only, shape = Chunk(layout.address, *(layout.single or (pipeline.chunk_bytes,))), shape_of(selection)
    data, shuffled = _load(dataset, pipeline, _chunk_cache(dataset), (0,) * len(shape), only)
    results = [np.empty(shape, field.result) for field in fields]
    inside = () if shape == layout.shape else tuple(map(subscript, selection))
    scatter(data, layout.shape, shuffled, inside, fields, results)
    meter.get().advance(pipeline.chunk_bytes)
    return results


def _read_many(dataset: Description, layout: Chunked, selection: Selection, fields: Sequence[Field]) -> list[Array]:
    volume, pipeline, shape = dataset.volume, dataset.pipeline, shape_of(selection)
    cache, progress, chunk_bytes = _chunk_cache(dataset), meter.get(), pipeline.chunk_bytes
    found, is_covered = _find_chunks(dataset, layout, selection)
    results = empty_arrays(shape, [field.result for field in fields]) if is_covered else dataset.filled(shape, fields)

    is_verbatim = not pipeline.filters and is_whole_element(fields, layout.element_size)

    def place(job: _Found) -> None:
        inside, outside = zip(*job.pieces)
        targets = [result[outside] for result in results]
        is_all = targets[0].nbytes == chunk_bytes and targets[0].flags.c_contiguous
        if is_verbatim and is_all and isinstance(job.chunk, Chunk) and job.chunk.size == chunk_bytes:
            volume.read_into(job.chunk.address, targets[0].reshape(-1).view(np.uint8).data, "chunk")
        else:
            data, shuffled = _load(dataset, pipeline, cache, job.position, job.chunk)
            scatter(data, layout.shape, shuffled, inside, fields, targets)

    progress.expect(len(found) * chunk_bytes)
    step = max(1, _PREFETCH_BYTES // chunk_bytes if volume.location.url else len(found))
    for start in range(0, len(found), step):
        batch = found[start : start + step]
        stored = (job.chunk for job in batch if isinstance(job.chunk, Chunk))
        volume.prefetch(chunk[:2] for chunk in stored if not (cache and cache.get(chunk)))
        all_results(place, batch, chunk_bytes, lambda job: progress.advance(chunk_bytes))
    return results
