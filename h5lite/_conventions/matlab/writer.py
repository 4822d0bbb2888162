"""From a Python value to the plan of a MATLAB variable. This is pure, and refuses whatever wouldn't come back.

A cell's plan holds the plans of its items where its references will be. `store.py` writes those first.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from h5lite._conventions.matlab import marks
from h5lite._conventions.matlab.arrays import MOST_AXES
from h5lite._conventions.matlab.forms import Form
from h5lite._conventions.views import choose
from h5lite._errors import About, ConversionError
from h5lite._filters.compression import Compression, as_compression
from h5lite._format import datatypes as types
from h5lite._format.dataspace import Shape
from h5lite._format.dtypes import Array, DType, number_dtype, number_type
from h5lite._format.ragged import Ragged, object_array
from h5lite._hints.hint import NO_HINT
from h5lite._objects.nodes.node import join_path
from h5lite._objects.nodes.plan import DataPlan, Elements, GroupPlan, Plan, fixed_text
from h5lite._values.cells import brief, class_name
from h5lite._values.choices import Scope
from h5lite._values.context import Context
from h5lite._values.stored_types.casts import cast

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,62}")
_CLASSES = {np.dtype(dtype): name for name, dtype in marks.NUMBERS.items() if name != "canonical empty"}
_AS_HDF5 = 'or pass format="hdf5" and a file that is not MATLAB\'s'
_PLAIN, _LARGEST_PLAIN = as_compression(None), 1024  # bytes. A cell may hold many items, and chunks cost more
_LOGICAL, _UTF16 = 1, 2  # values of MATLAB_int_decode


def check_name(name: Any) -> None:
    if type(name) is not str or not _NAME.fullmatch(name):
        raise ConversionError(
            f"{brief(name)} can't name a MATLAB variable or field. "
            "Use a str of up to 63 ASCII letters, digits and underscores that starts with a letter"
        )


def check_compression(compression: Compression) -> None:
    if not compression.compress.startswith(("gzip", "none")):
        raise ConversionError(f'MATLAB has no {compression.compress} codec. Use compress="gzip" or "none"')


def _integer(number: int, dtype: str) -> Elements:
    return Elements(number_type(np.dtype(dtype)), (), np.array(number, dtype))


def field_list(names: list[str]) -> Elements:
    runs = Ragged.of([name.encode("utf-8", "surrogateescape") for name in names])
    return Elements(types.VARIABLE_CHARS, runs.shape, runs)


def _marks(name: str, form: Form | None = None) -> dict[str, Elements]:
    attributes = {marks.CLASS: fixed_text(name)}
    if name in ("logical", "char"):
        attributes[marks.INT_DECODE] = _integer(_LOGICAL if name == "logical" else _UTF16, "<i4")
    return attributes | ({marks.FORM: fixed_text(str(form))} if form else {})


def _size(shape: Shape) -> Shape:
    """MATLAB has at least two axes. A vector is a row."""
    if len(shape) > MOST_AXES:
        raise ConversionError(f"HDF5 has at most {MOST_AXES} axes, and this has {len(shape)}. Reshape it")
    return (1, 1, *shape)[-max(2, len(shape)) :]


def number_elements(numbers: Array) -> Elements:
    if numbers.dtype.kind == "c":
        parts = [number_elements(numbers.real), number_elements(numbers.imag)]
        return Elements(types.packed([("real", parts[0].type), ("imag", parts[1].type)]), numbers.shape, parts)
    stored = np.dtype(np.uint8) if numbers.dtype.kind == "b" else numbers.dtype
    return Elements(number_type(stored), numbers.shape, numbers.astype(stored, copy=False), numbers.dtype.kind != "f")


def empty_plan(size: Shape, name: str, form: Form | None = None) -> DataPlan:
    attributes = _marks(name, form) | {marks.EMPTY: _integer(1, "u1")}
    return DataPlan(number_elements(np.array(size, np.uint64)), _PLAIN, NO_HINT, attributes)


def _array(array: Array, name: str, context: Context, form: Form | None) -> DataPlan:
    size = _size(array.shape)
    if not array.size:
        return empty_plan(size, name, form)
    stored = array.reshape(size).T
    elements = Elements(types.ReferenceType(8), stored.shape, stored) if name == "cell" else number_elements(stored)
    compression = context.compression if array.nbytes > _LARGEST_PLAIN or context.compression.checksum else _PLAIN
    return DataPlan(elements, compression, NO_HINT, _marks(name, form))


def _stored_dtype(dtype: DType, scope: Scope) -> DType:
    choice = choose(scope, dtype)
    chosen = dtype if choice.type is None else number_dtype(choice.type)
    if chosen is None or choice.word not in ("auto", "keep", "type"):
        raise ConversionError(f"MATLAB has no type {choice.name}. Leave as_ out, or name one of its number types")
    stored = np.dtype(np.float32) if chosen.type is np.float16 else chosen.newbyteorder("=")
    if np.empty(0, stored).real.dtype not in _CLASSES:
        raise ConversionError(f"MATLAB has no {chosen.name}. Convert to float64 or complex128")
    return stored


def _numbers(array: Array, holder: str, scope: Scope, context: Context) -> DataPlan:
    stored = _stored_dtype(array.dtype, scope)
    is_told = holder == "ndarray" and array.ndim > 1 and stored == array.dtype and (array.size or stored.kind != "c")
    form = None if is_told else Form(holder, array.ndim, array.dtype)
    return _array(cast(array, stored, rounds=True), _CLASSES[np.empty(0, stored).real.dtype], context, form)


def _text(text: str, context: Context) -> DataPlan:
    data = text.encode("utf-16-le", "surrogatepass")
    if data.decode("utf-16-le", "surrogatepass") != text:
        raise ConversionError(f"{brief(text)} holds two surrogates, which UTF-16 would join. Join them first")
    form = Form("scalar", 0, np.asarray(text).dtype) if isinstance(text, np.str_) else None
    if not data:
        return empty_plan((0, 0), "char", form)
    return _array(np.frombuffer(data, "<u2"), "char", context, form)


def _sparse(matrix: Any, context: Context) -> GroupPlan:
    if matrix.ndim != 2:
        raise ConversionError(f"MATLAB's sparse matrices have two axes, and this has {matrix.ndim}. Reshape it")
    columns, kind = matrix.tocsc(copy=True), matrix.dtype.kind
    columns.sum_duplicates()  # which also sorts, as MATLAB requires
    columns.eliminate_zeros()
    data = cast(columns.data, np.dtype({"b": np.bool_, "c": np.complex128}.get(kind, np.float64)))
    parts = {"data": data, "ir": columns.indices.astype(np.uint64)} if len(data) else {}
    members: dict[str, Plan] = {
        name: DataPlan(number_elements(part), context.compression, NO_HINT, {})
        for name, part in (parts | {"jc": columns.indptr.astype(np.uint64)}).items()
    }
    attributes = _marks("logical" if kind == "b" else "double", Form(type(matrix).__name__, 2, matrix.dtype))
    return GroupPlan(members, NO_HINT, attributes | {marks.SPARSE: _integer(matrix.shape[0], "<u8")})


def _inside(container: Any, name: str, context: Context) -> Context:
    if id(container) in context.ancestors:
        raise ConversionError(f"this {type(container).__name__} contains itself, so it has no end. Remove the loop")
    if len(context.path) >= marks.DEEPEST:
        raise ConversionError(f"cells and structs can be nested {marks.DEEPEST} deep at most. Flatten the value")
    return context._replace(path=(*context.path, name), ancestors=context.ancestors | {id(container)})


def _cell(container: Any, items: Array, form: Form | None, scope: Scope, context: Context) -> DataPlan:
    plans = []
    for number, item in enumerate(items.reshape(-1).tolist()):
        inner = _inside(container, f"{{{number}}}", context)
        with About(join_path(inner.path)):
            plans.append(plan_variable(item, scope.member(), inner) or empty_plan((0, 0), "double"))
    return _array(object_array(plans, items.shape), "cell", context, form)


def struct_plan(members: dict[str, Plan]) -> GroupPlan:
    return GroupPlan(
        members, NO_HINT, _marks("struct") | ({marks.FIELDS: field_list(list(members))} if members else {})
    )


def _struct(mapping: Mapping[Any, Any], scope: Scope, context: Context) -> GroupPlan:
    members: dict[str, Plan] = {}
    for name, value in mapping.items():
        check_name(name)
        inner = _inside(mapping, name, context)
        with About(join_path(inner.path)):
            if plan := plan_variable(value, scope.member(name), inner):
                members[name] = plan
    return struct_plan(members)


def _ndarray(array: Array, scope: Scope, context: Context) -> DataPlan:
    if np.ma.isMaskedArray(array):
        raise ConversionError(f"MATLAB has no masked arrays. Use .filled(np.nan), {_AS_HDF5}")
    if array.dtype.kind in "biufc":
        return _numbers(np.asarray(array), "matrix" if isinstance(array, np.matrix) else "ndarray", scope, context)
    if array.dtype.kind not in "OUT" or hasattr(array.dtype, "na_object"):
        raise ConversionError(
            f"an array of {array.dtype} can't be written for MATLAB. Convert it to numbers, text or a dict, {_AS_HDF5}"
        )
    return _cell(array, np.asarray(array), Form("ndarray", array.ndim, array.dtype), scope, context)


def _scalar(value: Any, scope: Scope, context: Context) -> DataPlan:
    kind = type(value)
    if value is None:
        return empty_plan((0, 0), "double", Form("None", 0))
    if kind in (str, np.str_):
        return _text(value, context)
    if kind in (bytes, bytearray):
        return _array(np.frombuffer(value, np.uint8), "uint8", context, Form(kind.__name__, 1))
    if kind is int and not -(1 << 63) <= value < 1 << 64:
        raise ConversionError(f"{brief(value)} needs more than MATLAB's 64 bits. Convert it to a float or to text")
    if kind in (bool, int, float, complex):
        return _numbers(np.array(value), "number", scope, context)
    if isinstance(value, np.generic) and value.dtype.kind in "biufc":
        return _numbers(np.array(value), "scalar", scope, context)
    raise ConversionError(
        f"a {class_name(kind)} can't be written for MATLAB. "
        f"Convert it to numbers, text, dicts and lists (a frame to a dict of its columns' arrays), {_AS_HDF5}"
    )


def plan_variable(value: Any, scope: Scope, context: Context) -> DataPlan | GroupPlan | None:
    """None if `as_` skips it."""
    kind = type(value)
    if scope.overall.word == "skip":
        return None
    if kind.__module__.startswith("scipy.sparse"):
        return _sparse(value, context)
    if context.adapter and kind is not np.ndarray and context.adapter.takes(value):
        value = context.adapter.in_memory(value)
    if isinstance(value, np.ndarray):
        return _ndarray(value, scope, context)
    if isinstance(value, Mapping):
        return _struct(value, scope, context)
    if type(value) in (list, tuple):
        return _cell(value, object_array(value), Form("tuple", 1) if type(value) is tuple else None, scope, context)
    return _scalar(value, scope, context)
