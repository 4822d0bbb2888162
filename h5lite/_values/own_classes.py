"""Dataclasses, named tuples, enums and scipy's test results. They are stored plain, and built only on request."""

from __future__ import annotations

import dataclasses
import enum
import typing
from collections.abc import Collection, Hashable, Mapping
from contextlib import suppress
from functools import lru_cache
from types import UnionType
from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.ragged import object_array
from h5lite._values.cells import brief, class_name, is_pandas, values_of


@lru_cache(512)
def is_own_class(kind: type) -> bool:
    is_named_tuple = issubclass(kind, tuple) and hasattr(kind, "_fields")
    is_result = kind.__module__.startswith("scipy.stats.") and kind.__name__.endswith("Result")
    return is_named_tuple or is_result or issubclass(kind, enum.Enum) or dataclasses.is_dataclass(kind)


def plain_form(value: Any) -> Any:
    """The dict, tuple or value that it stands for. Any other value is returned as it is."""
    kind: type = type(value)
    if not is_own_class(kind):
        return value
    if isinstance(value, enum.Enum):
        return plain_form(value.value)
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if not isinstance(value, tuple):
        return {name: item for name, item in vars(value).items() if not (name.startswith("_") or callable(item))}
    extra = getattr(value, "_extra_fields", ())  # scipy's results hold more than they unpack to
    return {name: getattr(value, name) for name in (*kind._fields, *extra)} if extra else tuple(value)  # type: ignore[attr-defined]


def plain_key(key: Any) -> Any:
    """The plain form of a key, a label or a set's member. A dict can't be one, so a dataclass is a tuple here."""
    plain = plain_form(key)
    if isinstance(plain, dict) and plain is not key:
        plain = tuple(plain.values())
    if type(plain) is not tuple:
        return plain
    parts = tuple(map(plain_key, plain))
    is_own = type(key) is not tuple
    if is_own and not all(isinstance(part, Hashable) for part in parts):
        raise ConversionError(f"the fields of {brief(key)} can't be a key or a label", "Use its name or a number")
    return parts


def _may_hold_own(keys: Collection[Any]) -> bool:
    return any(kind is tuple or is_own_class(kind) for kind in set(map(type, keys)))


def plain_keys(keys: Collection[Any]) -> Collection[Any]:
    """Of keys that are distinct, and must stay so."""
    if not _may_hold_own(keys):
        return keys
    originals: dict[Any, Any] = {}
    for key in keys:
        if (first := originals.setdefault(plain_key(key), key)) is not key:
            cause = f"{brief(first)} and {brief(key)} have the same plain value, so they would come back as one"
            raise ConversionError(cause, "Use their names")
    return originals.keys()


def label_values(index: Any) -> Any:
    """The array inside an Index of one level, with labels of the caller's own classes made plain."""
    values = values_of(index)
    return object_array(list(map(plain_key, values))) if values.dtype == object and _may_hold_own(values) else values


def is_buildable(annotation: Any) -> bool:
    """Whether it is such a class, or a container of one such as `list[Stage]`."""
    if typing.get_origin(annotation) is not None:
        return any(map(is_buildable, typing.get_args(annotation)))
    return isinstance(annotation, type) and is_own_class(annotation)


def build_as(annotation: Any, value: Any) -> Any:
    """The value as the caller's class. Its fields follow their own annotations."""
    if value is None or not is_buildable(annotation):
        return value
    if typing.get_origin(annotation) in (typing.Union, UnionType):
        return _build_first(typing.get_args(annotation), value)
    if is_pandas(value, "Series") or (isinstance(value, np.ndarray) and value.dtype.names is None):
        return _build_cells(annotation, value)
    if typing.get_origin(annotation) is not None:
        return _build_container(typing.get_origin(annotation), typing.get_args(annotation), value)
    try:
        return _build_instance(annotation, value)
    except ConversionError:
        raise
    except (TypeError, ValueError) as error:
        raise ConversionError(
            f"this is no {annotation.__name__}: {error}", "Leave as_ out to see what it is"
        ) from error


def _build_cells(annotation: Any, cells: Any) -> Any:
    if isinstance(cells, np.ndarray):
        return object_array([build_as(annotation, item) for item in cells.ravel().tolist()], cells.shape)
    built = [item if is_gap else build_as(annotation, item) for item, is_gap in zip(cells, cells.isna())]
    series = type(cells)(object_array(built), cells.index, object, cells.name)
    series.attrs = cells.attrs
    return series


def _build_container(origin: Any, arguments: tuple[Any, ...], value: Any) -> Any:
    if origin is typing.Annotated:
        return build_as(arguments[0], value)
    if isinstance(value, dict) and len(arguments) == 2:
        return {build_as(arguments[0], key): build_as(arguments[1], item) for key, item in value.items()}
    if origin is tuple and ... not in arguments:
        return tuple(map(build_as, arguments, value)) if len(arguments) == len(value) else value
    if isinstance(value, list | tuple | set | frozenset):
        return type(value)(build_as(arguments[0], item) for item in value)
    return value


def _build_first(choices: tuple[Any, ...], value: Any) -> Any:
    for choice in filter(is_buildable, choices):
        with suppress(ConversionError):
            return build_as(choice, value)
    return value


def _build_instance(kind: Any, value: Any) -> Any:
    if isinstance(value, list) and not issubclass(kind, enum.Enum):
        return [build_as(kind, item) for item in value]
    if issubclass(kind, enum.Enum):
        is_many = isinstance(value, list) and not any(isinstance(member.value, list) for member in kind)
        return [build_as(kind, item) for item in value] if is_many else kind(value)
    declared = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    names = getattr(kind, "_fields", [field.name for field in declared])
    fields = dict(zip(names, value, strict=True)) if isinstance(value, tuple) else value
    if not isinstance(fields, Mapping):
        raise TypeError(f"it is a {class_name(type(value))}")
    annotations = _annotations_of(kind)
    built = {name: build_as(annotations.get(name), item) for name, item in fields.items()}
    derived = [field.name for field in declared if not field.init]
    instance = kind(**{name: item for name, item in built.items() if name not in derived})
    for name in built.keys() & derived:
        object.__setattr__(instance, name, built[name])  # it may be frozen
    return instance


def _annotations_of(kind: type) -> dict[str, Any]:
    try:
        return typing.get_type_hints(kind)
    except NameError as error:
        cause = f"an annotation of {kind.__name__} can't be resolved ({error})"
        raise ConversionError(cause, "Define the classes that it names at the top of a module") from None
