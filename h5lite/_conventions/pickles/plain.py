"""Python's own values, from the calls that a pickle spells them as."""

from __future__ import annotations

from collections import OrderedDict
from decimal import Decimal
from typing import Any

from h5lite._conventions.pickles.stand_ins import Builder, Call, as_bytes, checked

_SET_ENTRY = 100  # bytes


def _dict(call: Call) -> dict[Any, Any]:
    pairs = checked(call.arguments[0], list, tuple) if call.arguments else ()  # Python 2's OrderedDict
    call.spend(_SET_ENTRY * len(pairs))
    kind = OrderedDict if call.name == "collections.OrderedDict" else dict
    return kind([*pairs, *zip(call.items[::2], call.items[1::2], strict=True)])


def _set(call: Call) -> set[Any] | frozenset[Any]:
    items = checked(call.arguments[0], list, tuple) if call.arguments else ()
    call.spend(_SET_ENTRY * len(items))
    return (set if call.name == "builtins.set" else frozenset)([*items, *call.items])


def _bytes(call: Call) -> bytes | bytearray:
    """Before protocol 3, bytes are text and the codec that encodes it."""
    match call.arguments:
        case [str(text), "latin1" | "latin-1"]:
            data = text.encode("latin-1")
        case arguments:
            (data,) = map(as_bytes, arguments or [b""])
    call.spend(len(data))
    return bytearray(data) if call.name == "builtins.bytearray" else bytes(data)


def _decimal(call: Call) -> Decimal:
    call.spend(len(checked(call.arguments[0], str)))
    return Decimal(call.arguments[0])


BUILDERS: dict[str, Builder] = {
    "builtins.dict": _dict,
    "collections.OrderedDict": _dict,
    "builtins.set": _set,
    "builtins.frozenset": _set,
    "builtins.bytes": _bytes,
    "builtins.bytearray": _bytes,
    "_codecs.encode": _bytes,
    "builtins.complex": lambda call: complex(*(checked(part, float, int) for part in call.arguments)),
    "decimal.Decimal": _decimal,
}
