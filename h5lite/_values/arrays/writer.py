"""Plans for values that are one array of one kind, and for the labels beside them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from h5lite._errors import About, ConversionError
from h5lite._format import datatypes as types
from h5lite._format.ragged import object_array
from h5lite._hints.fingerprint import fingerprint
from h5lite._hints.hint import NO_HINT, Hint
from h5lite._hints.specs import DEFAULT_INDEX, IndexHint, Spec
from h5lite._objects.nodes.plan import DataPlan, GroupPlan, Label
from h5lite._values.cells import Cells, Column, is_pandas, values_of
from h5lite._values.choices import AUTO, NO_CHOICES, Choice, Scope
from h5lite._values.columns import literals
from h5lite._values.columns.natural import ARRAY, COLUMN, SCALAR, natural_spec
from h5lite._values.columns.writer import settled, store_cells, traits_of
from h5lite._values.context import Context
from h5lite._values.python_types import registry
from h5lite._values.python_types.strings import OBJECTS, PANDAS_DEFAULT

_BYTE = types.OpaqueType(1)
_SUFFIXES = {1: ("names",), 2: ("rownames", "colnames")}  # R's, by rank


def finish_column(column: Column, place: str, choice: Choice, context: Context, levels: list[Label]) -> Column:
    """Complete the spec. Categories that are no enum join `levels`."""
    column = settled(column, place)
    spec = column.spec
    if choice.type is not None and column.elements.shape and not context.in_attribute:
        spec = spec._replace(fixed=True)  # an append must not widen it
    if column.levels is not None and context.in_attribute:
        spec = spec._replace(categories=literals.inline_index(column.levels))
    elif column.levels is not None:
        spec = spec._replace(levels=len(levels))
        levels.append(plan_levels(column.levels, context))
    return column if spec is column.spec else column._replace(spec=spec)


def plan_levels(categories: Any, context: Context) -> Label:
    with About(part="its categories"):
        return plan_label(
            None,
            "levels",
            registry.unpack(values_of(categories)),
            context,
            literals.describe_index(categories),
        )


def plan_label(
    axis: int | None, suffix: str, cells: Cells, context: Context, described: IndexHint = DEFAULT_INDEX
) -> Label:
    own = Context(context.compression, context.path, like_h5py=context.like_h5py, growing=context.growing and not axis)
    plan = plan_cells(cells, "labels", COLUMN, NO_CHOICES, own, Hint(row_index=described))
    if plan is None or plan.labels:
        raise ConversionError("these labels are categories that no enum can hold. Convert them to text first")
    return Label(axis, suffix, plan._replace(elements=plan.elements._replace(exact=True)))


def natural_class(stored: types.StoredType, rank: int, spec: Spec) -> str:
    """What an unlabelled dataset with no hint is read as."""
    if rank == 0 and not isinstance(stored, types.ArrayType):
        return "scalar"
    if rank == 1 and stored == _BYTE:
        return "bytes"
    return "array" if rank == 1 and spec.type == "category" and isinstance(stored, types.EnumType) else "ndarray"


def plan_cells(
    cells: Cells, container: str, place: str, scope: Scope, context: Context, more: Hint = NO_HINT
) -> DataPlan | None:
    """`more` is what else the hint must say."""
    picked = AUTO if scope.rules is None else scope.pick(traits_of(cells))
    if picked.word == "skip":
        return None
    levels: list[Label] = []
    choice = context.choice(picked)
    spec, elements, _ = finish_column(store_cells(cells, choice), place, choice, context, levels)
    rank = len(elements.shape or ())
    is_recoded = (cells.spec.type == "category") != (spec.type == "category")
    if is_recoded and container in ("ndarray", "array", "list", "tuple"):  # it comes back as chosen
        container = "array" if spec.type == "category" and rank == 1 else "ndarray"
        more = NO_HINT
    natural, hint = natural_spec(elements.type, place), NO_HINT
    if spec != natural or more or container not in ("labels", natural_class(elements.type, rank, natural)):
        hint = more._replace(stored=fingerprint(elements.type, rank), container=container, values=spec)
    return DataPlan(elements, context.compression, hint, {}, tuple(levels), context.growing)


def plan_array(values: Any, container: str, scope: Scope, context: Context) -> DataPlan | None:
    return plan_cells(registry.unpack(values), container, SCALAR if container == "scalar" else ARRAY, scope, context)


def label_cells(labels: Any) -> Cells:
    if is_pandas(labels, "Index", "Series"):
        return registry.unpack(values_of(labels))
    if hasattr(labels, "to_pylist") or type(labels).__module__.startswith("polars"):  # numpy would make gaps floats
        labels = labels.to_pylist() if hasattr(labels, "to_pylist") else labels.to_list()
    if hasattr(labels, "dtype") and not isinstance(labels, np.ndarray):
        return registry.unpack(labels if type(labels).__module__.startswith("pandas") else np.asarray(labels))
    if isinstance(labels, np.ndarray) and labels.dtype.kind not in "UO":
        return registry.unpack(labels)
    items = labels.tolist() if isinstance(labels, np.ndarray) else list(labels)
    spec, data = registry.unpack(object_array(items))
    return Cells(PANDAS_DEFAULT if spec == OBJECTS else spec, data)


def with_dimnames(plan: DataPlan | GroupPlan, value: Any, dimnames: Sequence[Any], context: Context) -> DataPlan:
    """The value keeps its class: the labels are for `h5_dimnames` and for other programs."""
    if not isinstance(plan, DataPlan) or is_pandas(value, "DataFrame", "Series") or context.in_attribute:
        raise ConversionError(
            "dimnames are for a dataset that is an array or a list. A frame's labels are its index and columns"
        )
    shape, labels = plan.elements.shape or (), []
    if isinstance(dimnames, str | dict) or len(dimnames) != len(shape):
        raise ConversionError(f"dimnames needs one sequence of labels, or None, for each of the {len(shape)} axes")
    for axis, (size, own) in enumerate(zip(shape, dimnames)):
        if own is not None:
            with About(part=f"dimnames[{axis}]"):
                if (
                    isinstance(own, str)
                    or not hasattr(own, "__len__")
                    or len(own) != size
                    or getattr(own, "ndim", 1) != 1
                ):
                    raise ConversionError(f"this axis needs a sequence of {size} labels, or None")
                suffix = _SUFFIXES[len(shape)][axis] if len(shape) in _SUFFIXES else f"dimnames_{axis + 1}"
                labels.append(plan_label(axis, suffix, label_cells(own), context))
    natural = natural_spec(plan.elements.type, ARRAY)
    container = natural_class(plan.elements.type, len(shape), natural)
    hint = plan.hint or Hint(fingerprint(plan.elements.type, len(shape)), container, natural)
    return plan._replace(labels=(*plan.labels, *labels), hint=hint) if labels else plan
