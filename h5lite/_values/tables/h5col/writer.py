"""The plan of a table by column, and of each of its columns."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._filters.compression import Compression
from h5lite._format import datatypes as types
from h5lite._format.cursor import round_up, steps_to_cover
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import Array
from h5lite._hints.fingerprint import fingerprint
from h5lite._hints.hint import NO_HINT, Hint
from h5lite._objects.nodes.plain_values import value_dtype
from h5lite._objects.nodes.plan import DataPlan, Elements, GroupPlan, Plan, Pointer
from h5lite._values import names
from h5lite._values.arrays.writer import plan_levels
from h5lite._values.cells import Cells, Codes, Numbers, Runs
from h5lite._values.choices import BOOLEAN, KEEP, Choice
from h5lite._values.columns.natural import COLUMN
from h5lite._values.columns.writer import converted, settled, store_cells
from h5lite._values.context import Context
from h5lite._values.python_types import strings
from h5lite._values.stored_types import numbers
from h5lite._values.stored_types.casts import cast
from h5lite._values.stored_types.missing import zeroed
from h5lite._values.tables.h5col import attributes as h5col
from h5lite._values.tables.h5col import counts, minmax
from h5lite._values.tables.h5col.choice import Wishes, choose_form, coded_if_repetitive, compact_instants
from h5lite._values.tables.h5col.form import Form, as_text, store
from h5lite._values.tables.h5col.group import categories_name, index_name, names_fingerprint

_MOST_CHUNK_ROWS = 3 << 15  # more would slow a search for a few rows, and fewer a read of all
_LEAST_CHUNK_ROWS = 256
_NO_GAPS = "integers that take every value of their type leave none to mark a gap. Fill the gaps first"


@dataclass(frozen=True)
class ColumnPlan:
    column: DataPlan | GroupPlan
    categories: DataPlan | None = None
    index: DataPlan | None = None


def column_names(labels: list[Any], taken: list[str]) -> list[str]:
    wanted = list(map(names.link_name, names.member_names(labels)))
    return names.unique(labels, wanted, [*h5col.RESERVED_NAMES, *taken])


def chunk_rows_for(rows: int, stored: StoredType, compression: Compression) -> int:
    """Chunks of one size that the rows just fill. An even number of them leaves no thread idle at the end."""
    most = max(1, min(_MOST_CHUNK_ROWS, compression.chunk_size // stored.size))
    chunks = 1 if rows <= most else round_up(steps_to_cover(rows, most), 2)
    return max(min(most, _LEAST_CHUNK_ROWS), steps_to_cover(rows, chunks))


def column_hint(form: Form) -> Hint:
    return Hint(fingerprint(form.type, 1), "column", form.spec)


def column_attributes(form: Form) -> dict[str, Elements]:
    return {} if form.units is None else {h5col.UNITS: h5col.utf8(form.units)}


def plan_categories(form: Form, context: Context) -> DataPlan:
    plan = plan_levels(form.categories, context._replace(growing=False)).plan
    return plan._replace(attributes={h5col.ORDERED: h5col.flag(form.spec.ordered)})


def plan_dataset(elements: Elements, context: Context) -> DataPlan:
    """Every dataset of a table can grow, for any program. None is ever rounded."""
    chunks = (chunk_rows_for((elements.shape or (0,))[0], elements.type, context.compression),)
    return DataPlan(elements._replace(exact=True), context.compression, NO_HINT, {}, growable=True, chunks=chunks)


def cells_of(values: Any, context: Context) -> Cells:
    """A column's array as cells, with instants as counts and repetitive text as codes."""
    is_arrow_text = strings.is_in_arrow(values.dtype)
    # Arrow's text is coded without being unpacked. Python's is checked first, since pandas hashes it up to a NUL.
    cells = counts.unpack(values[:0] if is_arrow_text else values)
    coded = coded_if_repetitive(values, context.growing) if cells.spec.type == "text" else None
    if coded is not None:
        return Cells(cells.spec, coded)
    return counts.unpack(values) if is_arrow_text else cells


def plan_column(cells: Cells, choice: Choice, context: Context, is_level: bool = False) -> ColumnPlan:
    """`choice` is what `as_` says. H5Col lets no level of the index be a list column."""
    if isinstance(cells.data, Runs) and not is_level:
        return ColumnPlan(_plan_lists(cells, choice, context))
    may_narrow = choice.word == "auto" and context.narrows
    narrows = may_narrow and cells.spec.type not in ("datetime", "timedelta")
    if isinstance(cells.data, Codes) and cells.spec.type == "text" and not narrows:
        cells = Cells(cells.spec, as_text(cells.data))
    wishes = Wishes(narrows=narrows, may_code_text=isinstance(cells.data, Codes), growing=context.growing)
    if choice.word not in ("auto", "keep"):
        cells, wishes = _as_chosen(cells, choice, wishes)
    spec, data = cells
    if may_narrow and not context.growing and counts.is_counted(spec) and isinstance(data, Numbers):
        form = compact_instants(spec, data)
    else:
        form = choose_form(spec, lambda: [data], wishes)
    if form.fill is None and isinstance(data, Numbers) and data.missing is not None:
        raise ConversionError(_NO_GAPS)
    elements = store(form, data)
    plan = plan_dataset(elements, context)
    plan = plan._replace(hint=column_hint(form), attributes=column_attributes(form), fill=form.fill_elements())
    categories = None if form.categories is None else plan_categories(form, context)
    index = _plan_index(form, plan)
    return ColumnPlan(plan._replace(is_sealed=index is not None), categories, index)


