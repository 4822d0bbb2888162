"""Plans for DataFrames, Series, indexes and structured arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from h5lite._errors import About, ConversionError
from h5lite._format import datatypes as types
from h5lite._format.cursor import from_text
from h5lite._format.datatype_message import encode_datatype
from h5lite._format.dtypes import Array
from h5lite._format.header import LARGEST_MESSAGE
from h5lite._hints.fingerprint import fingerprint
from h5lite._hints.hint import NO_HINT, Hint
from h5lite._hints.specs import DEFAULT_INDEX, IndexHint
from h5lite._objects.nodes.plan import DataPlan, Elements, GroupPlan, Label
from h5lite._runtime.workers import in_order
from h5lite._values import names
from h5lite._values.arrays.writer import finish_column, plan_cells, plan_label
from h5lite._values.cells import Cells, Column, class_name, values_of
from h5lite._values.choices import AUTO, NO_CHOICES, Choice, Scope
from h5lite._values.columns import literals
from h5lite._values.columns.natural import ARRAY, COLUMN, natural_spec
from h5lite._values.columns.records import describe_record
from h5lite._values.columns.writer import store_cells, store_field, traits_of
from h5lite._values.context import Context
from h5lite._values.python_types import registry, strings

_ROOM = LARGEST_MESSAGE - 8


class _Input(NamedTuple):
    """One column on its way in."""

    name: str  # of its member
    part: str  # what errors call it
    values: Any
    scope: Scope


class _Member(NamedTuple):
    name: str
    column: Column
    choice: Choice
    cells: Cells

    @property
    def cost(self) -> int:
        """The most that it adds to the compound's message."""
        return len(from_text(self.name)) + 5 + len(encode_datatype(self.column.elements.type))


def block_name(number: int) -> str:
    return f"columns_{number}"


