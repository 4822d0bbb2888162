"""Copying a dataset's elements: chunks as they are where that is possible, and with addresses translated where not."""

from __future__ import annotations

from collections.abc import Callable
from math import prod

import numpy as np

from h5lite._edit.chunk_index import Chunks, chunks_in_extent, write_index
from h5lite._edit.draft import Draft
from h5lite._edit.global_heap import store_runs
from h5lite._edit.transaction import Transaction
from h5lite._errors import UnsupportedError
from h5lite._filters.compression import Compression, choose_pipeline, needs_chunks
from h5lite._filters.pipeline import Pipeline, refit
from h5lite._format import datatypes as types
from h5lite._format import layout as layouts
from h5lite._format.cursor import uint
from h5lite._format.dataspace import encode_dataspace
from h5lite._format.dtypes import Array, raw_dtype, viewed
from h5lite._format.filters import Filter
from h5lite._format.header import CONSTANT, Kind
from h5lite._format.layout import Chunk, Chunked, Compact, Contiguous, Layout, Virtual
from h5lite._format.ragged import Ragged
from h5lite._objects.datasets.dataset import StoredDataset, chunk_spec
from h5lite._objects.datasets.planes import Part
from h5lite._objects.datasets.storing import fitted_type, put_storage, write_chunks, write_contiguous
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.references import NEW_OBJECT, decode_target, heap_object
from h5lite._objects.nodes.selection import Selection, boxes, slab_shape
from h5lite._objects.nodes.source import field_view
from h5lite._runtime.workers import meter
from h5lite._structures.chunk_index import grid
from h5lite._structures.global_heap import read_object, read_runs
from h5lite._structures.symbol_table import read_local_heap
from h5lite._structures.volume import Volume


