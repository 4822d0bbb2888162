"""`to_hdf(format="fixed")`: an array for each axis' labels, and one for each block of columns of one dtype."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from h5lite._conventions.errors import malformed
from h5lite._conventions.frames import FrameView, Rows, as_text, take_rows
from h5lite._conventions.pandas import columns
from h5lite._conventions.pandas.columns import Encoding, judged_by_pandas
from h5lite._conventions.pandas.notes import LIBRARY, as_label, as_zone, expect, note
from h5lite._conventions.parts import dataset_in, read_plain
from h5lite._conventions.pytables.types import Leaf
from h5lite._conventions.pytables.views import VLArrayView
from h5lite._format import datatypes as types
from h5lite._format.dataspace import Shape
from h5lite._format.dtypes import Array
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.selection import positions
from h5lite._objects.nodes.source import Source
from h5lite._values.picks import Pick


class _Block:
    """One stored array, seen as rows by columns. A vector is one column."""

    def __init__(self, group: Node, name: str) -> None:
        self.leaf = Leaf(dataset_in(group, name, LIBRARY))
        self.node = self.leaf.node
        self._dtype: str = note(self.node, "value_type", str, "")
        self._is_by_row = bool(note(self.node, "transposed", int, False))
        self._inferred: dict[int, Any] = {}

    @cached_property
    def _whole(self) -> Array | None:
        """What can't be read in part: pickled objects, or an empty array, of which only the shape is noted."""
        if isinstance(self.leaf.type, types.SequenceType):
            rows = VLArrayView(self.leaf.stored)
            if rows.kind != "object" or not rows.shape[0]:
                raise malformed(LIBRARY, f"{self.node.path[-1]!r} holds no pickled array")
            objects: Array = expect(rows.decode(Pick((0,))), np.ndarray, "a pickled array")
            return objects
        shape = note(self.node, "shape", tuple | None)
        if shape is None:
            return None
        if not all(isinstance(size, int) for size in shape) or 0 not in shape:
            raise malformed(LIBRARY, "an empty array has a shape that is not empty")
        with judged_by_pandas():
            return np.empty(shape, np.int64 if "[" in self._dtype else self._dtype)

    @cached_property
    def _stored_shape(self) -> Shape:
        shape = self.leaf.shape if self._whole is None else self._whole.shape
        if len(shape) not in (1, 2):
            raise malformed(LIBRARY, f"{self.node.path[-1]!r} has the shape {shape}")
        return shape

    @property
    def shape(self) -> Shape:
        if len(self._stored_shape) == 1:
            return (*self._stored_shape, 1)
        return self._stored_shape if self._is_by_row else self._stored_shape[::-1]

    def stored(self, places: list[int], rows: Rows) -> list[Array]:
        """These columns, as numbers, bytes or objects."""
        if self._whole is not None:
            by_column = np.atleast_2d(self._whole.T if self._is_by_row else self._whole)
            return [take_rows(by_column[at], rows).copy() for at in places]
        if len(self._stored_shape) == 1:
            return [self._read(Pick((rows,))) for _ in places]
        across = range(len(places)) if places == list(range(len(places))) else np.array(places)
        if self._is_by_row:
            return list(np.ascontiguousarray(self._read(Pick((rows, across))).T))
        return list(self._read(Pick((across, rows))))

    def _read(self, pick: Pick) -> Array:
        values = read_plain(self.leaf, pick)
        if values.ndim != len(pick.axes) or values.dtype.kind not in "iufcbS":
            raise malformed(LIBRARY, f"{self.node.path[-1]!r} holds neither numbers nor text")
        return values

    def read(self, places: list[int], rows: Rows) -> list[Any]:
        if self._whole is not None and self._whole.dtype == object:
            return [take_rows(self._objects(at), rows).copy() for at in places]
        zone = as_zone(note(self.node, "tz"))
        return [columns.typed(values, self._dtype, zone) for values in self.stored(places, rows)]

    def _objects(self, at: int) -> Any:
        """A whole column, so that its dtype doesn't depend on which rows are read."""
        if at not in self._inferred:
            (objects,) = self.stored([at], range(self.shape[0]))
            with judged_by_pandas():
                is_text = self._dtype in ("str", "string")
                self._inferred[at] = as_text(objects, self._dtype) if is_text else columns.inferred(objects)
        return self._inferred[at]


