"""Small arrays of numbers whose headers differ only in where their one chunk is.

A new group may get thousands, and describing each would cost more than compressing it. The bytes are the same.
"""

from __future__ import annotations

from collections import Counter
from math import prod
from typing import NamedTuple

import numpy as np

from h5lite._edit.draft import Draft
from h5lite._edit.transaction import Transaction
from h5lite._filters.pipeline import Pipeline
from h5lite._format.datatypes import FloatType, IntegerType
from h5lite._format.dtypes import Array, DType, raw_dtype
from h5lite._format.header import Kind, encode_first_block, stub_size
from h5lite._format.layout import Chunked, Index, decode_layout, encode_single_chunk
from h5lite._objects.datasets.chunk_shapes import pipeline_for
from h5lite._objects.datasets.creation import store_dataset
from h5lite._objects.datasets.planes import shuffled_bytes
from h5lite._objects.hierarchy.removal import give_attributes
from h5lite._objects.nodes.hint_attribute import hint_record
from h5lite._objects.nodes.plan import DataPlan
from h5lite._runtime.progress import meter

_MOST_ELEMENTS = 4096
_FEWEST = 3  # alike, for a model to pay


class _Model(NamedTuple):
    pipeline: Pipeline
    dtype: DType
    before: bytes  # the header, around its chunk's size, filter mask and address
    after: bytes
    stub_size: int


class LikeDatasets:
    """For the members of one group."""

    def __init__(self, edit: Transaction) -> None:
        self._edit = edit
        self._counts: Counter[object] = Counter()
        self._models: dict[object, _Model | None] = {}

    def create(self, plan: DataPlan) -> int | None:
        """The new dataset's address. None, with nothing done, if it needs the general way."""
        stored, shape, values, exact = plan.elements
        if plan.attributes or plan.labels or plan.growable or not isinstance(stored, IntegerType | FloatType):
            return None
        if not shape or prod(shape) > _MOST_ELEMENTS or not isinstance(values, np.ndarray):
            return None
        likeness = stored, shape, exact, hint_record(plan.hint), plan.compression
        if model := self._models.get(likeness):
            return self._create_like(model, values)
        self._counts[likeness] += 1
        if self._counts[likeness] != _FEWEST:
            return None
        draft = Draft(self._edit)
        store_dataset(draft, plan.elements, plan.compression)
        give_attributes(draft, {}, plan.hint)
        self._models[likeness] = _model_of(draft, plan)
        return draft.create()

    def _create_like(self, model: _Model, values: Array) -> int:
        edit, pipeline = self._edit, model.pipeline
        elements = shuffled_bytes(values.astype(model.dtype, order="C"), pipeline.shuffles)
        data, mask = pipeline.encode(elements, shuffled=pipeline.shuffles)
        place = encode_single_chunk(edit.add(data), len(data), mask, edit.widths)
        meter.get().advance(pipeline.chunk_bytes)
        return edit.add_sealed(model.before + place + model.after, whole=model.stub_size)


def _model_of(draft: Draft, plan: DataPlan) -> _Model | None:
    """None unless it has one chunk, a lossless codec, and its hint in its header."""
    widths, elements = draft.edit.widths, plan.elements
    bodies = {message.kind: message.body for message in draft.messages}
    layout = decode_layout(bodies[Kind.LAYOUT], widths)
    if not isinstance(layout, Chunked) or layout.indexing != Index.SINGLE or layout.single is None:
        return None
    pipeline = pipeline_for(plan.compression, elements._replace(values=[]), elements.type, layout.shape)
    if pipeline.lossy or (plan.hint and Kind.ATTRIBUTE not in bodies):
        return None
    header = encode_first_block(draft.messages, draft.style)
    end = header.index(bodies[Kind.LAYOUT]) + len(bodies[Kind.LAYOUT])
    start = end - len(encode_single_chunk(0, 0, 0, widths))
    return _Model(pipeline, raw_dtype(elements.type), header[:start], header[end:], stub_size(draft.style, widths))
