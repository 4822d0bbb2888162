"""Plans for DataFrames, Series and indexes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from h5lite._errors import About, ConversionError
from h5lite._filters.compression import hurried
from h5lite._format import datatypes as types
from h5lite._hints.hint import Hint
from h5lite._hints.specs import DEFAULT_INDEX, IndexHint
from h5lite._objects.nodes.plan import DataPlan, GroupPlan, Label
from h5lite._runtime.workers import all_results
from h5lite._values import names
from h5lite._values.arrays.writer import plan_cells, plan_label
from h5lite._values.cells import class_name, is_pandas, values_of
from h5lite._values.choices import NO_CHOICES, Choice, Scope
from h5lite._values.columns import literals
from h5lite._values.columns.natural import ARRAY, COLUMN
from h5lite._values.columns.writer import traits_of
from h5lite._values.context import Context
from h5lite._values.python_types import registry
from h5lite._values.tables.compounds import Input, plan_compounds, store_members
from h5lite._values.tables.indexes import describe_as_columns, index_levels, is_default_index, level_labels
from h5lite._values.tables.labels import with_labels

_LONGEST_SERIES_NAME = 100  # as a member's name


def _plan_index(index: Any, suffix: str, context: Context) -> tuple[IndexHint, tuple[Label, ...]]:
    """What the hint says of a compound's or a vector's index, and its dimension scale if it is text."""
    from pandas.api.types import is_string_dtype

    if is_default_index(index, context.growing):
        return DEFAULT_INDEX, ()
    if not is_pandas(index, "MultiIndex") and not context.in_attribute and is_string_dtype(index.dtype):
        cells = registry.unpack(values_of(index))
        if cells.spec.type == "text":
            described = literals.describe_index(index)
            return described._replace(is_scale=described != DEFAULT_INDEX), (plan_label(0, suffix, cells, context),)
    return describe_as_columns(index), ()


def _inputs(
    frame: Any, levels: int, name: Callable[[list[Any], list[str]], list[str]], scope: Callable[[Any], Scope]
) -> list[Input]:
    """The index's levels, if they are stored as columns, and then the columns. `name` gives their stored names."""
    own = name(list(frame.columns), [])
    inputs = [
        Input(member, f"column {label!r}", values_of(column), scope(label))
        for member, (label, column) in zip(own, frame.items())
    ]
    if not levels:
        return inputs
    named_levels = zip(name(level_labels(frame.index), own), index_levels(frame.index))
    return [*(Input(member, "the index", level, NO_CHOICES) for member, level in named_levels), *inputs]


def _with_kept_labels(hint: Hint, labels: Any, inputs: list[Input], stored: list[Any]) -> Hint:
    """`stored` has None for each input that `as_` skips."""
    levels = hint.row_index.columns
    kept = [at for at, column in enumerate(stored[levels:]) if column is not None]
    stored_names = [inputs[levels + at].name for at in kept]
    return with_labels(hint, labels if len(kept) == len(labels) else labels[kept], stored_names)


def _plan_compound(
    frame: Any, container: str, scope: Callable[[Any], Scope], chosen: types.CompoundType | None, context: Context
) -> DataPlan | GroupPlan:
    with About(part="the index"):
        described, scales = _plan_index(frame.index, "rownames", context)
    inputs = _inputs(frame, described.columns, names.member_names, scope)
    stored = store_members(inputs, (len(frame),), chosen, context)
    hint = _with_kept_labels(Hint(container=container, row_index=described), frame.columns, inputs, stored)
    return plan_compounds([member for member in stored if member], (len(frame),), chosen, hint, scales, context)


def _plan_by_column(frame: Any, scope: Scope, context: Context) -> GroupPlan:
    from h5lite._values.tables.h5col import writer as h5col

    with About(part="the index"):
        described = (
            DEFAULT_INDEX if is_default_index(frame.index, context.growing) else describe_as_columns(frame.index)
        )
    chosen, context = scope.take_compound(), context._replace(compression=hurried(context.compression))
    inputs = _inputs(frame, described.columns, h5col.column_names, scope.member)
    if chosen and len(chosen.members) != len(inputs):
        raise ConversionError(f"as_ has {len(chosen.members)} members, for {len(inputs)} columns. Give one for each")

    def plan(number: int) -> h5col.ColumnPlan | None:
        column = inputs[number]
        with About(part=column.part):
            cells = h5col.cells_of(column.values, context)
            choice = Choice("type", chosen.members[number].type) if chosen else column.pick(cells)
            if choice.word == "skip":
                return None
            return h5col.plan_column(cells, choice, context, is_level=number < described.columns)

    plans = all_results(plan, range(len(inputs)), len(frame))
    hint = _with_kept_labels(Hint(container="frame", row_index=described), frame.columns, inputs, list(plans))
    return h5col.plan_table({column.name: own for column, own in zip(inputs, plans) if own}, len(frame), hint)


def _plan_series(series: Any, scope: Scope, context: Context) -> DataPlan | GroupPlan | None:
    name, own = literals.to_literal(series.name), scope.member(series.name)
    scope = own if own.named else scope
    with About(part="the index"):
        described, scales = _plan_index(series.index, "names", context)
    if described.columns:
        table = _plan_series_as_table(series, scope, context)
        return table and table._replace(hint=table.hint._replace(name=name))
    more = Hint(name=name, row_index=described)
    container = "series" if more or not scales else "labels"
    plan = plan_cells(registry.unpack(values_of(series)), container, COLUMN, scope, context, more)
    if plan is not None and plan.hint:
        plan = plan._replace(hint=plan.hint._replace(container="series"))
    return plan and plan._replace(labels=(*scales, *plan.labels))


def _plan_series_as_table(series: Any, scope: Scope, context: Context) -> DataPlan | GroupPlan | None:
    if scope.rules and scope.pick(traits_of(registry.unpack(values_of(series)))).word == "skip":
        return None
    label = names.attribute_name("values" if series.name is None else series.name)[:_LONGEST_SERIES_NAME]
    return _plan_compound(series.to_frame(label), "series", lambda label: scope, None, context)


def plan_pandas(value: Any, scope: Scope, context: Context) -> DataPlan | GroupPlan | None:
    import pandas as pd

    if not type(value).__module__.startswith("pandas"):
        raise ConversionError(
            f"a {class_name(type(value))} would come back as its base class. Convert it with pd.DataFrame or pd.Series"
        )
    if type(value).__name__.endswith("GroupBy"):
        raise ConversionError("a GroupBy is a computation, and no data yet", "Aggregate it, or store dict(list(value))")
    if isinstance(value, pd.DataFrame) and context.by_column:
        return _plan_by_column(value, scope, context)
    if isinstance(value, pd.DataFrame):
        return _plan_compound(value, "frame", scope.member, scope.take_compound(), context)
    if isinstance(value, pd.Series):
        return _plan_series(value, scope, context)
    if isinstance(value, pd.MultiIndex):
        return _plan_compound(pd.DataFrame(index=value), "index", scope.member, None, context)
    if isinstance(value, pd.Index):
        step = value.step if isinstance(value, pd.RangeIndex) else None
        more = Hint(row_index=literals.describe_index(value)._replace(step=step))
        return plan_cells(registry.unpack(values_of(value)), "index", COLUMN, scope, context, more)
    return plan_cells(registry.unpack(value), "array", ARRAY, scope, context)
