"""A caller's own dataclasses, named tuples and enums. They are stored plain, and built again only on request."""

from __future__ import annotations

import dataclasses
import enum
import typing
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from types import UnionType
from typing import Any

from h5lite._errors import ConversionError
from h5lite._values.cells import class_name


@lru_cache(512)
def is_own_class(kind: type) -> bool:
    is_named_tuple = issubclass(kind, tuple) and hasattr(kind, "_fields")
    return is_named_tuple or issubclass(kind, enum.Enum) or dataclasses.is_dataclass(kind)


def plain_form(value: Any) -> Any:
    """The dict, tuple or value that it stands for. Any other value is returned as it is."""
    kind: type = type(value)
    if not is_own_class(kind):
        return value
    if isinstance(value, enum.Enum):
        return plain_form(value.value)
    if not isinstance(value, tuple):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    extra = getattr(value, "_extra_fields", ())  # scipy's results hold more than they unpack to
    return {name: getattr(value, name) for name in (*kind._fields, *extra)} if extra else tuple(value)  # type: ignore[attr-defined]


def is_buildable(annotation: Any) -> bool:
    """Whether it is such a class, or a container of one such as `list[Stage]`."""
    if typing.get_origin(annotation) is not None:
        return any(map(is_buildable, typing.get_args(annotation)))
    return isinstance(annotation, type) and is_own_class(annotation)


def build_as(annotation: Any, value: Any) -> Any:
    """The value as the caller's class. Its fields follow their own annotations."""
    if value is None or not is_buildable(annotation):
        return value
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


def _build_container(origin: Any, arguments: tuple[Any, ...], value: Any) -> Any:
    if origin in (typing.Union, UnionType):
        return _build_first(arguments, value)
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
    fields = (
        dict(zip(kind._fields, value, strict=True)) if isinstance(value, tuple) and issubclass(kind, tuple) else value
    )
    if not isinstance(fields, Mapping):
        raise TypeError(f"it is a {class_name(type(value))}")
    annotations = _annotations_of(kind)
    built = {name: build_as(annotations.get(name), item) for name, item in fields.items()}
    derived = (
        [field.name for field in dataclasses.fields(kind) if not field.init] if dataclasses.is_dataclass(kind) else []
    )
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
