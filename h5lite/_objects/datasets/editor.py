"""Changing a dataset that exists: its elements, its shape and its type, under one publish of its header."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

import numpy as np

from h5lite._edit.draft import Draft
from h5lite._edit.global_heap import resume_collection
from h5lite._edit.transaction import Transaction
from h5lite._errors import About, ConversionError, SettingError, UnsupportedError
from h5lite._filters.compression import Compression
from h5lite._format import datatypes as types
from h5lite._format.dataspace import Dataspace, Shape, encode_dataspace
from h5lite._format.datatype_message import encode_datatype
from h5lite._format.datatypes import StoredType, has_pointers
from h5lite._format.dtypes import Array, raw_dtype
from h5lite._format.header import CONSTANT, Kind
from h5lite._format.layout import Chunked, Layout
from h5lite._objects.datasets.chunk_codec import may_refuse, rounds
from h5lite._objects.datasets.chunk_shapes import growable_space, growing_chunk_shape
from h5lite._objects.datasets.chunk_writer import ChunkWriter
from h5lite._objects.datasets.creation import check_swmr, flat_layout
from h5lite._objects.datasets.cuts import cut_within_one
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.held_chunks import HeldChunks, OpenChunks, held_for
from h5lite._objects.datasets.messages import put_storage
from h5lite._objects.datasets.parts import fitted_type, lay_out, picked
from h5lite._objects.datasets.rewrite import Convert, FirstRows, Rewrite, Storage, keeps_its_chunks
from h5lite._objects.datasets.runs import release_replaced, release_values
from h5lite._objects.nodes.labels import is_linked
from h5lite._objects.nodes.node import Node, Path, join_path
from h5lite._objects.nodes.plan import Elements
from h5lite._objects.nodes.selection import Selection, rows_of
from h5lite._objects.nodes.source import field_view
from h5lite._structures.global_heap import as_pointers

_RECENT_ELEMENTS = 256  # in which to look for the newest variable-length data


class _WideningError(SettingError, ConversionError):
    """The values don't fit, and the settings forbid the remedy."""


