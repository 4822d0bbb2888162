"""The DATATYPE and DATASPACE productions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from h5lite._display.ddl.context import Context
from h5lite._display.ddl.printer import Printer
from h5lite._display.ddl.spelling import quoted
from h5lite._format import datatypes as types
from h5lite._format.cursor import from_text
from h5lite._format.dataspace import Dataspace
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import number_dtype
from h5lite._objects.nodes.source import Source

_PADDINGS = {0: "H5T_STR_NULLTERM", 1: "H5T_STR_NULLPAD", 2: "H5T_STR_SPACEPAD"}
_REFERENCES = {types.OBJECT_REFERENCE: "H5T_STD_REF_OBJECT", types.REGION_REFERENCE: "H5T_STD_REF_DSETREG"}
_VAX_LAYOUTS = {4: types.FloatLayout(32, 31, 23, 8, 0, 23, 129), 8: types.FloatLayout(64, 63, 52, 11, 0, 52, 1025)}


class Line(NamedTuple):
    text: str
    depth: int = 0
    is_label: bool = False


def _integer_name(stored: types.IntegerType) -> str:
    if stored.role == "time":
        return "H5T_TIME: not yet implemented"
    is_standard = stored.size in (1, 2, 4, 8) and stored.precision == 8 * stored.size and not stored.padding
    suffix = "BE" if stored.big_endian else "LE"
    if stored.role == "bitfield":
        return f"H5T_STD_B{stored.precision}{suffix}" if is_standard else "undefined bitfield"
    if is_standard:
        letter = "I" if stored.signed else "U"
        return f"H5T_STD_{letter}{stored.precision}{suffix}"
    kind = "integer" if stored.signed else "unsigned integer"
    return _unusual_name(stored.size, "big" if stored.big_endian else "little", kind, stored.precision)


def _float_name(stored: types.FloatType) -> str:
    bits, suffix = 8 * stored.size, {"little": "LE", "big": "BE"}.get(stored.order)
    if suffix and not stored.padding and stored.layout == types.IEEE_LAYOUTS.get(stored.size):
        return f"H5T_IEEE_F{bits}{suffix}"
    if suffix and (stored.size, stored.layout) == (2, types.BFLOAT16.layout):
        return f"H5T_FLOAT_BFLOAT16{suffix}"
    if not suffix and stored.layout == _VAX_LAYOUTS.get(stored.size):
        return f"H5T_VAX_F{bits}"
    return _unusual_name(stored.size, stored.order if suffix else "mixed", "floating-point", stored.layout.precision)


def _unusual_name(size: int, order: str, kind: str, precision: int) -> str:
    width = "8-bit" if size == 1 else f"{8 * size}-bit {order}-endian"
    return f"{width} {kind} {precision}-bit precision"


def _complex_name(stored: types.ComplexType) -> str:
    part = _one_line_name(stored.base)
    if part.startswith("H5T_IEEE"):
        return part.replace("H5T", "H5T_COMPLEX")
    if number_dtype(stored.base) == np.dtype(np.longdouble):
        return "H5T_NATIVE_LDOUBLE_COMPLEX"
    return f"H5T_COMPLEX {{ {part} }}"


def _between(before: str, lines: list[Line], after: str) -> list[Line]:
    lines[0] = lines[0]._replace(text=before + lines[0].text)
    lines[-1] = lines[-1]._replace(text=lines[-1].text + after)
    return lines


def _block(head: str, lines: Iterable[Line]) -> list[Line]:
    return [Line(head + " {"), *(line._replace(depth=line.depth + 1) for line in lines), Line("}")]


def _enum_lines(stored: types.EnumType) -> list[Line]:
    labels = [
        Line(f"{quoted(label)}{' ' * (16 - len(from_text(label)))} {code};", is_label=True)
        for label, code in zip(stored.labels, stored.codes)
    ]
    return _block("H5T_ENUM", _between("", type_lines(stored.base), ";") + (labels or [Line("<empty>")]))


def _string_lines(stored: types.StringType) -> list[Line]:
    fields = (
        f"STRSIZE {'H5T_VARIABLE' if stored.variable else stored.size};",
        f"STRPAD {_PADDINGS.get(stored.padding, 'H5T_STR_UNKNOWN')};",
        f"CSET H5T_CSET_{'UTF8' if stored.utf8 else 'ASCII'};",
        "CTYPE H5T_C_S1;",
    )
    return _block("H5T_STRING", map(Line, fields))


def _one_line_name(stored: StoredType) -> str:
    match stored:
        case types.IntegerType():
            return _integer_name(stored)
        case types.FloatType():
            return _float_name(stored)
        case types.ComplexType():
            return _complex_name(stored)
        case types.ReferenceType():
            return f"H5T_REFERENCE {{ {_REFERENCES.get(stored.kind, 'H5T_STD_REF')} }}"
    raise TypeError(stored)


def type_lines(stored: StoredType) -> list[Line]:
    match stored:
        case types.StringType():
            return _string_lines(stored)
        case types.OpaqueType():
            return _block("H5T_OPAQUE", [Line(f"OPAQUE_TAG {quoted(stored.tag)};")])
        case types.CompoundType():
            members = [_between("", type_lines(member.type), f" {quoted(member.name)};") for member in stored.members]
            return _block("H5T_COMPOUND", [line for lines in members for line in lines])
        case types.EnumType():
            return _enum_lines(stored)
        case types.ArrayType():
            sizes = "".join(f"[{size}]" for size in stored.shape)
            return _between(f"H5T_ARRAY {{ {sizes} ", type_lines(stored.base), " }")
        case types.SequenceType():
            return _between("H5T_VLEN { ", type_lines(stored.base), " }")
    return [Line(_one_line_name(stored))]


def _print_lines(out: Printer, lines: list[Line]) -> None:
    for text, depth, is_label in lines:
        if is_label:
            with out.indented(depth):
                out.roomy_line(text)
        else:
            out.line(text, depth)


def print_definition(out: Printer, stored: StoredType) -> None:
    """The rest of a committed datatype's line, and the lines after it."""
    first, *rest = _between("", type_lines(stored), "" if isinstance(stored, types.CompoundType) else ";")
    out.add(first.text)
    _print_lines(out, rest)


def listed(sizes: Iterable[int | None], separator: str = ", ") -> str:
    return separator.join(["H5S_UNLIMITED" if size is None else str(size) for size in sizes])


def _space_text(space: Dataspace) -> str:
    if not space.shape:
        return "NULL" if space.shape is None else "SCALAR"
    return f"SIMPLE {{ ( {listed(space.shape)} ) / ( {listed(space.limits)} ) }}"


def print_type_and_space(context: Context, source: Source, shift: int = 0) -> None:
    """`shift` indents all but the last line of the type, as h5dump does behind a reference."""
    path = source.committed and context.catalog(source.volume).type_path(source.committed)
    *lines, last = _between("DATATYPE  ", [Line(quoted(path))] if path else type_lines(source.type), "")
    with context.out.indented(shift):
        _print_lines(context.out, lines)
    context.out.line(last.text)
    context.out.line("DATASPACE  " + _space_text(source.space))
