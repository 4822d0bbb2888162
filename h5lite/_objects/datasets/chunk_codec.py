"""From a chunk's elements to its stored bytes, such that a lossy codec rounds no element twice.

A chunk that the codec may not touch is stored exact, with its filters marked as skipped.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from h5lite._filters.codec import Buffer, all_finite
from h5lite._filters.pipeline import Pipeline
from h5lite._filters.registry import FLETCHER32
from h5lite._format.dtypes import Array
from h5lite._objects.datasets.planes import Part, assemble, unshuffled

# In an exact chunk's filter mask, beyond any filter: some of its elements have been through the lossy codec.
ROUNDED = 1 << 31


class Encoded(NamedTuple):
    data: Buffer
    mask: int  # the filters that were skipped


class Rounding(NamedTuple):
    """What a lossy codec may do to a chunk."""

    settled: Array  # true for each element that must keep its value
    is_rounded: bool  # if not, the settled elements only wait to be written


def rounds(pipeline: Pipeline) -> bool:
    """Packed integers count as lossy too, but they are exact or refused."""
    return pipeline.spec.kind == "f" and pipeline.lossy


def may_refuse(pipeline: Pipeline) -> bool:
    return pipeline.spec.kind in "iu" and pipeline.lossy


def is_rounded(pipeline: Pipeline, mask: int) -> bool:
    """Whether a chunk with this filter mask has been through the lossy codec."""
    return bool(mask & ROUNDED or _exact_mask(pipeline) & ~mask)


def _exact_mask(pipeline: Pipeline) -> int:
    return sum(1 << at for at, step in enumerate(pipeline.filters) if step.id != FLETCHER32)


def _exact(pipeline: Pipeline, data: Array, flag: int = 0) -> Encoded:
    checks = Pipeline(tuple(step for step in pipeline.filters if step.id == FLETCHER32), pipeline.spec)
    return Encoded(checks.encode(data)[0], _exact_mask(pipeline) | flag)


@lru_cache(64)
def keeps_size(pipeline: Pipeline) -> bool:
    """Whether a lossy codec's chunks are as large as exact ones, as at ZFP's full rate.

    Such a dataset can't hold an exact chunk: libhdf5 keeps the filter mask of a chunk that it rewrites at its size.
    """
    if not rounds(pipeline):
        return False
    zeros = np.zeros(pipeline.chunk_bytes, np.uint8)
    data, mask = pipeline.encode(zeros)
    return not mask and len(data) == len(_exact(pipeline, zeros).data)


def encode_chunk(pipeline: Pipeline, parts: Sequence[Part], fill: bytes = b"", hastily: bool = False) -> Encoded:
    """A chunk that starts with these parts, all of them new."""
    spec, shuffles = pipeline.spec, pipeline.shuffles
    if rounds(pipeline):
        return _round(pipeline, assemble(spec.shape, spec.itemsize, parts, False, fill).copy(), None)
    data = assemble(spec.shape, spec.itemsize, parts, shuffles, fill)
    if pipeline.filters and not shuffles and np.may_share_memory(data, parts[0].values):
        data = data.copy()  # filters read their input more than once, and the caller's array may change meanwhile
    return Encoded(*pipeline.encode(data, shuffled=shuffles, hastily=hastily))


def encode_elements(pipeline: Pipeline, elements: Array, rounding: Rounding | None) -> Encoded:
    """A chunk that has been changed in memory."""
    if rounding is None:
        return encode_chunk(pipeline, [Part(0, elements.dtype, elements)])
    return _round(pipeline, elements.reshape(-1).view(np.uint8), rounding)


def _round(pipeline: Pipeline, data: Array, rounding: Rounding | None) -> Encoded:
    assert pipeline.spec.dtype is not None
    flag = ROUNDED if rounding and rounding.is_rounded else 0
    if not all_finite(data.view(pipeline.spec.dtype)):
        return _exact(pipeline, data, flag)
    if rounding is None or not rounding.settled.any():
        return Encoded(*pipeline.encode(data))
    if not rounding.is_rounded:
        return _exact(pipeline, data)
    # Some codecs give rounded values back as they are.
    encoded, size = Encoded(*pipeline.encode(data)), pipeline.spec.itemsize
    decoded = unshuffled(*pipeline.decode(*encoded), size)
    has_changed = decoded.view(f"u{size}") != data.view(f"u{size}")
    if has_changed[rounding.settled.reshape(-1)].any():
        return _exact(pipeline, data, flag)
    return encoded._replace(mask=encoded.mask | flag) if encoded.mask else encoded