class DatasetEditor:
    """Call `convert` or `retype` first, if at all, and `publish` last. Elements must have the newest type.

    Until `publish`, nothing else may change the dataset, and no savepoint may end, since that can write held chunks.
    """

    def __init__(self, edit: Transaction, dataset: StoredDataset) -> None:
        if not dataset.holds_its_elements:
            raise UnsupportedError("this dataset's elements are kept in other datasets or files. Change them there")
        if dataset.node.path and dataset.node.link is None and not is_linked(dataset.node):
            raise ConversionError(
                "another program deleted this value's labels or categories. Write it anew with h5_write"
            )
        check_swmr(edit, dataset.type)
        self.edit, self.dataset = edit, dataset
        self._rewrite = Rewrite(edit, dataset, dataset.type)
        self._writer: ChunkWriter | None = None
        self._scalar: Array | None = None
        self._draft: Draft | None = None

    @property
    def draft(self) -> Draft:
        """The header's next state. An assignment to chunks that the transaction holds needs none."""
        if self._draft is None:
            self._draft = Draft(self.edit, self.dataset.node.address)
        return self._draft

    @property
    def space(self) -> Dataspace:
        return self._writer.space if self._writer else self.dataset.space

    @property
    def dropped_type(self) -> int | None:
        """The committed type that the dataset has ceased to use, whose link count the caller must lower."""
        return None if self._rewrite.type == self.dataset.type else self.dataset.committed

    def convert(
        self, stored: StoredType, convert: Convert | None, exact: bool = False, storage: Storage | None = None
    ) -> None:
        """Rewrite all that was ever written, and the fill value, through `convert`. `exact` ends a lossy codec."""
        assert self._writer is None and self._scalar is None
        self._rewrite = Rewrite(self.edit, self.dataset, self._checked(stored), convert, exact, storage)

    def retype(self, stored: StoredType) -> None:
        """Describe the same bytes by another type, as when an enum gains a member."""
        assert self._writer is None and stored.size == self.dataset.type.size
        self._rewrite = Rewrite(self.edit, self.dataset, self._checked(stored))

    def replace(self, stored: StoredType, rows: int, blocks: Iterable[Elements]) -> None:
        """Make consecutive blocks of rows the dataset's. They may be read from it, and the heap is left alone."""
        assert self._writer is None
        storage = None if stored == self.dataset.type else Storage(b"")
        self._rewrite = Rewrite(self.edit, self.dataset, self._checked(stored), storage=storage)
        writer = self._writer = self._rewrite.start(self._with_rows(rows))
        start, exact = 0, rounds(writer.pipeline)
        for block in blocks:
            stop = start + (block.shape or (0,))[0]
            writer.put(rows_of(writer.shape, start, stop), block._replace(exact=exact))
            start = stop
        self._rewrite.free_old()

    def start_over(self, elements: Elements, compression: Compression) -> None:
        """Make these all that the dataset holds, whatever their type and rank. It keeps its codec if it has one."""
        assert self._writer is None
        stored, shape = self._checked(elements.type), elements.shape or ()
        space = growable_space(shape)
        storage = Storage(b"", growing_chunk_shape(space, stored.size, compression.chunk_size))
        self._rewrite = Rewrite(self.edit, self.dataset, stored, exact=elements.exact, storage=storage)
        self._rewrite.first_rows = FirstRows(elements, compression)
        self._writer = self._rewrite.start(space._replace(shape=(0, *shape[1:])))
        release_values(self.edit, self.dataset)
        self._rewrite.free_old()
        self._writer.append(space, elements)

    def resize(self, shape: Shape) -> None:
        old = self.space
        if not old.shape or len(shape) != len(old.shape):
            raise ConversionError(f"the shape {old.shape} can't become {shape}: a resize keeps the number of axes")
        if shape == old.shape:
            return
        limits = old.maximum or (None,) * len(shape)
        if any(limit is not None and size > limit for size, limit in zip(shape, limits)):
            raise ConversionError(f"the dataset's maximum shape is {limits}. Write a larger one with h5_write")
        space = Dataspace(shape, limits)
        self._writer_for(space).resize(space)

    def append(self, elements: Elements, start: int | None = None, compression: Compression | None = None) -> None:
        """Make these the rows from `start` on. `compression` is for a dataset that had nowhere to record its own."""
        start = (self.space.shape or ())[0] if start is None else start
        space = self._with_rows(start + (elements.shape or (0,))[0])
        self._rewrite.first_rows = FirstRows(elements, compression)
        writer = self._writer_for(space)
        if start != writer.shape[0]:
            writer.resize(space._replace(shape=(start, *writer.shape[1:])))
        elif writer.pipeline.spec.has_pointers and not self._rewrite.is_done:
            _resume_heap(self.edit, self.dataset, start - 1)
        writer.append(space, elements)
        if self.edit.volume.access.swmr and start == self.dataset.shape[0] and not self._rewrite.is_done:
            writer.extend_in_place(start)

    def assign(self, selection: Selection, elements: Elements) -> None:
        """The elements broadcast to the selection's shape, and may have only some of a compound's members."""
        if not (self.space.size and all(map(len, selection))):
            return
        if not selection:
            self._assign_scalar(elements)
        elif not self._assign_to_held_chunk(selection, elements):
            self._writer_for(self.space).put(selection, elements)

    def assign_points(self, points: Array, elements: Elements) -> None:
        """One point to a row, in any order. Of duplicates the last counts."""
        if len(points) and not self.dataset.shape:
            self._assign_scalar(elements)
        elif len(points):
            self._writer_for(self.space).put_points(points, elements)

    def publish(self) -> None:
        rewrite, dataset = self._rewrite, self.dataset
        if self._writer or (rewrite.is_needed and dataset.shape):
            self._finish_chunks(self._writer_for(self.space))
        elif self._scalar is not None or rewrite.convert:
            elements = Elements(rewrite.type, dataset.space.shape, self._scalar_value())
            self._put_storage(flat_layout(self.edit, elements, rewrite.type), None)
        if rewrite.type != dataset.type:
            self.draft.put(Kind.DATATYPE, encode_datatype(rewrite.type), CONSTANT)
        if self._draft is not None:
            self._draft.publish()

    def _checked(self, stored: StoredType) -> StoredType:
        if stored == self.dataset.type:
            return stored
        check_swmr(self.edit, stored)
        if self.edit.volume.access.swmr:
            raise _WideningError("these values need a wider type, which SWMR readers can't follow. Start with one")
        return fitted_type(self.edit, stored)

    def _with_rows(self, rows: int) -> Dataspace:
        """A limit that the dataset has reached is taken for none, since it can't be told from one never set."""
        shape, (most, *others) = self.space.shape or (), self.space.limits
        if self.space.maximum is None:
            return growable_space((rows, *shape[1:]))
        if most is not None and shape[0] < most < rows:
            raise ConversionError(f"the dataset was made to hold at most {most} rows. Write a larger one with h5_write")
        limit = None if most == shape[0] else most
        return Dataspace((rows, *shape[1:]), (limit, *(size or None for size in others)))

    def _writer_for(self, space: Dataspace) -> ChunkWriter:
        """The writer, with chunks that suit a dataset that is about to have this space."""
        if self._writer is None:
            dataset = self.dataset
            if isinstance(dataset.layout, Chunked):
                dataset.pipeline.require_encoders()
            if self._rewrite.is_needed or not keeps_its_chunks(dataset, space):
                self._writer = self._rewrite.carry_over(space)
            else:
                self._writer = _writer_of(self.edit, dataset, self._rewrite.type)
        return self._writer

    def _finish_chunks(self, writer: ChunkWriter) -> None:
        node = self.dataset.node
        writer.write_out_text_fill()
        # The call that brings a value must be the one to refuse it.
        if may_refuse(writer.pipeline) or not self.edit.spans_calls:
            writer.close()
        if writer.open.elements:
            store = partial(_store_held, self.edit, node.address, node.path, self.edit.newest)
            self.edit.helper(HeldChunks).adopt(node.address, writer.open, store)
        if writer.space != self.dataset.space:
            self.draft.put(Kind.DATASPACE, encode_dataspace(writer.space, self.edit.widths))
        if layout := writer.store.write_index(writer.space):
            self._put_storage(layout, writer)

    def _put_storage(self, layout: Layout, writer: ChunkWriter | None) -> None:
        fill = self._rewrite.fill if self._rewrite.is_done else self.dataset.fill
        put_storage(self.draft, layout, writer.pipeline.filters if writer else (), fill)

    def _assign_to_held_chunk(self, selection: Selection, elements: Elements) -> bool:
        """The short way for plain values within a chunk that is held already, as when a loop fills rows."""
        dataset, layout, values = self.dataset, self.dataset.layout, elements.values
        held = held_for(dataset.volume, dataset.node.address)
        if held is None or held.roundings or self._writer or self._rewrite.is_needed or has_pointers(dataset.type):
            return False
        cut = cut_within_one(selection, layout.shape) if isinstance(layout, Chunked) else None
        if cut is None or cut.position not in held.elements or not isinstance(values, np.ndarray):
            return False
        self.edit.undo.keep(held.elements, cut.position, cut.inside)
        held.elements[cut.position].view(raw_dtype(self._rewrite.type))[cut.inside] = values
        return True

    def _scalar_value(self) -> Array:
        if self._scalar is None:
            self._scalar = self._rewrite.carry_over_scalar()
        return self._scalar

    def _assign_scalar(self, elements: Elements) -> None:
        value, stored = self._scalar_value(), self._rewrite.type
        before = value.copy()
        for offset, dtype, own in lay_out(self.edit, picked(elements, np.array([-1])), stored):
            field_view(value, offset, dtype)[...] = own.reshape(())
        release_replaced(self.edit, before, stored, value, stored)