def _store_members(
    inputs: list[_Input], shape: tuple[int, ...], chosen: types.CompoundType | None, context: Context
) -> list[_Member | None]:
    by_name = {member.name: member.type for member in chosen.members} if chosen else {}
    if chosen and list(by_name) != [column.name for column in inputs]:
        raise ConversionError(
            f"as_ has the members {list(by_name)}, which are not these columns. Give the same, in order"
        )

    def store(column: _Input) -> _Member | None:
        with About(part=column.part):
            cells = registry.unpack(column.values)
            if chosen:
                picked = Choice("type", by_name[column.name])
            else:
                picked = column.scope.pick(traits_of(cells)) if column.scope.rules else AUTO
            if picked.word == "skip":
                return None
            choice = context.choice(picked)
            has_axes = isinstance(column.values, np.ndarray) and column.values.ndim > len(shape)
            stored = store_field(column.values, len(shape), choice) if has_axes else store_cells(cells, choice)
            return _Member(column.name, stored, choice, cells)

    return list(in_order(store, inputs, len(inputs), shape[0] // 2 if shape else 0))


def _without_large_enums(members: list[_Member]) -> list[_Member]:
    """If that is enough to fit one compound, turn the largest enums into codes and a list of categories."""
    members, excess = list(members), sum(member.cost for member in members) - _ROOM
    enums = [
        at
        for at, member in enumerate(members)
        if isinstance(member.column.elements.type, types.EnumType) and member.choice.type is None and member.cost > 1000
    ]
    if 0 < excess <= sum(members[at].cost - 600 for at in enums):
        for at in sorted(enums, key=lambda at: -members[at].cost):
            if excess > 0:
                old = members[at]
                members[at] = old._replace(column=store_cells(old.cells, old.choice, may_be_enum=False))
                excess -= old.cost - members[at].cost
    return members


def _plan_block(
    members: list[_Member], shape: tuple[int, ...], chosen: types.CompoundType | None, place: str, context: Context
) -> DataPlan:
    levels: list[Label] = []
    finished = [finish_column(member.column, place, member.choice, context, levels) for member in members]
    stored = chosen or types.packed([(member.name, member.column.elements.type) for member in members])
    specs = {
        at: column.spec
        for at, column in enumerate(finished)
        if column.spec != natural_spec(column.elements.type, place)
    }
    elements = Elements(stored, shape, [column.elements for column in finished], True)
    hint = Hint(fingerprint(stored, len(shape)), "frame" if place == COLUMN else "ndarray", columns=specs)
    return DataPlan(elements, context.compression, hint, {}, tuple(levels), context.growing)


def is_flat(stored: types.StoredType) -> bool:
    """Whether a compound with no hint is read as a frame, if it has one axis."""
    if not isinstance(stored, types.CompoundType) or types.complex_part(stored):
        return False
    return not any(
        isinstance(m.type, types.ArrayType | types.CompoundType) and not types.complex_part(m.type)
        for m in stored.members
    )


def _plan_table(
    members: list[_Member],
    shape: tuple[int, ...],
    chosen: types.CompoundType | None,
    hint: Hint,
    labels: tuple[Label, ...],
    context: Context,
) -> DataPlan | GroupPlan:
    place = COLUMN if hint.container in ("frame", "series", "index") else ARRAY
    if not members:
        elements = Elements(types.UINT8, (*shape, 0), np.empty((*shape, 0), np.uint8))
        return DataPlan(
            elements,
            context.compression,
            hint._replace(stored=fingerprint(types.UINT8, 2), width=0),
            {},
            labels,
            context.growing,
        )
    blocks: list[list[_Member]] = [[]]
    room = _ROOM
    for member in _without_large_enums(members):
        if member.cost > _ROOM:
            raise ConversionError(
                f"the type of the field {member.name!r} takes over 64 KiB to describe. Split the field"
            )
        if member.cost > room and not chosen:
            blocks.append([])
            room = _ROOM
        blocks[-1].append(member)
        room -= member.cost
    plans = [_plan_block(block, shape, chosen, place, context) for block in blocks]
    first = plans[0] = plans[0]._replace(labels=(*labels, *plans[0].labels))
    if len(plans) > 1:
        return GroupPlan(
            {block_name(number): plan for number, plan in enumerate(plans)},
            hint._replace(blocks=len(plans), width=len(members)),
            {},
        )
    hint = hint._replace(stored=first.hint.stored, columns=first.hint.columns)
    is_natural = hint == Hint(hint.stored, "frame") and is_flat(first.elements.type)
    return first._replace(hint=NO_HINT if is_natural else hint)


def plan_records(values: Array, container: str, scope: Scope, context: Context) -> DataPlan | GroupPlan | None:
    if np.ma.isMaskedArray(values):
        raise ConversionError("a mask over a structured array can't be stored. Convert it to a DataFrame first")
    own, chosen, values = list(values.dtype.names or ()), scope.take_compound(), np.asarray(values)
    inputs = [
        _Input(name, f"field {key!r}", values[key], scope.member(key))
        for key, name in zip(own, names.member_names(own))
    ]
    stored = _store_members(inputs, values.shape, chosen, context)
    members = [member for member in stored if member]
    if not members:
        return None
    kept = (
        values.dtype
        if len(members) == len(own)
        else np.dtype([(key, values.dtype[key]) for key, member in zip(own, stored) if member])
    )
    record = describe_record(kept, [member.name for member in members])
    return _plan_table(members, values.shape, chosen, Hint(container=container, layout=record), (), context)


def is_row_count(index: Any) -> bool:
    """Whether an index only numbers its rows, as far as appending goes."""
    return index.nlevels == 1 and index.name is None and isinstance(index.dtype, np.dtype) and index.dtype.kind in "iu"


def index_levels(index: Any) -> list[Any]:
    return [values_of(index.get_level_values(number)) for number in range(index.nlevels)]


def _plan_index(index: Any, suffix: str, context: Context) -> tuple[IndexHint, list[Any], tuple[Label, ...]]:
    """What the hint says of an index, the levels that become leading columns, and its dimension scale."""
    import pandas as pd

    described = literals.describe_index(index)
    if context.growing and is_row_count(index):
        return DEFAULT_INDEX, [], ()
    if isinstance(index, pd.RangeIndex) and not context.growing:
        is_default = (index.start, index.step) == (0, 1) and described == DEFAULT_INDEX
        return described if is_default else described._replace(numbering=(index.start, index.step)), [], ()
    levels = index_levels(index)
    if not described.is_multi and not context.in_attribute and pd.api.types.is_string_dtype(index.dtype):
        cells = registry.unpack(levels[0])
        if cells.spec.type == "text":
            described = described._replace(is_scale=described != DEFAULT_INDEX)
            return described, [], (plan_label(0, suffix, cells, context),)
    return described._replace(columns=len(levels)), levels, ()


def _describe_columns(labels: Any, member_names: list[str]) -> Hint:
    is_plain = labels.nlevels == 1 and labels.name is None and not hasattr(labels, "categories")
    if is_plain and all(type(label) is str for label in labels) and list(labels) == member_names:
        if labels.dtype == object:
            return Hint(column_text=strings.OBJECTS)
        if len(labels):
            spec = registry.unpack(labels.array[:0]).spec
            return NO_HINT if spec == strings.PANDAS_DEFAULT else Hint(column_text=spec)
    return Hint(column_index=literals.inline_index(labels))


def _plan_frame(
    index: Any,
    labels: Any,
    arrays: list[Any],
    container: str,
    scope: Callable[[Any], Scope],
    chosen: types.CompoundType | None,
    context: Context,
) -> DataPlan | GroupPlan:
    with About(part="the index"):
        described, levels, scales = _plan_index(index, "rownames", context)
    member_names = names.member_names(list(labels))
    wanted = [
        name if name is not None else "index" if len(levels) == 1 else f"level_{at}"
        for at, name in enumerate(index.names)
    ]
    inputs = [
        _Input(name, "the index", level, NO_CHOICES)
        for name, level in zip(names.member_names(wanted, member_names), levels)
    ]
    inputs += [
        _Input(name, f"column {label!r}", values, scope(label))
        for name, label, values in zip(member_names, labels, arrays)
    ]
    stored = _store_members(inputs, (len(index),), chosen, context)
    kept = [at for at, member in enumerate(stored[len(levels) :]) if member]
    with About(part="the column labels"):
        hint = _describe_columns(
            labels if len(kept) == len(labels) else labels[kept], [member_names[at] for at in kept]
        )
    hint = hint._replace(container=container, row_index=described)
    return _plan_table([member for member in stored if member], (len(index),), chosen, hint, scales, context)


def _plan_series(series: Any, scope: Scope, context: Context) -> DataPlan | GroupPlan | None:
    import pandas as pd

    values, name = values_of(series), literals.to_literal(series.name)
    with About(part="the index"):
        described, levels, scales = (
            _plan_index(series.index, "names", context)
            if series.index.dtype.kind not in "Mm"
            else (DEFAULT_INDEX, [None], ())
        )
    if levels:
        own = scope.member(series.name)
        own = own if own.named else scope
        if own.rules and own.pick(traits_of(registry.unpack(values))).word == "skip":
            return None
        labels = pd.Index([names.attribute_name("values" if series.name is None else series.name)[:100]])
        table = _plan_frame(series.index, labels, [values], "series", lambda label: own, None, context)
        return table._replace(hint=table.hint._replace(name=name))
    own = scope.member(series.name)
    more = Hint(name=name, row_index=described)
    plan = plan_cells(
        registry.unpack(values),
        "series" if more or not scales else "labels",
        COLUMN,
        own if own.named else scope,
        context,
        more,
    )
    if plan is not None and plan.hint:
        plan = plan._replace(hint=plan.hint._replace(container="series"))
    return plan and plan._replace(labels=(*scales, *plan.labels))


def plan_pandas(value: Any, scope: Scope, context: Context) -> DataPlan | GroupPlan | None:
    import pandas as pd

    if not type(value).__module__.startswith("pandas"):
        raise ConversionError(
            f"a {class_name(type(value))} would come back as its base class. Convert it with pd.DataFrame or pd.Series"
        )
    if isinstance(value, pd.DataFrame):
        arrays = [values_of(column) for _, column in value.items()]
        return _plan_frame(value.index, value.columns, arrays, "frame", scope.member, scope.take_compound(), context)
    if isinstance(value, pd.Series):
        return _plan_series(value, scope, context)
    if isinstance(value, pd.MultiIndex):
        return _plan_frame(value, pd.RangeIndex(0), [], "index", scope.member, None, context)
    if isinstance(value, pd.Index):
        described = literals.describe_index(value)._replace(
            step=value.step if isinstance(value, pd.RangeIndex) else None
        )
        return plan_cells(
            registry.unpack(values_of(value)),
            "index",
            COLUMN,
            scope,
            context,
            Hint(row_index=described),
        )
    return plan_cells(registry.unpack(value), "array", ARRAY, scope, context)
