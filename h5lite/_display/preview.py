"""What a notebook shows of each value: its class, its first elements and its size, at a bounded cost."""

from __future__ import annotations

import reprlib
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np

from h5lite._display.info import byte_count, sizes_of
from h5lite._display.item import Column, Preview
from h5lite._errors import H5Error
from h5lite._format import datatypes as types
from h5lite._format.dataspace import Shape
from h5lite._format.layout import Chunked
from h5lite._hints.hint import Hint
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.heap_sizes import heap_sizes
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.source import Source
from h5lite._structures.chunk_index import grid
from h5lite._values.cells import is_pandas
from h5lite._values.choices import NO_CHOICES
from h5lite._values.columns.literals import wrapper_name
from h5lite._values.lookup import is_leaf, with_view
from h5lite._values.picks import Pick
from h5lite._values.view import View

_ROWS, _COLUMNS, _ELEMENTS = 5, 20, 6
_LOCAL_BUDGET, _REMOTE_BUDGET = 96 << 20, 8 << 20  # bytes decoded for one page
_COLUMN_COST = 1 << 15  # building a pandas column takes as long as decoding this much
_MOST_CHUNKS_COUNTED = 20_000
_LONGEST_FLOAT = 12
_MORE = "…"

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 60
_brief.maxlevel, _brief.fillvalue = 2, _MORE


class Previewer:
    """Previews for one page. Once its budget is spent, they tell only what the metadata does."""

    def __init__(self, start: Node) -> None:
        self._left = _LOCAL_BUDGET if start.volume.location.url is None else _REMOTE_BUDGET

    def preview(self, node: Node, attr: str | None) -> Preview:
        if attr is None and node.kind == "group" and not is_leaf(node):
            return _container(read_hint(node))
        try:
            return with_view(node, attr, self._preview)
        except H5Error as error:
            return Preview(sample=f"(unreadable: {error._cause})")

    def _spend(self, cost: int) -> bool:
        """One value may take a third of what is left, so that a large one doesn't crowd out all the others."""
        if cost > self._left // 3:
            return False
        self._left -= cost
        return True

    def _preview(self, view: View) -> Preview:
        if not view.shape:
            return self._single(view)
        name, sizes = view.value_class(), self._sizes(view)
        extent = " × ".join(f"{size:,}" for size in view.shape)
        if name in ("DataFrame", "Series"):
            return Preview(f"{name} {extent}", "", self._columns(view), sizes)
        if not self._can_read(view, _corner(view.shape)):
            return Preview(f"{name} {extent}", sizes=sizes)
        first = view.read(Pick(_corner(view.shape)), NO_CHOICES)
        kind = f"{name} {extent} of {first.dtype}" if hasattr(first, "dtype") else f"{name} of {extent}"
        return Preview(kind, _first_elements(first, view.shape), sizes=sizes)

    def _single(self, view: View) -> Preview:
        if not self._can_read(view, ()):
            return Preview(sizes=self._sizes(view))
        value = view.read(None, NO_CHOICES)
        text = str(value) if isinstance(value, float) else _spelled(value)
        return Preview("" if value is None else type(value).__name__, f"= {text}")

    def _can_read(self, view: View, corner: tuple[range, ...]) -> bool:
        corner = corner[::-1] if view.is_transposed else corner
        return all(self._can_read_source(source, corner) for source in view.sources)

    def _can_read_source(self, source: Source, corner: tuple[range, ...]) -> bool:
        if any(isinstance(part, types.ReferenceType) for part in types.parts(source.type)):
            return False  # what they lead to may be of any size
        box = (*(axis[:size] for axis, size in zip(corner, source.shape)), *map(range, source.shape[len(corner) :]))
        elements = prod(map(len, box))
        if isinstance(source, StoredDataset):
            if not source.holds_its_elements:
                return False
            if isinstance(source.layout, Chunked) and elements:
                elements = prod(grid(tuple(map(len, box)), source.layout.shape)) * prod(source.layout.shape)
        if not self._spend(elements * source.type.size):
            return False
        return not source.space.size or self._spend(sum(int(sizes.sum()) for sizes in heap_sizes(source, box)))

    def _columns(self, view: View) -> tuple[Column, ...]:
        corner = tuple(range(min(size, most)) for size, most in zip(view.shape, (_ROWS, _COLUMNS)))
        if not self._spend(_COLUMN_COST * (4 + prod(map(len, corner[1:])))):
            return ()
        if not self._can_read(view, corner):
            corner = (range(0), *corner[1:])
        top = view.read(Pick(corner), NO_CHOICES)
        frame = top
        if is_pandas(top, "Series"):
            frame = top.to_frame("" if top.name is None else top.name)
        stored, more = _member_types(view), (_MORE,) * (len(frame) < view.shape[0])

        def column(label: Any, values: Any, is_index: bool) -> Column:
            text = "" if label is None else str(label)
            cells = (*map(_cell, values.array), *more)
            return Column(text, str(values.dtype), stored.get(text, ""), cells, is_index)

        levels = [column(name, frame.index.get_level_values(at), True) for at, name in enumerate(frame.index.names)]
        data = [column(label, frame.iloc[:, at], False) for at, label in enumerate(frame.columns)]
        if hidden := prod(view.shape[1:]) - len(data):
            data.append(Column(f"{_MORE} {hidden:,} more", "", "", ("",) * (len(frame) + len(more))))
        return (*levels, *data)

    def _sizes(self, view: View) -> str:
        datasets = [source for source in view.sources if isinstance(source, StoredDataset)]
        if not datasets:
            return ""
        size = sum(dataset.data_bytes for dataset in datasets)
        pointer_bytes = sum(dataset.data_bytes for dataset in datasets if types.has_pointers(dataset.type))
        if sum(map(_chunk_count, datasets)) <= _MOST_CHUNKS_COUNTED and self._spend(pointer_bytes):
            with suppress(H5Error):  # the preview says what is wrong
                return _compared(*sizes_of(datasets))
        return f"over {byte_count(size)}" if pointer_bytes else byte_count(size)


