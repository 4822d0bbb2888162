"""Arrow's types as the hint has them: an alias, or a constructor and its arguments."""

from __future__ import annotations

from typing import Any

from h5lite._errors import ConversionError
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import ArrowType

_LISTS = ("list", "large_list", "list_view", "large_list_view")
_DECIMALS = ("decimal32", "decimal64", "decimal128", "decimal256")
_WITH_PLAIN_ARGUMENTS = ("binary", "timestamp", *_DECIMALS)
_WITH_TYPE_ARGUMENTS = ("map", "dictionary", "run_end_encoded", *_LISTS)


def describe_arrow_type(kind: Any) -> ArrowType:
    import pyarrow as pa

    checks = pa.types
    if checks.is_nested(kind) or checks.is_dictionary(kind) or checks.is_run_end_encoded(kind):
        return _describe_nested(kind)
    if checks.is_decimal(kind):
        return f"decimal{kind.bit_width}", kind.precision, kind.scale
    if checks.is_fixed_size_binary(kind):
        return "binary", kind.byte_width
    if checks.is_timestamp(kind):
        return "timestamp", kind.unit, kind.tz
    try:
        pa.type_for_alias(str(kind))
    except ValueError:
        raise _unsupported(kind) from None
    return str(kind)


def _unsupported(kind: Any) -> ConversionError:
    return ConversionError(f"the Arrow type {kind} can't be stored", "Cast the column to one of Arrow's plain types")


def _describe_nested(kind: Any) -> ArrowType:
    import pyarrow as pa

    checks, name = pa.types, str(kind).partition("<")[0]
    if checks.is_struct(kind):
        return "struct", *map(_describe_field, kind)
    if checks.is_map(kind):
        return "map", describe_arrow_type(kind.key_type), _describe_item(kind.item_field), kind.keys_sorted
    if checks.is_dictionary(kind):
        return "dictionary", describe_arrow_type(kind.index_type), describe_arrow_type(kind.value_type), kind.ordered
    if checks.is_run_end_encoded(kind):
        return "run_end_encoded", describe_arrow_type(kind.run_end_type), describe_arrow_type(kind.value_type)
    if checks.is_fixed_size_list(kind):
        return "list", _describe_item(kind.value_field), kind.list_size
    if name not in _LISTS:
        raise _unsupported(kind)
    return name, _describe_item(kind.value_field)


def _describe_field(field: Any) -> ArrowType:
    return "field", field.name, describe_arrow_type(field.type), field.nullable


def _describe_item(field: Any) -> ArrowType:
    return describe_arrow_type(field.type) if field.nullable else _describe_field(field)


def build_arrow_type(described: ArrowType) -> Any:
    """Raises Arrow's own errors for arguments that it refuses."""
    import pyarrow as pa

    if isinstance(described, str):
        return pa.type_for_alias(described)
    if not isinstance(described, tuple):
        return described
    name, *arguments = described
    if name == "field":
        label, kind, nullable = arguments
        return pa.field(label, build_arrow_type(kind), nullable)
    if name == "struct":
        return pa.struct(list(map(build_arrow_type, arguments)))
    if name in _WITH_TYPE_ARGUMENTS:
        arguments = list(map(build_arrow_type, arguments))
    elif name not in _WITH_PLAIN_ARGUMENTS:
        raise StaleHintError
    constructor = getattr(pa, f"{name}_" if name in ("list", "map") else str(name), None)
    if constructor is None:  # an older pyarrow
        raise StaleHintError
    return constructor(*arguments)
