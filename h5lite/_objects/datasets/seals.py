"""Seals: a checksum for each chunk of a vector, by which to tell that another program has changed the chunk.

libhdf5 may rewrite a chunk in place and at its old size, so only the chunk's own bytes can tell.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import deflate
import numpy as np

from h5lite._filters.pipeline import Pipeline
from h5lite._filters.registry import FLETCHER32, GZIP
from h5lite._format import datatypes as types
from h5lite._format.dtypes import Array
from h5lite._format.layout import Chunk, Chunked
from h5lite._objects.datasets.chunk_store import ChunkStore
from h5lite._objects.datasets.description import Description
from h5lite._objects.nodes.labels import SEALS
from h5lite._objects.nodes.plan import Elements
from h5lite._structures.chunk_index import grid
from h5lite._structures.volume import Volume

_TYPE = types.integer(4, signed=False)
_BROKEN, _UNBROKEN = 0, 1  # every chunk's seal has that bit, and one that was never written no other
_TAIL_BYTES = 16


def _telling_bytes(pipeline: Pipeline, chunk: Chunk) -> tuple[int, int]:
    """Their address and size. A zlib stream ends in a checksum of all the rest. Fletcher-32 misses too much."""
    codecs = [step.id for step in pipeline.filters if step.id != FLETCHER32]
    if not chunk.mask and codecs[-1:] == [GZIP]:
        size = min(chunk.size, _TAIL_BYTES)
        return chunk.address + chunk.size - size, size
    return chunk.address, chunk.size


def _seals_of(volume: Volume, pipeline: Pipeline, chunks: Sequence[Chunk | None]) -> Array:
    volume.prefetch(_telling_bytes(pipeline, chunk) for chunk in chunks if chunk)
    seals = np.full(len(chunks), _UNBROKEN, np.uint32)
    for number, chunk in enumerate(chunks):
        if chunk:
            data = volume.read(*_telling_bytes(pipeline, chunk), "chunk")
            seals[number] |= deflate.crc32(data, chunk.size & 0xFFFFFFFF)
    return seals


def _as_elements(seals: Array) -> Elements:
    return Elements(_TYPE, seals.shape, seals)


def _present_seals(dataset: Description, numbers: list[int]) -> Array:
    chunks = dataset.index.find_all([(number,) for number in numbers])
    return _seals_of(dataset.volume, dataset.pipeline, chunks)


def _recorded_seals(dataset: Description) -> Array:
    """One for each chunk."""
    assert isinstance(dataset.layout, Chunked)
    seals = np.full(grid(dataset.shape, dataset.layout.shape), _BROKEN, np.uint32)
    attribute = dataset.node.attribute(SEALS)
    if attribute is not None and attribute.type == _TYPE:
        recorded = attribute.read_raw().reshape(-1)[: len(seals)]
        seals[: len(recorded)] = recorded
    return seals


def is_sealed(dataset: Description) -> bool:
    return dataset.node.attribute(SEALS) is not None


def are_intact(dataset: Description, numbers: Array) -> Array:
    """Whether each of these chunks is as it was when it was sealed."""
    if not isinstance(dataset.layout, Chunked) or len(dataset.shape) != 1:
        return np.zeros(len(numbers), np.bool_)
    flags: Array = _recorded_seals(dataset)[numbers] == _present_seals(dataset, numbers.tolist())
    return flags


def first_seals(store: ChunkStore, rows: int, source: Description | None = None) -> Elements:
    """For a new dataset. In a copy of `source`, a seal that was broken stays so."""
    (count,) = grid((rows,), store.pipeline.spec.shape)
    seals = _seals_of(store.edit.volume, store.pipeline, [store.find((number,)) for number in range(count)])
    if source is not None:
        is_cut_alike = isinstance(source.layout, Chunked) and source.layout.shape == store.pipeline.spec.shape
        seals[~are_intact(source, np.arange(count)) if is_cut_alike else slice(None)] = _BROKEN
    return _as_elements(seals)


def renewed_seals(dataset: Description, numbers: Iterable[int]) -> Elements:
    """The dataset's seals, with those of these chunks made anew."""
    seals = _recorded_seals(dataset)
    kept = sorted(number for number in numbers if number < len(seals))
    seals[kept] = _present_seals(dataset, kept)
    return _as_elements(seals)
