"""The former entry points for appending, on top of the editor."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from h5lite._edit.draft import Draft
from h5lite._edit.transaction import Transaction
from h5lite._filters.compression import Compression
from h5lite._format.datatypes import StoredType
from h5lite._objects.datasets.chunk_shapes import editable, growable_space, growing_chunk_shape, pipeline_for
from h5lite._objects.datasets.chunk_writer import ChunkWriter
from h5lite._objects.datasets.creation import check_swmr
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.editor import DatasetEditor
from h5lite._objects.nodes.plan import Elements
from h5lite._objects.nodes.selection import Selection, rows_of


def store_growable(edit: Transaction, elements: Elements, stored: StoredType, compression: Compression) -> Any:
    check_swmr(edit, stored)
    space = growable_space(elements.shape or ())
    chunks = growing_chunk_shape(space, stored.size, compression.chunk_size)
    pipeline = editable(pipeline_for(compression, elements, stored, chunks))
    writer = ChunkWriter(edit, stored, pipeline, space._replace(shape=(0, *(space.shape or ())[1:])))
    writer.append(space, elements)
    writer.close()
    return space, writer.store.write_index(space), pipeline


def append_rows(
    draft: Draft,
    dataset: StoredDataset,
    row: int,
    elements: Elements,
    convert: Callable[[Selection], Elements] | None,
    compression: Compression,
    removal: Any,
) -> None:
    editor = DatasetEditor(draft.edit, dataset)
    editor._draft = draft
    if convert:
        editor._rewrite.first_rows = elements, compression
        blocks = (convert(rows_of(dataset.shape, at, min(row, at + 65536))) for at in range(0, row, 65536))
        editor.replace(elements.type, row, blocks)
    elif elements.type != dataset.type:
        editor.retype(elements.type)
    editor.append(elements, row, compression)
    publish, draft.publish = draft.publish, lambda: None  # type: ignore[method-assign,assignment,misc]
    editor.publish()
    draft.publish = publish  # type: ignore[method-assign]
    if editor.dropped_type is not None:
        removal.unlink(editor.dropped_type)