def _as_chosen(cells: Cells, choice: Choice, wishes: Wishes) -> tuple[Cells, Wishes]:
    """The cells as they come back from the type that the caller chose."""
    cells = counts.spelled(cells)
    column = settled(store_cells(cells, choice), COLUMN)
    spec, data = converted(cells, choice)
    if isinstance(data, Codes):
        return Cells(spec, data), wishes
    if choice.type is None and choice.word != "complex_pair":
        return counts.counted(Cells(spec, data)), wishes
    stored = column.elements.type
    if isinstance(data, Numbers) and value_dtype(stored).kind in "iufcb":
        data = Numbers(cast(zeroed(data), value_dtype(stored), rounds=True), data.missing)
    return Cells(column.spec._replace(fixed=choice.type is not None), data), replace(wishes, pinned=stored)


def _plan_index(form: Form, plan: DataPlan) -> DataPlan | None:
    elements, chunks = plan.elements, plan.chunks or ()
    if not minmax.is_ordered(form.type) or not isinstance(elements.values, np.ndarray):
        return None
    return minmax.plan_index(form, elements.values, chunks[0])


def presence(missing: Array | None, rows: int) -> Elements:
    """The elements of a list column's MASK."""
    return Elements(BOOLEAN, (rows,), np.ones(rows, np.int8) if missing is None else (~missing).astype(np.int8), True)


def _plan_lists(cells: Cells, choice: Choice, context: Context) -> GroupPlan:
    spec, data = cells
    assert isinstance(data, Runs)
    chosen = choice.type.base if isinstance(choice.type, types.SequenceType) else choice.type
    items = numbers.store(spec.inner, Numbers(data.items), KEEP if chosen is None else Choice("type", chosen))
    if chosen is None and data.items.dtype.kind == "b":
        items = items._replace(elements=items.elements._replace(type=BOOLEAN))
    offsets = np.concatenate([[0], np.cumsum(data.values)]).astype(np.uint64)
    members: dict[str, Plan] = {
        h5col.OFFSETS: plan_dataset(Elements(h5col.UINT64, offsets.shape, offsets, True), context),
        h5col.MASK: plan_dataset(presence(data.missing, len(data.values)), context),
        h5col.VALUES: plan_dataset(items.elements, context),
    }
    hint = Hint(fingerprint(items.elements.type, 1), "column", spec._replace(of=items.spec, fixed=chosen is not None))
    attributes = {h5col.CLASS: h5col.token(h5col.LIST_COLUMN), h5col.KIND: h5col.token(h5col.OFFSETS)}
    return GroupPlan(members, hint, attributes)


def plan_table(columns: dict[str, ColumnPlan], rows: int, hint: Hint) -> GroupPlan:
    """The first of the columns are the index's levels, as many as the hint says."""
    categories: dict[str, Plan] = {}
    indexes: dict[str, Plan] = {}
    pointers = []
    for name, plan in columns.items():
        if plan.categories is not None:
            categories[categories_name(name)] = plan.categories
            pointers.append(Pointer(name, h5col.CATEGORIES, ((h5col.CATEGORIES, categories_name(name)),), True))
        if plan.index is not None:
            indexes[index_name(name)] = plan.index
            pointers.append(Pointer(name, h5col.SEARCH_INDEX_LIST, ((h5col.SEARCH_INDEXES, index_name(name)),)))
    subgroups = {h5col.CATEGORIES: categories, h5col.SEARCH_INDEXES: indexes}
    members: dict[str, Plan] = {name: GroupPlan(own, NO_HINT, {}) for name, own in subgroups.items() if own}
    members |= {name: plan.column for name, plan in columns.items()}
    attributes = {
        h5col.CLASS: h5col.token(h5col.COLUMN_TABLE),
        h5col.VERSION: h5col.token("1.0"),
        h5col.NROWS: h5col.count(rows),
        h5col.GENERATION: h5col.count(0),
    }
    if columns:
        attributes[h5col.COLUMN_ORDER] = h5col.utf8(list(columns))
    if levels := list(columns)[: hint.row_index.columns]:
        attributes[h5col.FIRST_INDEX_COLUMN] = h5col.utf8(levels[0])
        pointers.append(Pointer(None, h5col.INDEX_COLUMNS, tuple((name,) for name in levels)))
    return GroupPlan(members, hint._replace(stored=names_fingerprint(list(columns))), attributes, tuple(pointers))
