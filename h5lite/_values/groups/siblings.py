"""Small datasets of numbers whose headers differ only in where the elements are. They are read as one array.

A group may hold thousands, and finding out what each one is would cost more than decoding it. Whatever is unusual or
damaged is left to the ordinary reader, which also raises the errors.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from h5lite._errors import H5Error
from h5lite._filters.pipeline import Pipeline
from h5lite._format.dtypes import raw_dtype
from h5lite._format.header import Kind
from h5lite._format.layout import Chunked, Compact, Contiguous, Index, Layout, decode_layout
from h5lite._format.links import HARD, Link
from h5lite._hints.hint import StaleHintError
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.held_chunks import held_in
from h5lite._objects.nodes.labels import may_be_label
from h5lite._objects.nodes.node import Node
from h5lite._runtime.progress import meter
from h5lite._structures.headers import read_headers, remember_header
from h5lite._values.arrays.reader import ArrayView
from h5lite._values.columns.reader import fetch_cells, load_column
from h5lite._values.lookup import with_view
from h5lite._values.python_types import registry
from h5lite._values.recognition import conventions_of

_FEWEST = 4  # alike, for it to pay
_BATCH = 1024
_LARGEST = 1 << 14  # bytes of one dataset's elements


Layouts = dict[int, bytes]  # the layout messages of datasets that are otherwise alike, by their headers' addresses


def read_siblings(group: Node, links: list[Link]) -> Iterator[dict[str, Any]]:
    """The values of some of the members, by name, a bounded number at a time."""
    links = [link for link in links if link.kind == HARD and not may_be_label(link.name)]
    for start in range(0, len(links), _BATCH):
        batch, found = {link.address: link for link in links[start : start + _BATCH]}, False
        for alike in _by_likeness(group, batch):
            model = group.follow(batch[next(iter(alike))])
            if values := _read_alike(model, alike):
                found = True
                yield {batch[address].name: value for address, value in values.items()}
        if not found:  # the group is of another sort, and its further headers would only be read twice
            return


def _by_likeness(group: Node, addresses: Iterable[int]) -> list[Layouts]:
    classes: dict[object, Layouts] = {}
    for header in read_headers(group.volume, addresses):
        layout, others = b"", []
        for message in header.messages:
            if message.kind == Kind.LAYOUT:
                layout = message.body
            else:
                others.append(message)
        alike = classes.setdefault(tuple(others), {})
        alike[header.address] = layout
        if len(alike) < _FEWEST:  # the ordinary reader may want it
            remember_header(group.volume, header)
    return [alike for alike in classes.values() if len(alike) >= _FEWEST]


def _read_alike(model: Node, alike: Layouts) -> dict[int, Any]:
    with suppress(H5Error, StaleHintError):
        if model.kind == "dataset" and not conventions_of(model):
            return with_view(model, None, lambda view: _read_like(view, alike) if _is_plain(view) else {})
    return {}


def _is_plain(view: Any) -> bool:
    """Whether it is a small array of numbers, or one number, and each element's value depends on no other."""
    if type(view) is not ArrayView or view.hint.wrapper is not None:
        return False
    source, spec = view.source, view.slot.spec
    if not (isinstance(source, StoredDataset) and source.holds_its_elements and 0 < source.data_bytes <= _LARGEST):
        return False
    is_array = view.container == "ndarray" and bool(view.shape) and spec.holder is None
    is_number = raw_dtype(source.type).kind in "iuf" and registry.family_of(spec) in ("int", "uint", "float", "bool")
    return is_number and (is_array or view.container == "scalar")


def _read_like(view: Any, alike: Layouts) -> dict[int, Any]:
    model, slot = view.source, view.slot
    pipeline = model.pipeline if isinstance(model.layout, Chunked) else None
    addresses, blocks = [], []
    for address, layout in alike.items():
        block = _elements(model, pipeline, decode_layout(layout, model.volume.widths))
        if block is not None and not held_in(model.volume, address):
            addresses.append(address)
            blocks.append(block)
    if not blocks:
        return {}
    data = np.frombuffer(bytearray().join(blocks), np.uint8)
    if pipeline and pipeline.shuffles:
        data = data.reshape(len(blocks), model.type.size, -1).transpose(0, 2, 1).reshape(-1)
    raw = np.ascontiguousarray(data).view(raw_dtype(model.type)).reshape(len(blocks), *model.shape)
    stored = slot.stored(raw.astype(raw.dtype.newbyteorder("="), copy=False))
    meter.get().advance(len(data))
    if slot.hinted is None:
        values = load_column(stored, None, slot.place)
    else:  # load_column would drop the hint of all for the sake of one
        values = registry.pack(slot.hinted, fetch_cells(stored, slot.hinted))
    return dict(zip(addresses, map(np.ndarray.copy, values) if model.shape else values))


def _elements(model: StoredDataset, pipeline: Pipeline | None, layout: Layout) -> bytes | memoryview | None:
    """A sibling's bytes, still shuffled if the pipeline shuffles. None unless they are in one piece, as the model's."""
    volume, size = model.volume, model.data_bytes
    if pipeline is None:
        if isinstance(layout, Compact) and len(layout.data) == size:
            return layout.data
        if isinstance(layout, Contiguous) and layout.address is not None and layout.size == size:
            return volume.read(layout.address, size, "data")
        return None
    if not isinstance(layout, Chunked) or layout.indexing != Index.SINGLE or layout.address is None:
        return None
    if (layout.shape, layout.element_size, pipeline.chunk_bytes) != (model.shape, model.type.size, size):
        return None
    stored_size, mask = layout.single or (size, 0)
    chunk, is_shuffled = pipeline.decode(volume.read(layout.address, stored_size, "chunk"), mask)
    return chunk.data if is_shuffled == pipeline.shuffles else None
