"""One column's dataset, read as its attributes and its hint say."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from h5lite._errors import ConversionError, UnsupportedError
from h5lite._format import datatypes as types
from h5lite._format.dtypes import Array, DType, raw_dtype
from h5lite._format.layout import Chunked
from h5lite._format.ragged import object_array
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import Spec
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.seals import are_intact, is_sealed
from h5lite._objects.nodes.hint_attribute import current_hint
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.plain_values import decode, read_text, value_dtype
from h5lite._objects.nodes.selection import Axis
from h5lite._values.cells import Cells, Codes, Text, mask_of, values_of
from h5lite._values.choices import AUTO, Choice
from h5lite._values.columns import literals
from h5lite._values.columns.indexes import as_series
from h5lite._values.columns.natural import COLUMN, natural_spec
from h5lite._values.columns.reader import text_index
from h5lite._values.columns.slots import as_chosen, read_labels
from h5lite._values.python_types import registry, strings
from h5lite._values.tables.h5col import attributes as h5col
from h5lite._values.tables.h5col import counts, minmax
from h5lite._values.tables.h5col.form import Form, as_text, fetch, is_boolean_with_gaps, is_integer, texts_in
from h5lite._values.tables.h5col.group import TableGroup
from h5lite._values.tables.searchable import Bounds, Coded

_WIDEST_NUMBERS = (Spec("int64"), Spec("float64"))
_ORDERED_FAMILIES = ("int", "uint", "float", "bool", "timedelta", "str")  # whose stored order is their own


class DatasetColumn:
    def __init__(self, table: TableGroup, node: Node, rows: int) -> None:
        """`rows` is the table's, or for the items of a list column how many of those are in use."""
        self.table, self.node, self.rows = table, node, rows
        self.dataset = StoredDataset(node)
        self.type = self.dataset.type
        if len(self.dataset.shape) != 1 or self.dataset.shape[0] < rows:
            raise h5col.malformed(node, f"a column of shape {self.dataset.shape} should hold {rows} rows")
        if node.attribute(h5col.MASK) is not None:
            raise node.about.tell(
                UnsupportedError("a later H5Col marks this column's gaps. Leave it out with columns=")
            )
        hint = current_hint(node, self.dataset)
        self.hinted = hint.values if hint.container == "column" else None
        # Not cached_property: up to Python 3.11 that locks all instances, and reading categories waits for the pool.
        self._form: Form | None = None
        self._distinct: Any = None

    @property
    def spec(self) -> Spec:
        return self.form.spec

    @property
    def datasets(self) -> list[StoredDataset]:
        return [self.dataset]

    @property
    def chunk_rows(self) -> int:
        layout = self.dataset.layout
        return layout.shape[0] if isinstance(layout, Chunked) else 1

    @property
    def indexed_rows(self) -> int:
        """How many rows an entry of its index covers."""
        return self.chunk_rows if isinstance(self.dataset.layout, Chunked) else max(1, self.rows)

    @property
    def form(self) -> Form:
        if self._form is None:
            self._form = self._with_hint(self._natural_form())
        return self._form

    def _with_hint(self, natural: Form) -> Form:
        is_coded = natural.categories is not None
        if self.hinted is None or (self.hinted.type == "category" and not is_coded):
            return natural
        if is_coded and self.hinted.type != "category" and not _can_be_text(self.hinted, natural.categories):
            return natural
        if not counts.is_counted(self.hinted):
            return replace(natural, spec=self.hinted)
        unit = natural.spec.unit if counts.is_counted(natural.spec) else None
        if unit is None or counts.is_finer(unit, self.hinted):  # another program has changed `units`
            return natural
        return replace(natural, spec=self.hinted, unit=None if unit == self.hinted.unit else unit)

    def _natural_form(self) -> Form:
        """As another program's. Whether a dtype can miss a value follows from the fill, never from the rows."""
        form = Form(natural_spec(self.type, COLUMN), self.type, self._fill())
        if self.node.attribute(h5col.CATEGORIES) is not None:
            categories, is_ordered = self._categories()
            return replace(form, spec=Spec("category", ordered=is_ordered), categories=categories)
        if is_boolean_with_gaps(self.type):
            return replace(form, spec=Spec("bool", "nullable"))
        if form.spec.type == "category":
            return replace(form, categories=text_index(list(form.enum_of_values().labels), strings.PANDAS_DEFAULT))
        if form.spec.type not in ("int64", "uint64"):
            return form
        instants = counts.spec_from_units(h5col.text_of(self.node, h5col.UNITS) or "")
        return replace(form, spec=instants or form.spec._replace(holder=None if form.fill is None else "nullable"))

    def _fill(self) -> bytes | None:
        fill = self.dataset.fill.value
        if not fill or len(fill) != self.type.size or types.is_boolean(self.type):
            return None
        if isinstance(self.type, types.StringType):
            return read_text(self.node.volume, np.frombuffer(fill, raw_dtype(self.type)), self.type).data.tobytes()
        return fill

    def categories_node(self) -> Node | None:
        return next(iter(self.table.referenced(self.node, h5col.CATEGORIES, h5col.CATEGORIES)), None)

    def _categories(self) -> tuple[Any, bool]:
        node = self.categories_node()
        if node is None or len((dataset := StoredDataset(node)).shape) != 1:
            raise h5col.malformed(self.node, "a column's categories are not in the group CATEGORIES")
        if not isinstance(self.type, types.IntegerType):
            raise h5col.malformed(self.node, "a column with categories holds no integers")
        labels = literals.as_index(read_labels(dataset, range(dataset.shape[0])))
        with suppress(StaleHintError):
            labels = literals.restore_index([labels], current_hint(node, dataset).row_index)
        is_coded_text = self.hinted is not None and self.hinted.type == "text"  # which repeats can't mislead
        if not is_coded_text and (not labels.is_unique or labels.hasnans):
            raise h5col.malformed(self.node, "a column's categories repeat, or have a gap")
        return labels, bool(h5col.count_of(node, h5col.ORDERED))

    def raw(self, rows: Axis) -> Array:
        return self.dataset.read_raw((rows,))

    def cells(self, rows: Axis) -> Cells:
        """As any other column's: instants are text, and so is text that is stored as codes."""
        return self.cells_in(self.raw(rows))

    def cells_in(self, raw: Array) -> Cells:
        form = self.form
        data = fetch(form, self.node.volume, raw)
        is_coded_text = isinstance(data, Codes) and form.spec.type != "category"
        return counts.spelled(Cells(form.spec, as_text(data) if is_coded_text else data))

    def read(self, rows: Axis, choice: Choice = AUTO) -> Any:
        return self._as_chosen(self.form, self.raw(rows), choice)

    def prepared_read(self, rows: Axis, choice: Choice, target: Array | None) -> Callable[[], Any]:
        """`read`, with the metadata read now. The result goes into `target`, of the `widened_dtype`, if it can."""
        raw, form = self.dataset.prepared_read((rows,)), self.form
        return lambda: self._as_chosen(form, raw(), choice) if target is None else self._widened(form, raw(), target)

    def _as_chosen(self, form: Form, raw: Array, choice: Choice) -> Any:
        if choice.word == "stored":
            return _as_vector(decode(self.node.volume, raw, self.type))
        if choice.dtype is not None:
            spec, data = self.cells_in(raw)
            return as_chosen(spec, data, choice, COLUMN)
        if choice.word == "keep" and self._keeps_its_type(raw):
            form = replace(form, spec=form.spec._replace(type=value_dtype(self.type).name))
        return self._loaded(form, raw)

    @property
    def widened_dtype(self) -> DType | None:
        """What it is read as, if that is numpy's own numbers and they are stored as narrower integers."""
        if self.hinted not in _WIDEST_NUMBERS or not is_integer(self.type) or self.type.size > 4:
            return None
        return np.dtype(self.hinted.type) if self.form.categories is None else None

    def _widened(self, form: Form, raw: Array, target: Array) -> Any:
        gaps = mask_of(form.is_fill(raw))
        if gaps is not None and target.dtype.kind != "f":  # another program's doing
            return self._loaded(form, raw)
        target[...] = raw
        if gaps is not None:
            target[np.flatnonzero(gaps)] = np.nan
        return target

    def _keeps_its_type(self, raw: Array) -> bool:
        spec = self.spec
        if not isinstance(self.type, types.IntegerType) or registry.family_of(spec) not in ("int", "uint", "float"):
            return False
        return spec.holder is not None or not self.form.is_fill(raw).any()

    def _loaded(self, form: Form, raw: Array) -> Any:
        """As the hint has it, unless another program has stored what that can't hold."""
        self.node.volume.afford(8 * len(raw))
        if self.hinted is not None:
            with suppress(StaleHintError, ConversionError):
                return self._packed(form, raw)
            form = self._natural_form()
        values = self._packed(form, raw)
        if values.dtype.kind != "V" or types.has_addresses(self.type) or values.ndim > 1:
            return _as_vector(values)
        cells = _as_vector(values)
        cells[form.is_fill(raw)] = None
        return cells

    def _packed(self, form: Form, raw: Array) -> Any:
        data = fetch(form, self.node.volume, raw)
        if isinstance(data, Codes) and form.spec.type != "category":
            if form.spec.arrow == "string_view":  # Arrow can't take from these
                return registry.pack(form.spec, as_text(data))
            if form.spec == strings.PANDAS_DEFAULT and strings.is_in_arrow(data.labels.dtype):
                return strings.take(data.labels.array, data.values)
            return values_of(self.distinct).take(data.values)
        return counts.pack(Cells(form.spec, data))

    @property
    def distinct(self) -> Any:
        """A Series of what each code stands for, and then of the missing value."""
        if self._distinct is None:
            self._distinct = as_series(registry.pack(self.spec, _with_a_gap(self.spec, self.form.categories)))
        return self._distinct

    def _codes(self, raw: Array) -> Array:
        data = fetch(self.form, self.node.volume, raw)
        assert isinstance(data, Codes)
        return data.values

    def to_search(self, rows: range) -> Any:
        return self.read(rows) if self.form.categories is None else Coded(self._codes(self.raw(rows)), self.distinct)

    def search_indexes(self) -> list[Node]:
        return self.table.referenced(self.node, h5col.SEARCH_INDEX_LIST, h5col.SEARCH_INDEXES)

    def entries_in(self, index: Node) -> Array | None:
        """The entries of an index of minima and maxima, if they are true of the column as it is."""
        if not (minmax.is_ordered(self.type) and minmax.is_minmax(index) and self.table.is_current(index)):
            return None
        return minmax.read_entries(index, self.type, self.rows, self.indexed_rows)

    def bounds(self) -> Bounds | None:
        form = self.form
        is_coded = form.categories is not None and isinstance(self.type, types.IntegerType)
        if not (is_coded or counts.is_counted(form.spec) or registry.family_of(form.spec) in _ORDERED_FAMILIES):
            return None
        is_rounded = isinstance(self.dataset.layout, Chunked) and self.dataset.pipeline.lossy  # perhaps by a repack
        found = (entries for index in self.search_indexes() if (entries := self.entries_in(index)) is not None)
        entries = None if is_rounded else next(found, None)
        if entries is None:
            return None
        gaps = entries["fill_count"] + (0 if form.fills_with_nan else entries["nan_count"])
        has_values = gaps < entries["n"]
        if not has_values.any():
            return None
        telling = np.where(has_values, np.arange(len(entries)), has_values.argmax())  # the others hold no value
        extremes = [entries[name][telling] for name in ("min", "max")]
        if is_coded:
            least, greatest = (self._codes(raw).astype(np.int64) for raw in extremes)
            return Bounds(
                self.indexed_rows, least, greatest, has_values, gaps > 0, self._are_as_indexed, self.distinct[:-1]
            )
        least, greatest = (self._loaded(form, raw) for raw in extremes)
        return Bounds(self.indexed_rows, least, greatest, has_values, gaps > 0, self._are_as_indexed)

    def _are_as_indexed(self, chunks: Array) -> Array:
        """Another program's index has only its validity tokens to vouch for it."""
        return are_intact(self.dataset, chunks) if is_sealed(self.dataset) else np.ones(len(chunks), np.bool_)


def _with_a_gap(spec: Spec, categories: Any) -> Codes | Text:
    count = len(categories)
    if spec.type == "category":
        return Codes(np.append(np.arange(count), -1), categories)
    is_last = np.arange(count + 1) == count
    return Text(texts_in(values_of(categories)).runs.spread(is_last), is_last)


def _can_be_text(spec: Spec, categories: Any) -> bool:
    return spec.type == "text" and categories.inferred_type in ("string", "empty")


def _as_vector(values: Any) -> Any:
    """pandas holds bytes, records and arrays as objects."""
    if values.ndim > 1 or (values.dtype.kind == "V" and values.dtype.names):
        return object_array(list(values))
    return object_array(values.tolist()) if values.dtype.kind in "VS" else values
