"""The storage of a dataset's copy: chunks as they are where that is possible, and through the writer where not."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from h5lite._edit.chunk_index import can_index
from h5lite._edit.draft import Draft
from h5lite._errors import ConversionError, UnsupportedError
from h5lite._filters.compression import Compression, choose_pipeline, needs_chunks
from h5lite._filters.pipeline import Pipeline
from h5lite._format import datatypes as types
from h5lite._format import layout as layouts
from h5lite._format.cursor import uint
from h5lite._format.dataspace import Shape, encode_dataspace
from h5lite._format.dtypes import raw_dtype
from h5lite._format.header import CONSTANT, Kind
from h5lite._format.layout import Chunk, Chunked, Compact, Contiguous, Fill, Virtual
from h5lite._objects.datasets.chunk_codec import Encoded, encode_elements, rounds
from h5lite._objects.datasets.chunk_shapes import growing_chunk_shape, refitted
from h5lite._objects.datasets.chunk_store import ChunkStore
from h5lite._objects.datasets.chunk_writer import ChunkWriter
from h5lite._objects.datasets.creation import write_contiguous
from h5lite._objects.datasets.description import Description, chunk_spec
from h5lite._objects.datasets.held_chunks import OpenChunks, held_for
from h5lite._objects.datasets.messages import put_storage
from h5lite._objects.datasets.planes import Part
from h5lite._objects.datasets.rewrite import written_pieces
from h5lite._objects.datasets.translator import Translator
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.lineage import lineage
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.plan import Elements
from h5lite._objects.nodes.selection import Selection, everything, slab_shape
from h5lite._runtime.progress import meter
from h5lite._structures.global_heap import read_object
from h5lite._structures.symbol_table import read_local_heap

_RECUT_BYTES = 1 << 20  # of chunks that replace ones too large for the target file


def copy_storage(
    draft: Draft, dataset: Description, translator: Translator, compression: Compression | None
) -> ChunkStore | None:
    """Give the draft, which has the source's messages, storage of its own. Without `compression` it keeps its own.

    Returns its chunks, if it has any.
    """
    fill = dataset.fill
    draft.put(Kind.DATASPACE, encode_dataspace(dataset.space, draft.edit.widths))
    if fill.value and types.has_addresses(dataset.type):
        value = np.frombuffer(dataset.fill_bytes or bytes(dataset.type.size), raw_dtype(dataset.type))
        fill = fill._replace(value=translator.translate(value, dataset.type).tobytes())
    if not dataset.holds_its_elements:
        draft.drop(Kind.OLD_FILL)
        draft.put(Kind.FILL, layouts.encode_fill(fill), CONSTANT)
        _copy_pointers(draft, dataset, translator)
    elif _gets_chunks(dataset, compression):
        return _copy_into_chunks(draft, dataset, translator, compression, fill)
    else:
        put_storage(draft, _flat_copy(dataset, translator), (), fill)
    return None


def _copy_pointers(draft: Draft, dataset: Description, translator: Translator) -> None:
    """The elements stay where they are: in other datasets or files."""
    edit, source, layout, widths = draft.edit, dataset.volume, dataset.layout, draft.edit.widths
    if isinstance(layout, Virtual):
        if widths != source.widths or edit.newest < (200 if layout.version > 4 else 110):
            raise UnsupportedError("the target file's format can't hold this virtual dataset. Copy its values instead")
        if layout.collection is not None:
            pointer = translator.add_object(read_object(source, layout.collection, layout.number))
            layout = layout._replace(
                collection=int.from_bytes(pointer[4:-4], "little"), number=int.from_bytes(pointer[-4:], "little")
            )
    else:
        address, files = layouts.decode_external_files(dataset.external_files or b"", source.widths)
        names = read_local_heap(source, address).data
        no_free_list = widths.length(1)  # libhdf5's spelling, not the specification's
        head = b"HEAP" + uint(0, 4) + widths.length(len(names)) + no_free_list
        heap = edit.add(head + widths.address(edit.add(names)))
        draft.put(Kind.EXTERNAL_FILES, layouts.encode_external_files(heap, files, widths), CONSTANT)
        layout = Contiguous(None, dataset.data_bytes)
    draft.put(Kind.LAYOUT, layouts.encode_layout(layout, widths))


def _gets_chunks(dataset: Description, compression: Compression | None) -> bool:
    is_chunked = isinstance(dataset.layout, Chunked)
    if compression is None:
        return is_chunked
    if is_chunked:
        return needs_chunks(compression) or dataset.space.maximum is not None or _has_gaps(dataset)
    return needs_chunks(compression) and bool(dataset.shape) and not _has_gaps(dataset)


def _has_gaps(dataset: Description) -> bool:
    return not dataset.space.size or dataset.is_sparse()


def _flat_copy(dataset: Description, translator: Translator) -> Compact | Contiguous:
    size = translator.fitted(dataset.type).size

    def fetch(box: Selection) -> list[Part]:
        raw = translator.translate(dataset.read_raw(box), dataset.type)
        return [Part(0, raw.dtype, raw)]

    if isinstance(dataset.layout, Compact):
        return Compact(fetch(everything(dataset.shape))[0].values.tobytes() if dataset.space.size else b"")
    if _has_gaps(dataset):
        return Contiguous(None, dataset.space.size * size)
    return write_contiguous(translator.edit, dataset.shape, size, fetch)


def _copy_into_chunks(
    draft: Draft, dataset: Description, translator: Translator, compression: Compression | None, fill: Fill
) -> ChunkStore:
    edit, stored = draft.edit, translator.fitted(dataset.type)
    like = dataset.layout if compression is None and isinstance(dataset.layout, Chunked) else None
    pipeline = _pipeline(draft, dataset, stored, compression)
    writer = ChunkWriter(edit, stored, pipeline, dataset.space, fill.shown)
    is_same = like and pipeline.spec == dataset.pipeline.spec and not types.has_addresses(stored)
    if like and is_same and not (like.raw_edges and edit.newest < 110):
        _copy_chunks(dataset, writer.store)
    else:
        like, exact = like and like._replace(raw_edges=False), compression is None and rounds(pipeline)
        for box in written_pieces(dataset, pipeline.spec.shape, stored.size):
            raw = translator.translate(dataset.read_raw(box), dataset.type)
            writer.put(box, Elements(stored, raw.shape, raw, exact))
        writer.close()
    layout = writer.store.write_index(dataset.space, like)
    assert layout is not None
    put_storage(draft, layout, pipeline.filters, fill)
    return writer.store


def _copy_chunks(dataset: Description, store: ChunkStore) -> None:
    held, chunks = held_for(dataset.volume, dataset.node.address) or OpenChunks(), dict(dataset.index.items())
    positions, pipeline, progress = dataset.chunk_positions(), store.pipeline, meter.get()
    progress.expect(len(positions) * pipeline.chunk_bytes)
    for position in positions:
        if position in held.elements:
            store.add(position, encode_elements(pipeline, held.elements[position], held.roundings.get(position)))
        else:
            store.add(position, _squeezed(dataset, pipeline, chunks[position]))
        progress.advance(pipeline.chunk_bytes)


def _squeezed(dataset: Description, pipeline: Pipeline, chunk: Chunk) -> Encoded:
    """The chunk as it is stored, unless it skipped lossless filters, as the last of a log from h5lite 1.0 does."""
    data = dataset.volume.read(chunk.address, chunk.size, "chunk")
    is_raw = chunk.mask & pipeline.skip_all == pipeline.skip_all and chunk.size == pipeline.chunk_bytes
    has_raw_edges = isinstance(dataset.layout, Chunked) and dataset.layout.raw_edges
    if pipeline.filters and is_raw and not (rounds(pipeline) or has_raw_edges):
        with suppress(UnsupportedError, ConversionError):  # a copy needs no codec, and raw is as true
            return Encoded(*pipeline.encode(np.frombuffer(data, np.uint8)))
    return Encoded(data, chunk.mask)


def _pipeline(
    draft: Draft, dataset: Description, stored: types.StoredType, compression: Compression | None
) -> Pipeline:
    shape = _chunk_shape(dataset, stored, compression)
    if not can_index(draft.edit, chunk_spec(stored, shape).nbytes):
        shape = growing_chunk_shape(dataset.space, stored.size, _RECUT_BYTES)
    if compression is None:
        return refitted(dataset.pipeline, stored, shape)
    # What a hint describes may be codes, marks or whole numbers in disguise.
    values = read_hint(dataset.node).values
    is_plain = isinstance(stored, types.FloatType) and (values is None or values.type.startswith("float"))
    is_plain = is_plain and not _is_label_or_column(dataset.node)
    return choose_pipeline(compression, chunk_spec(stored, shape), exact=not is_plain)


def _is_label_or_column(node: Node) -> bool:
    if labels.is_scale(node) or labels.owner_addresses(node):
        return True
    return any(map(labels.is_column_table, lineage(node.volume, node.path[:-1])))


def _chunk_shape(dataset: Description, stored: types.StoredType, compression: Compression | None) -> Shape:
    layout = dataset.layout
    if isinstance(layout, Chunked) and (
        compression is None
        or dataset.space.maximum
        or _has_gaps(dataset)
        or compression.chunk_size // 2 <= layout.chunk_bytes <= compression.chunk_size
    ):
        return layout.shape
    assert compression is not None
    return slab_shape(dataset.shape, stored.size, compression.chunk_size)
