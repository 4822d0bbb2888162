"""Choosing the shape of a dataset's chunks, and the filters that go with it."""

from __future__ import annotations

from math import prod

import numpy as np

from h5lite._errors import ConversionError
from h5lite._filters.compression import Compression, choose_pipeline
from h5lite._filters.pipeline import Pipeline, refit
from h5lite._format.dataspace import Dataspace, Shape
from h5lite._format.datatypes import StoredType
from h5lite._objects.datasets.chunk_codec import keeps_size
from h5lite._objects.datasets.description import chunk_spec
from h5lite._objects.nodes.plan import Elements
from h5lite._objects.nodes.selection import slab_shape

SMALL_CHUNK_BYTES = 1 << 16  # of a dataset that grows by little at a time: each append rewrites its last chunk
_LARGEST_CHUNK = 1 << 30  # leaves every codec's 31-bit sizes room for data that grows
_EMPTY_AXIS = 64  # the length to expect of an axis, other than the first, that has none yet


def growable_space(shape: Shape) -> Dataspace:
    """Every axis is unlimited, so that a resize meets no limit that the user never set."""
    return Dataspace(shape, (None,) * len(shape))


def growing_chunk_shape(space: Dataspace, element_size: int, largest: int) -> Shape:
    """For a dataset that may grow. A chunk has whole rows where they fit, and lies within the maximum shape."""
    shape = space.shape or ()
    row_shape = tuple(size or _EMPTY_AXIS for size in shape[1:])
    is_bulk = prod(shape) * element_size >= 4 * largest
    most_bytes = largest if is_bulk else min(largest, max(SMALL_CHUNK_BYTES, prod(row_shape) * element_size))
    row = slab_shape(row_shape, element_size, most_bytes)
    rows = max(1, most_bytes // (prod(row) * element_size))
    return tuple(min(size, limit or size) for size, limit in zip((rows, *row), space.limits))


def checked_chunk_shape(chunks: Shape, shape: Shape, element_size: int) -> Shape:
    """A shape that the caller chose."""
    if len(chunks) != len(shape) or min(chunks) < 1:
        raise ConversionError(f"chunks={chunks} doesn't suit the shape {shape}. Give each axis a length of 1 or more")
    if prod(chunks) * element_size > _LARGEST_CHUNK:
        raise ConversionError(f"chunks={chunks} makes chunks of over 1 GiB. Choose smaller ones, of about 1 MiB")
    return chunks


def pipeline_for(compression: Compression, elements: Elements, stored: StoredType, chunk_shape: Shape) -> Pipeline:
    spec = chunk_spec(stored, chunk_shape)
    values = elements.values if spec.dtype is not None and isinstance(elements.values, np.ndarray) else None
    return choose_pipeline(compression, spec, values, exact=elements.exact)


def refitted(pipeline: Pipeline, stored: StoredType, chunk_shape: Shape) -> Pipeline:
    """The same codec for other chunks."""
    spec = chunk_spec(stored, chunk_shape)
    return pipeline if spec == pipeline.spec else refit(pipeline.filters, pipeline.spec, spec)


def editable(pipeline: Pipeline) -> Pipeline:
    """The pipeline for a dataset that will be changed. A ZFP rate that saves nothing gives way to ZFP's exact mode."""
    if not keeps_size(pipeline):
        return pipeline
    return choose_pipeline(Compression("zfp-rev", checksum=pipeline.checksummed), pipeline.spec)