class Transplanter:
    def __init__(
        self,
        edit: Transaction,
        source: Volume,
        new_address: Callable[[int], int | None],
        compression: Compression | None,
    ) -> None:
        self._edit, self._source, self._new_address, self._compression = edit, source, new_address, compression

    def fitted(self, stored: types.StoredType) -> types.StoredType:
        """A type of the source file as the target file spells it."""
        widths = self._edit.widths
        return fitted_type(self._edit, stored if widths == self._source.widths else types.adapted(stored, widths))

    def translate(self, raw: Array, stored: types.StoredType) -> Array:
        """Raw elements as the target file spells them."""
        new = self.fitted(stored)
        if not types.has_addresses(stored):
            return raw.view(raw_dtype(new))
        if isinstance(stored, types.CompoundType) and isinstance(new, types.CompoundType):
            result = np.zeros(raw.shape, raw_dtype(new))
            for name, offset, member in stored.members:
                result[name] = self.translate(field_view(raw, offset, raw_dtype(member)), member)
            return result
        if isinstance(stored, types.ArrayType):
            items = self.translate(viewed(raw, stored.base, stored.shape), stored.base)
            return np.frombuffer(items.tobytes(), raw_dtype(new)).reshape(raw.shape)
        if isinstance(stored, types.ReferenceType):
            elements = [self._reference(element, stored).ljust(new.size, b"\0") for element in raw.reshape(-1).tolist()]
            return np.frombuffer(b"".join(elements), raw_dtype(new)).reshape(raw.shape)
        base = stored.base if isinstance(stored, types.SequenceType) else types.UINT8
        runs = read_runs(self._source, raw, base.size)
        items = self.translate(np.ascontiguousarray(runs.data).view(raw_dtype(base)), base)
        moved = Ragged(items.view(np.uint8), runs.lengths // base.size * items.itemsize, runs.missing)
        return store_runs(self._edit, moved, items.itemsize)

    def _add_object(self, data: bytes) -> bytes:
        """The length, collection and index of a new object in the global heap."""
        return store_runs(self._edit, Ragged.of([data]), 1).tobytes()

    def _reference(self, element: bytes, stored: types.ReferenceType) -> bytes:
        widths, target = self._edit.widths, decode_target(self._source, element, stored)
        address = None if target is None else target.address if target.file else self._new_address(target.address)
        if target is None or address is None:
            return b""
        place = heap_object(self._source, element, stored)
        if place is None:
            return (
                b"" if stored.kind == types.OBJECT_REFERENCE else bytes([NEW_OBJECT, 0, widths.offsets])
            ) + widths.address(address)
        body = read_object(self._source, *place)
        if stored.kind == types.REGION_REFERENCE:
            return self._add_object(widths.address(address) + body[self._source.widths.offsets :])[4:]
        token = body[: 1 + body[0]] if target.file else bytes([widths.offsets]) + widths.address(address)
        return element[:2] + self._add_object(token + body[1 + body[0] :])

    def copy_dataset(self, dataset: StoredDataset, draft: Draft) -> None:
        """Give the draft, which has the source's messages, storage of its own."""
        edit, fill = self._edit, dataset.fill
        draft.put(Kind.DATASPACE, encode_dataspace(dataset.space, edit.widths))
        if fill.value and types.has_addresses(dataset.type):
            value = np.frombuffer(dataset.fill_bytes or bytes(dataset.type.size), raw_dtype(dataset.type))
            fill = fill._replace(value=self.translate(value, dataset.type).tobytes())
        if isinstance(dataset.layout, Virtual) or dataset.external_files is not None:
            draft.drop(Kind.OLD_FILL)
            draft.put(Kind.FILL, layouts.encode_fill(fill), CONSTANT)
            self._copy_pointers(dataset, draft)
        else:
            put_storage(draft, *self._copy_elements(dataset), fill)

    def _copy_pointers(self, dataset: StoredDataset, draft: Draft) -> None:
        """The elements stay where they are: in other datasets or files."""
        edit, layout, widths = self._edit, dataset.layout, self._edit.widths
        if isinstance(layout, Virtual):
            if widths != self._source.widths or edit.newest < (200 if layout.version > 4 else 110):
                raise UnsupportedError(
                    "the target file's format can't hold this virtual dataset. Copy its values instead"
                )
            if layout.collection is not None:
                pointer = self._add_object(read_object(self._source, layout.collection, layout.number))
                layout = layout._replace(
                    collection=int.from_bytes(pointer[4:-4], "little"), number=int.from_bytes(pointer[-4:], "little")
                )
        else:
            address, files = layouts.decode_external_files(dataset.external_files or b"", self._source.widths)
            names = read_local_heap(self._source, address).data
            no_free_list = widths.length(1)  # libhdf5's spelling, not the specification's
            heap = edit.add(
                b"HEAP" + uint(0, 4) + widths.length(len(names)) + no_free_list + widths.address(edit.add(names))
            )
            draft.put(Kind.EXTERNAL_FILES, layouts.encode_external_files(heap, files, widths), CONSTANT)
            layout = Contiguous(None, dataset.data_bytes)
        draft.put(Kind.LAYOUT, layouts.encode_layout(layout, widths))

    def _copy_elements(self, dataset: StoredDataset) -> tuple[Layout, tuple[Filter, ...]]:
        edit, layout, space, compression = self._edit, dataset.layout, dataset.space, self._compression
        size = self.fitted(dataset.type).size

        def fetch(box: Selection) -> list[Part]:
            raw = self.translate(dataset.read_raw(box), dataset.type)
            return [Part(0, raw.dtype, raw)]

        is_chunked, is_written = isinstance(layout, Chunked), next(dataset.stored_boxes(), None) is not None
        if compression and dataset.shape and (is_chunked or is_written):
            is_chunked = needs_chunks(compression) or (
                is_chunked and (space.maximum is not None or _is_sparse(dataset))
            )
        elif isinstance(layout, Compact):
            return Compact(fetch(tuple(map(range, dataset.shape)))[0].values.tobytes() if is_written else b""), ()
        if not is_chunked:
            unwritten = Contiguous(None, space.size * size)
            return write_contiguous(edit, dataset.shape, size, fetch) if is_written else unwritten, ()
        like = layout if isinstance(layout, Chunked) and not compression else None
        if like and not types.has_addresses(dataset.type) and not (like.raw_edges and edit.newest < 110):
            chunks = self._raw_chunks(dataset)
            return write_index(edit, space, like.shape, size, bool(dataset.filters), chunks, like), dataset.filters
        pipeline = self._pipeline(dataset)
        shape = pipeline.spec.shape
        keeps_grid = isinstance(layout, Chunked) and layout.shape == shape
        cells = list(dataset.stored_boxes() if keeps_grid else boxes(dataset.shape, shape))
        fill = b"" if types.has_addresses(dataset.type) else dataset.fill_bytes
        chunks = write_chunks(edit, pipeline, ((position, fetch(box)) for position, box in cells), len(cells), fill)
        like = like and like._replace(raw_edges=False)
        return write_index(edit, space, shape, size, bool(pipeline.filters), chunks, like), pipeline.filters

    def _raw_chunks(self, dataset: StoredDataset) -> Chunks:
        stored, progress, chunks = sorted(chunks_in_extent(dataset.index).items()), meter.get(), {}
        progress.expect(len(stored) * dataset.pipeline.chunk_bytes)
        for position, (address, size, mask) in stored:
            chunks[position] = Chunk(self._edit.add(self._source.read(address, size, "chunk")), size, mask)
            progress.advance(dataset.pipeline.chunk_bytes)
        return chunks

    def _pipeline(self, dataset: StoredDataset) -> Pipeline:
        stored, layout, compression = self.fitted(dataset.type), dataset.layout, self._compression
        if compression is None:
            old = dataset.pipeline
            return (
                old
                if stored.size == dataset.type.size
                else refit(old.filters, old.spec, chunk_spec(stored, old.spec.shape))
            )
        if isinstance(layout, Chunked) and (
            dataset.space.maximum
            or _is_sparse(dataset)
            or compression.chunk_size // 2 <= layout.chunk_bytes <= compression.chunk_size
        ):
            shape = layout.shape
        else:
            shape = slab_shape(dataset.shape, stored.size, compression.chunk_size)
        # What a hint describes may be codes, marks or whole numbers in disguise.
        hint = read_hint(dataset.node)
        is_plain = (
            isinstance(stored, types.FloatType)
            and not labels.is_scale(dataset.node)
            and (hint.values is None or hint.values.type.startswith("float"))
        )
        return choose_pipeline(compression, chunk_spec(stored, shape), exact=not is_plain)


def _is_sparse(dataset: StoredDataset) -> bool:
    layout = dataset.layout
    return isinstance(layout, Chunked) and len(dataset.data_blocks()) < max(1, prod(grid(dataset.shape, layout.shape)))
