"""Storing values as anndata's elements. Each is spelled as groups and arrays, planned as usual, and then marked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from h5lite._conventions.errors import refusal
from h5lite._conventions.h5py_forms import attribute_elements, has_missing_text, names_array
from h5lite._format import datatypes as types
from h5lite._format.dataspace import Shape
from h5lite._objects.nodes.node import MAX_NESTING, Path
from h5lite._objects.nodes.plan import DataPlan, Elements, GroupPlan, Plan
from h5lite._values import names
from h5lite._values.cells import is_pandas
from h5lite._values.choices import Scope
from h5lite._values.context import Notes
from h5lite._values.convention import Planner
from h5lite._values.edits import Write

TYPE = "encoding-type"
_NEWER = ("array", "string-array", "rec-array", "string", "numeric-scalar", "dataframe", "categorical")  # at 0.2.0


def marks(kind: str, **more: Any) -> dict[str, Elements]:
    return attribute_elements({TYPE: kind, "encoding-version": "0.2.0" if kind in _NEWER else "0.1.0", **more})


def is_name(label: Any) -> bool:
    return type(label) is str and names.link_name(label) == label and label != "_index"


def _has_names(frame: Any) -> bool:
    """Whether the index and each column can be a member of a group."""
    labels = [*frame.columns, *filter(None, frame.index.names)]
    is_flat = frame.index.nlevels == 1 and frame.index.name != "" and frame.columns.names == [None]
    return is_flat and all(map(is_name, labels)) and len(set(labels)) == len(labels)


def column_values(series: Any) -> Any:
    is_numbers = isinstance(series.dtype, np.dtype) and series.dtype.kind in "iufcb"
    return series.to_numpy() if is_numbers else series.array


class _Speller:
    """Turns a value into mappings and arrays, and notes which of those mappings are one element."""

    def __init__(self) -> None:
        self.marks: dict[Path, dict[str, Elements]] = {}
        self.attrs: dict[Path, Mapping[Any, Any]] = {}

    def spell(self, value: Any, path: Path) -> Any:
        if type(value) is dict and len(path) <= MAX_NESTING:
            return {key: self.spell(item, (*path, key)) if is_name(key) else item for key, item in value.items()}
        if is_pandas(value, "DataFrame") and _has_names(value):
            return self._frame(value, path)
        if is_pandas(value, "Series") and path[-2:-1] in (("obs",), ("var",)):
            return self.spell(column_values(value), path)
        if is_pandas(value, "Categorical"):
            self.marks[path] = marks("categorical", ordered=bool(value.ordered))
            return {"codes": value.codes, "categories": value.categories}
        if type(value).__name__ in ("csr_matrix", "csc_matrix", "csr_array", "csc_array") and value.ndim == 2:
            self.marks[path] = marks(f"{value.format}_matrix", shape=np.array(value.shape))
            # anndata reads a matrix. An array needs h5lite's own form, which has the same members, to come back as one.
            is_matrix = type(value).__name__.endswith("matrix")
            return {"data": value.data, "indices": value.indices, "indptr": value.indptr} if is_matrix else value
        return self._nullable(value, path) if type(value).__module__.startswith("pandas.") else value

    def _frame(self, frame: Any, path: Path) -> dict[str, Any]:
        index, key = frame.index, frame.index.name or "_index"
        self.marks[path] = marks("dataframe", **{"column-order": names_array(list(frame)), "_index": key})
        self.attrs[path] = frame.attrs
        labels = self.spell(index.array, (*path, key)) if is_pandas(index, "CategoricalIndex") else index.rename(None)
        return {key: labels} | {
            name: self.spell(column_values(column), (*path, name)) for name, column in frame.items()
        }

    def _nullable(self, array: Any, path: Path) -> Any:
        name = type(array).__name__
        if name in ("IntegerArray", "BooleanArray"):
            self.marks[path] = marks("nullable-integer" if name == "IntegerArray" else "nullable-boolean")
            return {"values": array.to_numpy(array.dtype.numpy_dtype, na_value=0), "mask": array.isna()}
        if "StringArray" in name and array.isna().any():
            self.marks[path] = marks("nullable-string-array", **{"na-value": "NaN" if array.dtype == "str" else "NA"})
            return {"values": array.to_numpy(object, na_value=""), "mask": array.isna()}
        return array


def dataset_kind(stored: types.StoredType, shape: Shape | None) -> str:
    if shape is None:
        return "null"
    if isinstance(stored, types.StringType):
        return "string-array" if shape else "string"
    if types.is_record(stored):
        return "rec-array"
    return "array" if shape else "numeric-scalar"


def plan_elements(write: Write, scope: Scope, ordinary: Planner) -> Plan | None:
    """Groups that are plain mappings are left unmarked, since they may be merged into an element that is there."""
    speller = _Speller()

    def marked(plan: Plan, path: Path) -> Plan:
        if isinstance(plan, DataPlan):
            if has_missing_text(plan):
                raise refusal(
                    "anndata", "it would read missing text as empty", 'Make it a Categorical, or of dtype "string"'
                )
            return plan._replace(attributes=marks(dataset_kind(*plan.elements[:2])) | plan.attributes)
        if not isinstance(plan, GroupPlan):
            return plan
        if speller.attrs.get(path):
            notes = Notes({**speller.attrs[path], **((path == write.context.path and write.notes.attrs) or {})})
            noted = ordinary(replace(write, value={}, notes=notes), scope)
            assert isinstance(noted, GroupPlan)
            plan = noted._replace(members=plan.members)
        members = {name: marked(member, (*path, name)) for name, member in plan.members.items()}
        return plan._replace(members=members, attributes=plan.attributes | speller.marks.get(path, {}))

    plan = ordinary(replace(write, value=speller.spell(write.value, write.context.path)), scope)
    return plan and marked(plan, write.context.path)


def with_dicts_marked(plan: Plan) -> Plan:
    """For a plan all of which is new."""
    if not isinstance(plan, GroupPlan):
        return plan
    members = {name: with_dicts_marked(member) for name, member in plan.members.items()}
    return plan._replace(members=members, attributes=marks("dict") | plan.attributes)
