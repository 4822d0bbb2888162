"""A new dataset that has a shape, a type and a fill value, but no elements yet.

One element that holds the fill value is planned as any value is. That gives the stored type, the hint and the fill.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from h5lite._edit.draft import Draft
from h5lite._edit.transaction import Transaction
from h5lite._errors import About, ConversionError
from h5lite._format import datatypes as types
from h5lite._format.dataspace import Shape
from h5lite._format.links import Link
from h5lite._format.ragged import Ragged, object_array
from h5lite._hints.hint import Hint
from h5lite._objects.datasets.creation import declare_dataset
from h5lite._objects.hierarchy.merge import name_taken, place
from h5lite._objects.hierarchy.removal import give_attributes, update_attributes
from h5lite._objects.nodes.node import Path, descend, resolve
from h5lite._objects.nodes.plain_values import value_dtype
from h5lite._objects.nodes.plan import DataPlan, Elements, ExistingPlan
from h5lite._values.cells import is_pandas
from h5lite._values.changes.arrangement import as_array
from h5lite._values.changes.headers import attach_labels
from h5lite._values.changes.kinds import conform
from h5lite._values.changes.stored_kind import Kind
from h5lite._values.choices import Scope
from h5lite._values.columns.indexes import as_series
from h5lite._values.context import Context, Notes
from h5lite._values.datatype import Datatype
from h5lite._values.edits import Change
from h5lite._values.groups.writer import plan_value
from h5lite._values.libraries.guard import guarded
from h5lite._values.python_types import registry
from h5lite._values.recognition import check_codec
from h5lite._values.stored_types import text

_OWN_TYPE_NAME = re.compile(r"(utf8|ascii)(\[\d+\])?|bfloat16")
_ANY_TIME = "utf8[40]"  # libhdf5 can't read a fill value of variable length from a read-only file


class _Sample(NamedTuple):
    values: Any  # one element, the fill
    as_: Any  # what fixes its stored type


def plan_declared(
    shape: Shape, dtype: Any, fill: Any, chunks: Shape | None, context: Context, attrs: Mapping[Any, Any] | None
) -> DataPlan:
    """A plan whose elements have a shape and a type, and no values."""
    if isinstance(dtype, Mapping) or is_pandas(dtype, "Series"):
        shape = shape[:1] if shape[1:] == (len(dtype),) else shape
        value, as_ = _frame_sample(dict(dtype), fill)
    else:
        value, as_ = _sample(dtype, fill)
    if isinstance(value, np.ndarray):
        shape += value.shape[1:]  # numpy too takes a dtype's own axes for the array's
        value = value.reshape(-1)[:1].reshape((1,) * len(shape))[()]
    elif len(shape) != 1:
        raise ConversionError(f"a frame or a pandas array has one axis, and not {len(shape)}", "Use a numpy dtype")
    plan = plan_value(value, Scope.of(as_, is_reading=False), context._replace(growing=True), Notes(attrs))
    if not isinstance(plan, DataPlan):
        raise ConversionError("these columns take over 64 KiB to describe", "Start the table with h5_append")
    element, hint = _with_null_for_empty_text(plan.elements, plan.hint)
    return plan._replace(elements=element._replace(shape=shape, values=[]), hint=hint, fill=element, chunks=chunks)


def _fills(names: list[Any], fill: Any) -> list[Any]:
    """One for each column, from one for all, a mapping, or a record."""
    if isinstance(fill, Mapping) and fill.keys() <= set(names):
        return [fill.get(name) for name in names]
    fill = fill.item() if isinstance(fill, np.void) else fill
    if isinstance(fill, tuple | list) and len(fill) == len(names):
        return list(fill)
    if isinstance(fill, Mapping | tuple | list):
        raise ConversionError(f"`fill` does not match the columns {names[:5]}", "Give a value for each, by name")
    return [fill] * len(names)


def _column_samples(dtypes: dict[Any, Any], fill: Any) -> dict[Any, _Sample]:
    samples = {}
    for (name, dtype), own in zip(dtypes.items(), _fills(list(dtypes), fill)):
        with About(part=f"column {name!r}"):
            samples[name] = _sample(dtype, own)
    return samples


def _frame_sample(dtypes: dict[Any, Any], fill: Any) -> _Sample:
    import pandas as pd

    if not dtypes:
        raise ConversionError("`dtype` names no columns", "Give at least one")
    samples = _column_samples(dtypes, fill)
    frame = pd.DataFrame({name: as_series(sample.values) for name, sample in samples.items()})
    for name in [
        name for name, dtype in dtypes.items() if frame[name].dtype == object and dtype not in (object, "O", "object")
    ]:
        frame[name] = frame[name].tolist()  # pandas' own type for text
    return _Sample(frame, {name: sample.as_ for name, sample in samples.items()})


def _record_sample(dtype: Any, fill: Any) -> _Sample:
    samples, record = _column_samples({name: dtype[name] for name in dtype.names}, fill), np.zeros(1, dtype)
    for name, sample in samples.items():
        record[name] = sample.values
    as_ = {name: dtype[name] if dtype[name].shape or dtype[name].names else own.as_ for name, own in samples.items()}
    return _Sample(record, as_)


def _sample(asked: Any, fill: Any) -> _Sample:
    dtype, as_ = _parsed(asked)
    if getattr(dtype, "names", None):
        return _record_sample(dtype, fill)
    if getattr(dtype, "subdtype", None):
        values, as_ = _sample(dtype.base, fill)
        return _Sample(np.broadcast_to(values, (1, *dtype.shape)), as_)
    values = _default_fill(dtype)
    if fill is None:
        return _Sample(values, as_)
    spec, data = registry.unpack(values)
    given = as_array(fill, spec, 0)
    if given.size != 1:
        raise ConversionError("`fill` is one element", "Assign the array after creating the dataset")
    with About(part="`fill`"):
        kind = Kind(spec, getattr(data, "labels", None))
        cells = conform(kind, registry.unpack(np.asanyarray(given).reshape(1)), may_change=False)
    return _Sample(registry.pack(*cells), _ANY_TIME if dtype.kind == "M" and cells.data.missing is None else as_)


def _parsed(asked: Any) -> tuple[Any, Any]:
    """The numpy or pandas dtype, and the `as_` for it."""
    if isinstance(asked, Datatype) or (isinstance(asked, str) and _OWN_TYPE_NAME.fullmatch(asked)):
        stored = Scope.of(asked, is_reading=False).overall.type
        assert stored is not None
        return np.dtype(object) if text.is_text(stored) else value_dtype(stored), asked
    dtype = _dtype_named(asked)
    if dtype.kind == "M" or dtype.type in (str, np.object_) or (dtype.kind == "U" and not dtype.itemsize):
        return np.dtype(object) if dtype.type is np.str_ else dtype, "utf8"
    if isinstance(dtype, np.dtype) and dtype.kind in "SV" and not dtype.itemsize:
        raise ConversionError(f"the dtype {dtype} has no length", "Give one, as in 'S8', or use str for text")
    # The stored type of the others must be free to change: for a first gap, a new category, or wider characters.
    return dtype, dtype if isinstance(dtype, np.dtype) and dtype.kind not in "mU" else "auto"


def _dtype_named(asked: Any) -> Any:
    try:
        return np.dtype(asked)
    except (TypeError, ValueError, SyntaxError):
        import pandas as pd

        try:
            return pd.api.types.pandas_dtype(asked)
        except (TypeError, ValueError, SyntaxError):
            raise ConversionError(f"dtype={asked!r} is not a type", "Use a numpy or pandas dtype, or str") from None


def _default_fill(dtype: Any) -> Any:
    """Zero or empty text. Times, categories and pandas' text start out missing."""
    if not isinstance(dtype, np.dtype):
        import pandas as pd

        zeros = {"b": False, "i": 0, "u": 0, "f": 0.0}
        return pd.array([zeros.get(dtype.kind)], dtype)
    if dtype.kind == "O":
        return object_array([""])
    return np.full(1, "NaT", dtype) if dtype.kind == "M" else np.zeros(1, dtype)


