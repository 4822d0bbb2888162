"""Plans for values that are one array of one kind, and for the labels beside them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from h5lite._errors import About, ConversionError
from h5lite._filters.compression import Compression
from h5lite._format import datatypes as types
from h5lite._objects.nodes.node import Path
from h5lite._objects.nodes.plan import DataPlan, GroupPlan, Hint, Label
from h5lite._values.cells import Cells, Column, Spec, is_pandas
from h5lite._values.choices import AUTO, GROW, KEEP, NO_CHOICES, Choice, Scope
from h5lite._values.columns import literals
from h5lite._values.columns import writer as columns
from h5lite._values.columns.natural import ARRAY, COLUMN, SCALAR, natural_spec
from h5lite._values.fingerprint import fingerprint
from h5lite._values.python_types import objects, registry

if TYPE_CHECKING:
    from h5lite._interop.lazy.spool import Spool

_SUFFIXES = {1: ("names",), 2: ("rownames", "colnames")}  # R's, by rank


class Context(NamedTuple):
    """Where a value is going."""

    compression: Compression
    path: Path = ()
    ancestors: frozenset[int] = frozenset()  # the containers around it
    spool: Spool | None = None  # where lazy values are computed into
    in_attribute: bool = False
    keeps_numpy: bool = False  # whether numpy values keep their own type
    narrows: bool = True
    growing: bool = False  # whether rows will be appended

    def choice(self, picked: Choice) -> Choice:
        if picked.word not in ("auto", "keep"):
            return picked
        return GROW if self.growing else AUTO if self.narrows and picked.word == "auto" else KEEP


def finish_column(column: Column, place: str, choice: Choice, context: Context, levels: list[Label]) -> Column:
    """Complete the spec. Categories that are no enum join `levels`."""
    column = columns.settled(column, place)
    spec = column.spec
    if choice.type is not None and column.elements.shape and not context.in_attribute:
        spec = spec | {"fixed": True}  # an append must not widen it
    if column.levels is not None and context.in_attribute:
        spec = spec | {"labels": literals.inline_index(column.levels)}
    elif column.levels is not None:
        spec = spec | {"levels": len(levels)}
        levels.append(plan_levels(column.levels, context))
    return column if spec is column.spec else column._replace(spec=spec)


def plan_levels(categories: Any, context: Context) -> Label:
    with About(part="its categories"):
        return plan_label(
            None,
            "levels",
            registry.unpack(literals.values_of(categories)),
            context,
            literals.describe_index(categories),
        )


def plan_label(axis: int | None, suffix: str, cells: Cells, context: Context, described: Spec | None = None) -> Label:
    own = Context(context.compression, context.path, growing=context.growing and not axis)
    plan = plan_cells(cells, "labels", COLUMN, NO_CHOICES, own, {"index": described} if described else {})
    if plan is None or plan.labels:
        raise ConversionError("these labels are categories that no enum can hold. Convert them to text first")
    return Label(axis, suffix, plan._replace(elements=plan.elements._replace(exact=True)))


def natural_class(stored: types.StoredType, rank: int, spec: Spec) -> str:
    """What an unlabelled dataset with no hint is read as."""
    if rank == 0 and not isinstance(stored, types.ArrayType):
        return "scalar"
    if rank == 1 and stored == types.OpaqueType(1):
        return "bytes"
    return "array" if rank == 1 and spec["type"] == "category" and isinstance(stored, types.EnumType) else "ndarray"


def plan_cells(
    cells: Cells, holder: str, place: str, scope: Scope, context: Context, more: Hint | None = None
) -> DataPlan | None:
    """`holder` is the hint's "class"; `more` is what else the hint must say."""
    picked = AUTO if scope.rules is None else scope.pick(columns.traits_of(cells))
    if picked.word == "skip":
        return None
    levels: list[Label] = []
    choice = context.choice(picked)
    spec, elements, _ = finish_column(columns.store(cells, choice), place, choice, context, levels)
    rank = len(elements.shape or ())
    if (
        cells.spec["type"] != spec["type"]
        and "category" in (cells.spec["type"], spec["type"])
        and holder in ("ndarray", "array", "list", "tuple")
    ):
        holder, more = (
            "array" if spec["type"] == "category" and rank == 1 else "ndarray",
            None,
        )  # it comes back as chosen
    natural = natural_spec(elements.type, place)
    hint: Hint = {}
    if more or spec != natural or holder not in ("labels", natural_class(elements.type, rank, natural)):
        hint = {"stored": fingerprint(elements.type, rank), "class": holder, "values": spec, **(more or {})}
    return DataPlan(elements, context.compression, hint, {}, tuple(levels), context.growing)


def plan_array(values: Any, holder: str, scope: Scope, context: Context) -> DataPlan | None:
    return plan_cells(registry.unpack(values), holder, SCALAR if holder == "scalar" else ARRAY, scope, context)


def label_cells(labels: Any) -> Cells:
    if is_pandas(labels, "Index", "Series"):
        return registry.unpack(literals.values_of(labels))
    if hasattr(labels, "dtype") and not isinstance(labels, np.ndarray):
        return registry.unpack(labels if type(labels).__module__.startswith("pandas") else np.asarray(labels))
    if isinstance(labels, np.ndarray) and labels.dtype.kind not in "UO":
        return registry.unpack(labels)
    items = labels.tolist() if isinstance(labels, np.ndarray) else list(labels)
    spec, data = objects.unpack(items, (len(items),), registry.unpack, is_list=True)
    return Cells({"type": "text", "in": "str"} if spec == {"type": "text", "in": "object"} else spec, data)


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
    hint = plan.hint or {
        "stored": fingerprint(plan.elements.type, len(shape)),
        "class": natural_class(plan.elements.type, len(shape), natural),
        "values": natural,
    }
    return plan._replace(labels=(*plan.labels, *labels), hint=hint) if labels else plan
