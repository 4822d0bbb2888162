"""Making a pickle safe for the standard library's unpickler, which trusts the sizes in it and hashes its keys.

A stated size is held against the bytes that are there. Dicts and sets become calls of stand-ins, since hashing a
tuple that is nested deep enough overflows the C stack. The opcodes are those of the `pickletools` module.
"""

from __future__ import annotations

import pickle
import re
from collections.abc import Callable

_RUN = 4096  # opcodes that one match passes over
_BYTES_PER_OPCODE = 100  # that the unpickler may allocate


def _counted_strings() -> bytes:
    return b"|".join(re.escape(bytes([size])) + b".{%d}" % size for size in range(256))


# Opcodes that need no second look. Text in an object column is nearly all of the first two kinds.
_HARMLESS = re.compile(
    rb"(?:[\x94(0N\x88\x89)t\x85\x86\x87\]lae12Rb\x81\x93osu\x90\x98]|[\x8cCU\x8a](?:%b)|[hqK\x80].|M..|[jJ]....|G.{8}"
    rb"|[ILFSVg][^\n]*\n|[ci][^\n]*\n[^\n]*\n){0,%d}" % (_counted_strings(), _RUN),
    re.DOTALL,
)
_LENGTH_BYTES = {
    **dict.fromkeys((pickle.BINUNICODE, pickle.BINBYTES, pickle.BINSTRING, pickle.LONG4), 4),
    **dict.fromkeys((pickle.BINUNICODE8, pickle.BINBYTES8, pickle.BYTEARRAY8), 8),
}


def _gathering(name: bytes) -> bytes:
    """Opcodes that hand `persistent_load` the items since the last mark, and this name."""
    return pickle.TUPLE + pickle.UNICODE + name + b"\n" + pickle.TUPLE2 + pickle.BINPERSID


_REPLACEMENTS = {
    pickle.DICT: _gathering(b"dict"),
    pickle.EMPTY_DICT: pickle.MARK + _gathering(b"dict"),
    pickle.EMPTY_SET: pickle.MARK + _gathering(b"set"),
    pickle.FROZENSET: _gathering(b"frozenset"),
}


def _step(data: bytes, at: int) -> tuple[int, bytes | None]:
    """Where the opcode at `at` ends, and what replaces it, if anything does."""
    opcode = data[at : at + 1]
    if opcode in _LENGTH_BYTES:
        start = at + 1 + _LENGTH_BYTES[opcode]
        return start + int.from_bytes(data[at + 1 : start], "little"), None
    if opcode in _REPLACEMENTS:
        return at + 1, _REPLACEMENTS[opcode]
    if opcode == pickle.FRAME:  # only advice on buffering, and the replacements would make it wrong
        return at + 9, b""
    if opcode == pickle.PUT:
        end = data.index(b"\n", at) + 1
        slot = int(data[at + 1 : end])
    elif opcode == pickle.LONG_BINPUT:
        end = at + 5
        slot = int.from_bytes(data[at + 1 : end], "little")
    else:
        raise pickle.UnpicklingError(f"it has the opcode {opcode!r}" if opcode else "it ends too soon")
    if slot > len(data):  # the memo is an array
        raise pickle.UnpicklingError("it numbers more objects than it holds")
    return end, None


def defused(data: bytes, spend: Callable[[int], None]) -> bytes:
    """`spend` hears how many bytes unpickling may take."""
    view, pieces, copied, at, opcodes = memoryview(data), list[bytes | memoryview](), 0, 0, 0
    while True:
        run = _HARMLESS.match(data, at)
        if run and run.end() > at:
            opcodes += min(_RUN, run.end() - at)
            at = run.end()
        elif at == len(data) - 1 and data.endswith(pickle.STOP):
            break
        else:
            end, replacement = _step(data, at)
            if end > len(data):
                raise pickle.UnpicklingError("it ends too soon")
            if replacement is not None:
                pieces += view[copied:at], replacement
                copied = end
            at, opcodes = end, opcodes + 1
    spend(2 * len(data) + _BYTES_PER_OPCODE * opcodes)
    return b"".join([*pieces, view[copied:]])