def _with_null_for_empty_text(element: Elements, hint: Hint) -> tuple[Elements, Hint]:
    """Variable-length text then needs no fill value, and the hint says that a null pointer is ""."""
    if not isinstance(element.type, types.CompoundType) or not isinstance(element.values, list):
        if not _is_empty_text(element) or hint.values is None:
            return element, hint
        return _as_null(element), hint._replace(values=hint.values._replace(na=text.EMPTY))
    parts, specs = list(element.values), dict(hint.columns)
    for number, part in enumerate(parts):
        if _is_empty_text(part) and number in specs:
            parts[number], specs[number] = _as_null(part), specs[number]._replace(na=text.EMPTY)
    return element._replace(values=parts), hint._replace(columns=specs)


def _is_empty_text(element: Elements) -> bool:
    runs = element.values
    return text.is_text(element.type) and isinstance(runs, Ragged) and runs.missing is None and not len(runs.data)


def _as_null(element: Elements) -> Elements:
    assert isinstance(element.values, Ragged)
    return element._replace(values=element.values._replace(missing=np.ones(element.values.shape, np.bool_)))


def create_declared(edit: Transaction, path: Path, plan: DataPlan) -> None:
    check_codec(edit.volume, plan.compression)
    guarded(edit, Change("write", path, plan=plan, if_exists="error"), partial(_create, edit))


def _create(edit: Transaction, change: Change) -> None:
    path, plan = change.path, change.plan
    assert isinstance(plan, DataPlan)
    if not descend(edit.volume, path)[1]:
        raise name_taken(path, "Choose another, or delete what has it with h5_delete")
    draft, (stored, shape, _, exact) = Draft(edit), plan.elements
    declare_dataset(draft, stored, shape or (), plan.compression, plan.fill, plan.chunks, exact)
    give_attributes(draft, plan.attributes, plan.hint)
    place(edit, path, ExistingPlan(Link(path[-1], draft.create()), []), "error")
    if plan.labels:
        node = resolve(edit.volume, path)
        update_attributes(edit, node, attach_labels(edit, node, len(shape or ()), plan.labels))