def _container(hint: Hint) -> Preview:
    """A dict goes without saying."""
    return Preview(wrapper_name(hint.wrapper) if hint.wrapper else hint.container or "")


def _chunk_count(dataset: StoredDataset) -> int:
    return prod(grid(dataset.shape, dataset.layout.shape)) if isinstance(dataset.layout, Chunked) else 0


def _compared(on_disk: int, size: int) -> str:
    if on_disk == size:
        return byte_count(size)
    ratio = f" ({size / on_disk:.1f}×)" if 0 < on_disk < size else ""
    return f"{byte_count(size)}, {byte_count(on_disk)} on disk{ratio}"


def _member_types(view: View) -> dict[str, str]:
    members = view.stored_type.members if isinstance(view.stored_type, types.CompoundType) else ()
    return {name: types.type_name(own) for name, _, own in members}


def _corner(shape: Shape) -> tuple[range, ...]:
    """The first few elements along the last axis."""
    return (*(range(min(size, 1)) for size in shape[:-1]), range(min(shape[-1], _ELEMENTS)))


def _first_elements(first: Any, shape: Shape) -> str:
    if isinstance(first, bytes | bytearray):
        return f"= {bytes(first)!r}{_MORE * (len(first) < shape[0])}"
    if not prod(shape) or not (isinstance(first, list | tuple | np.ndarray) or len(shape) == 1):
        return ""
    for _ in shape[1:]:
        first = np.asarray(first)[0] if isinstance(first, np.matrix) else first[0]
    text = ", ".join(map(_spelled, first))
    for size, shown in zip(shape[::-1], _corner(shape)[::-1]):
        text = f"[{text}, {_MORE}]" if len(shown) < size else f"[{text}]"
    return f"= {text}"


def _spelled(value: Any) -> str:
    """As in Python's source if that is short, and otherwise as it prints."""
    if isinstance(value, float | np.floating):
        return str(value) if len(str(value)) <= _LONGEST_FLOAT else f"{value:.6g}"
    if isinstance(value, np.str_ | np.bytes_):
        value = value.item()
    if isinstance(value, str | bytes | list | tuple | dict | set | frozenset):
        return _brief.repr(value)
    if isinstance(value, int) and value.bit_length() > 1000:  # Python refuses to print the longest
        return f"{value:#x}"
    return " ".join(str(value).split())


def _cell(value: Any) -> str:
    return value if isinstance(value, str) else _spelled(value)
