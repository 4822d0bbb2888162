"""Reading a selection from a chunked dataset: only the chunks that it touches, decoded on the thread pool."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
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
from h5lite._objects.nodes.selection import Selection, Subscript, chunk_numbers, piece, shape_of, subscript
from h5lite._objects.nodes.source import Field
from h5lite._runtime.memory import empty_arrays
from h5lite._runtime.progress import meter
from h5lite._runtime.workers import all_results
from h5lite._storage.cache import Cache
from h5lite._structures.volume import Volume

_MOST_ROWS_IN_TURNS = 1 << 14
_MOST_LOOKUPS = 100_000  # past this, walking the index is bounded by the file's size, and lookups aren't
_PREFETCH_BYTES = 64 << 20
_USUAL_CHUNK_BYTES = 16 << 20  # up to here, a chunk is decoded whatever the limit on results


class _Found(NamedTuple):
    position: Shape
    chunk: Chunk | Array  # its elements, if a transaction holds them
    inside: tuple[Subscript, ...]  # empty if the whole chunk is wanted
    outside: tuple[slice, ...]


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
    if wanted > _MOST_LOOKUPS:
        written = {**dict(index.items()), **held}
    else:
        positions = list(product(*numbers))
        written = {**dict(zip(positions, index.find_all(positions))), **held}
    found = []
    for position, chunk in sorted(written.items()):
        pieces = list(filter(None, map(piece, selection, position, layout.shape)))
        if chunk is not None and len(pieces) == len(selection):
            inside, outside = zip(*pieces)
            is_whole = all([part.stop - part.start == step for part, step in zip(outside, layout.shape)])
            found.append(_Found(position, chunk, () if is_whole else inside, outside))
    return found, len(found) == wanted


def _chunk_cache(dataset: Description) -> Cache | None:
    caches, budget = dataset.volume.chunk_caches, dataset.chunk_cache
    if caches is None:
        return dataset.call_cache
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
        return ChunkRead(dataset, layout, selection, fields).run()
    # Small datasets come in thousands, and need no index.
    only, shape = Chunk(layout.address, *(layout.single or (pipeline.chunk_bytes,))), shape_of(selection)
    data, shuffled = _load(dataset, pipeline, _chunk_cache(dataset), (0,) * len(shape), only)
    results = [np.empty(shape, field.result) for field in fields]
    inside = () if shape == layout.shape else tuple(map(subscript, selection))
    scatter(data, layout.shape, shuffled, inside, fields, results)
    meter.get().advance(pipeline.chunk_bytes)
    return results


class ChunkRead:
    """A read whose chunks have been found. What is left of it is little Python, so it suits a thread."""

    def __init__(self, dataset: Description, layout: Chunked, selection: Selection, fields: Sequence[Field]) -> None:
        self._dataset, self._fields, self._shape = dataset, fields, shape_of(selection)
        self._pipeline, self._cache = dataset.pipeline, _chunk_cache(dataset)
        self._found, self._is_covered = _find_chunks(dataset, layout, selection)
        self._is_verbatim = not self._pipeline.filters and is_whole_element(fields, layout.element_size)
        # Spreading a short chunk over many columns is so many brief steps that threads would only trade Python's lock.
        takes_turns = len(fields) > 1 and prod(layout.shape) <= _MOST_ROWS_IN_TURNS
        self._turn = threading.Lock() if takes_turns else nullcontext()

    def run(self) -> list[Array]:
        volume, found, cache, chunk_bytes = self._dataset.volume, self._found, self._cache, self._pipeline.chunk_bytes
        if self._is_covered:
            results = empty_arrays(self._shape, [field.result for field in self._fields])
        else:
            results = self._dataset.filled(self._shape, self._fields)
        progress = meter.get()
        progress.expect(len(found) * chunk_bytes)
        step = max(1, _PREFETCH_BYTES // chunk_bytes if volume.location.url else len(found))
        for start in range(0, len(found), step):
            batch = found[start : start + step]
            stored = (job.chunk for job in batch if isinstance(job.chunk, Chunk))
            volume.prefetch(chunk[:2] for chunk in stored if not (cache and cache.get(chunk)))
            all_results(partial(self._place, results), batch, chunk_bytes, lambda job: progress.advance(chunk_bytes))
        return results

    def _place(self, results: list[Array], job: _Found) -> None:
        dataset, pipeline = self._dataset, self._pipeline
        position, chunk, inside, outside = job
        targets = [result[outside] for result in results]
        if self._is_verbatim and isinstance(chunk, Chunk) and _takes_whole(targets[0], chunk, pipeline):
            dataset.volume.read_into(chunk.address, targets[0].reshape(-1).view(np.uint8).data, "chunk")
        else:
            data, shuffled = _load(dataset, pipeline, self._cache, position, chunk)
            with self._turn:
                scatter(data, pipeline.spec.shape, shuffled, inside, self._fields, targets)


def _takes_whole(target: Array, chunk: Chunk, pipeline: Pipeline) -> bool:
    return target.nbytes == chunk.size == pipeline.chunk_bytes and target.flags.c_contiguous
