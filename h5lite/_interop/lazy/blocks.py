"""Spooling a lazy array of numbers. Its type is known beforehand, so whoever computes a block also compresses it."""

from __future__ import annotations

from functools import partial
from math import prod
from typing import Any

import numpy as np

from h5lite._edit.draft import Draft
from h5lite._edit.transaction import Transaction
from h5lite._errors import ConversionError
from h5lite._filters.compression import choose_pipeline
from h5lite._filters.pipeline import Pipeline
from h5lite._format.dataspace import Dataspace, Shape
from h5lite._format.datatypes import ArrayType
from h5lite._format.dtypes import DType, raw_dtype
from h5lite._format.links import Link
from h5lite._interop.lazy.grids import aligned
from h5lite._interop.lazy.sources import LazySource
from h5lite._interop.lazy.spool import session_of
from h5lite._objects.datasets.chunk_codec import Encoded, encode_chunk
from h5lite._objects.datasets.chunk_store import ChunkStore
from h5lite._objects.datasets.creation import finish_dataset
from h5lite._objects.datasets.description import chunk_spec
from h5lite._objects.datasets.parts import cut
from h5lite._objects.datasets.planes import Part
from h5lite._objects.hierarchy.merge import place
from h5lite._objects.hierarchy.removal import give_attributes
from h5lite._objects.nodes.plan import CopyPlan, ExistingPlan
from h5lite._objects.nodes.selection import boxes, shape_of
from h5lite._runtime.progress import meter
from h5lite._structures.chunk_index import grid
from h5lite._values.arrays.writer import plan_array
from h5lite._values.choices import Choice, Scope
from h5lite._values.columns.writer import store_cells, traits_of
from h5lite._values.context import Context
from h5lite._values.python_types import registry

Block = tuple[Shape, list[tuple[Shape, bytes, int]]]  # a block's shape; each chunk's place in it, bytes and mask


def has_fixed_type(source: LazySource, scope: Scope) -> bool:
    """Whether the stored type follows from the dtype alone. That of text, times and missing values doesn't."""
    if source.shape is None or 0 in source.shape:
        return False
    is_number = source.sample.dtype.kind in "iufcb" or source.sample.dtype.name == "bfloat16"
    return is_number and not isinstance(scope.overall.type, ArrayType)


def _encode(dtype: DType, choice: Choice, pipeline: Pipeline, block: Any) -> Block:
    if np.ma.is_masked(block) or not np.can_cast(block.dtype, dtype, "equiv"):
        found = "masked" if np.ma.is_masked(block) else block.dtype
        raise ConversionError(f"this array claims to be plain {dtype}, but a block is {found}. Correct its `meta`")
    elements = store_cells(registry.unpack(np.asarray(block)), choice).elements
    assert isinstance(elements.values, np.ndarray)
    parts, chunks = [Part(0, raw_dtype(elements.type), elements.values)], []
    for position, box in boxes(block.shape, pipeline.spec.shape):
        data, mask = encode_chunk(pipeline, cut(parts, box))
        chunks.append((position, bytes(data), mask))
    return block.shape, chunks


def spool_blocks(source: LazySource, into: CopyPlan, scope: Scope, context: Context) -> CopyPlan | None:
    shape, dtype = source.shape or (), source.sample.dtype
    empty = np.empty((0,) * len(shape), dtype)
    template = plan_array(empty, "ndarray", scope, context)
    if template is None:
        return None
    choice, stored = context.choice(scope.pick(traits_of(registry.unpack(empty)))), template.elements.type
    chunk, block = aligned(source.block, shape, stored.size, context.compression.chunk_size)
    pipeline = choose_pipeline(context.compression, chunk_spec(stored, chunk), exact=template.elements.exact)
    cells, progress = [box for _, box in boxes(shape, block)], meter.get()
    progress.expect(prod(grid(shape, chunk)) * pipeline.chunk_bytes)

    def fill(edit: Transaction) -> None:
        store = ChunkStore(edit, pipeline)

        def take(number: int, encoded: Block) -> None:
            if encoded[0] != shape_of(cells[number]):
                raise ConversionError(
                    f"a block has shape {encoded[0]}, and the array claims {shape_of(cells[number])}. "
                    "Correct its `chunks`"
                )
            for inside, data, mask in encoded[1]:
                position = tuple(axis.start // step + at for axis, step, at in zip(cells[number], chunk, inside))
                store.add(position, Encoded(data, mask))
            progress.advance(len(encoded[1]) * pipeline.chunk_bytes)

        source.each_block(block, partial(_encode, dtype, choice, pipeline), take)
        draft = Draft(edit)
        finish_dataset(draft, stored, Dataspace(shape), store)
        give_attributes(draft, {}, template.hint)
        place(edit, (into.name,), ExistingPlan(Link(into.name, draft.create()), []), "replace")

    session_of(into).edit(fill)
    return into