class _Labels:
    """An index of one level."""

    def __init__(self, group: Node, key: str) -> None:
        self._group, self._key, self._block = group, key, _Block(group, key)
        self.length = self._block.shape[0]

    def read(self, rows: Rows) -> Any:
        node = self._block.node
        kind, name = note(node, "kind", str), as_label(note(node, "name"))
        (values,) = self._block.stored([0], rows)
        if kind == "string":
            gap = note(node, "nan_rep", str, "nan") or None
            return columns.as_index(as_text(Encoding.of(self._group).decode(values, gap)), name)
        if kind == "category":
            categories = _Axis(self._group, f"{self._key}_categories").read()
            return columns.as_index(columns.categorical(values, categories, bool(note(node, "ordered", int, 0))), name)
        zone, frequency = as_zone(note(node, "tz")), note(node, "freq")
        if zone is not None and not isinstance(frequency, pd.offsets.Tick):  # pandas reads it as UTC, and converts
            frequency = None
        return columns.with_frequency(columns.as_index(columns.typed(values, kind, zone), name), frequency)


class _Axis:
    def __init__(self, group: Node, key: str) -> None:
        self._group, self._key, self._codes = group, key, list[_Block]()
        variety = note(group, f"{key}_variety", str)
        if variety == "multi":
            self._codes = [_Block(group, f"{key}_label{level}") for level in range(note(group, f"{key}_nlevels", int))]
        if variety != "regular" and not self._codes:
            raise malformed(LIBRARY, f"{key!r} is an index of no known variety")
        self._labels = None if self._codes else _Labels(group, key)
        lengths = {self._labels.length} if self._labels else {codes.shape[0] for codes in self._codes}
        if len(lengths) > 1:
            raise malformed(LIBRARY, f"the levels of {key!r} differ in length")
        self.length = lengths.pop()

    @cached_property
    def _levels(self) -> list[Any]:
        levels = [_Labels(self._group, f"{self._key}_level{level}") for level in range(len(self._codes))]
        return [level.read(range(level.length)) for level in levels]

    def read(self, rows: Rows | None = None) -> Any:
        rows = range(self.length) if rows is None else rows
        if self._labels:
            return self._labels.read(rows)
        codes = [block.stored([0], rows)[0] for block in self._codes]
        with judged_by_pandas():
            return pd.MultiIndex(self._levels, codes, names=[level.name for level in self._levels])


class FixedView(FrameView):
    def __init__(self, index: _Axis, labels: Any, blocks: list[tuple[_Block, Array]], source: Source) -> None:
        """Each block comes with the places of its columns among the labels."""
        super().__init__(source, index.length, labels)
        self._index, self._blocks = index, blocks
        if any(block.shape != (index.length, len(places)) for block, places in blocks):
            raise malformed(LIBRARY, "a block of columns doesn't have the shape that its labels say")
        if sorted(at for _, places in blocks for at in places.tolist()) != list(range(len(labels))):
            raise malformed(LIBRARY, "the blocks don't hold each column once")

    @property
    def sources(self) -> list[Source]:
        return [block.leaf.stored for block, _ in self._blocks] or [self.source]

    def read_index(self, rows: Rows) -> Any:
        return self._index.read(rows)

    def read_columns(self, places: list[int], rows: Rows) -> list[Any]:
        found: dict[int, Any] = {}
        for block, own in self._blocks:
            inside = np.flatnonzero(np.isin(own, places))
            if len(inside):
                found.update(zip(own[inside].tolist(), block.read(inside.tolist(), rows)))
        return [found[at] for at in places]


def open_series(group: Node) -> FixedView:
    block = _Block(group, "values")
    labels = pd.Index([as_label(note(group, "name"))], object, tupleize_cols=False)
    return FixedView(_Axis(group, "index"), labels, [(block, positions(range(1)))], block.leaf.stored)


def open_frame(group: Node) -> FixedView:
    labels, blocks = _Axis(group, "axis0").read(), []
    for number in range(note(group, "nblocks", int)):
        items = _Axis(group, f"block{number}_items").read()
        with judged_by_pandas():
            blocks.append((_Block(group, f"block{number}_values"), labels.get_indexer(items)))
    name = "axis1" if group.links.find("axis1") else "axis1_label0"
    source = blocks[0][0].leaf.stored if blocks else dataset_in(group, name, LIBRARY)
    return FixedView(_Axis(group, "axis1"), labels, blocks, source)