def resize_dataset(edit: Transaction, dataset: StoredDataset, shape: Shape) -> None:
    editor = DatasetEditor(edit, dataset)
    editor.resize(shape)
    editor.publish()


def _writer_of(edit: Transaction, dataset: StoredDataset, stored: StoredType) -> ChunkWriter:
    return ChunkWriter(edit, stored, dataset.pipeline, dataset.space, dataset.fill_bytes, dataset)


def _store_held(edit: Transaction, address: int, path: Path, newest: int, chunks: OpenChunks) -> None:
    """`newest` is the version bound of the call that changed the chunks, which may have been its own."""
    current, edit.newest = edit.newest, newest
    try:
        with About(join_path(path)):
            dataset = StoredDataset(Node(edit.volume, address, path))
            writer = _writer_of(edit, dataset, dataset.type)
            writer.open = chunks
            writer.close()
            if layout := writer.store.write_index(dataset.space):
                draft = Draft(edit, address)
                put_storage(draft, layout, dataset.filters, dataset.fill)
                draft.publish()
    finally:
        edit.newest = current


def _resume_heap(edit: Transaction, dataset: StoredDataset, row: int) -> None:
    """Go on in the collection that holds the newest text. The last rows' may all be missing, so look back a little."""
    stored, shape = dataset.type, dataset.shape
    if not (dataset.space.size and 0 <= row < shape[0]):
        return
    members = stored.members if isinstance(stored, types.CompoundType) else [types.Member("", 0, stored)]
    rows = max(1, _RECENT_ELEMENTS * shape[0] // dataset.space.size)
    raw = dataset.read_raw(rows_of(shape, max(0, row + 1 - rows), row + 1))
    columns = [field_view(raw, m.offset, raw_dtype(m.type)) for m in members if types.is_variable(m.type)]
    addresses = np.array([as_pointers(edit.volume, column)["address"] for column in columns]).T.reshape(-1)
    if addresses.any():
        resume_collection(edit, int(addresses[addresses != 0][-1]))
