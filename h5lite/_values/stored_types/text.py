"""Text in a file: fixed or variable length, and UTF-8 from Python strings with no loop per element."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NoReturn

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format import datatypes as types
from h5lite._format.cursor import from_text, to_text
from h5lite._format.datatypes import StringType
from h5lite._format.dtypes import Array
from h5lite._format.ragged import Ragged, byte_table
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import Spec
from h5lite._objects.nodes.plain_values import read_text, unpadded
from h5lite._objects.nodes.plan import Elements
from h5lite._structures.global_heap import read_runs
from h5lite._values.cells import Column, Mask, Raw, Text, brief
from h5lite._values.choices import Choice

EMPTY = "empty"  # a spec's `na`: a null pointer is the empty text, as in what was never written, and nothing is missing
_LONGEST_FIXED = 4095
_LONGEST_GROWING = 128  # a column that is appended to pays for its widest text in every row


def refuse_nul(text: str) -> NoReturn:
    raise ConversionError(f"{brief(text)} holds a NUL character, which ends text in HDF5. Store it as bytes")


def _with_escaped_bytes(text: str) -> bytes:
    """Text that was read from bytes that aren't UTF-8, such as Latin-1, is those bytes again."""
    with suppress(UnicodeEncodeError):
        if to_text(data := from_text(text)) == text:
            return data
    raise ConversionError(f"{brief(text)} holds a lone surrogate, which UTF-8 can't encode", "Store it as bytes")


def from_strings(strings: Sequence[str], missing: Mask = None) -> Text:
    """`strings` are the ones that aren't missing."""
    try:
        joined = "\0".join(strings).encode()
    except UnicodeEncodeError:
        joined = b"\0".join(map(_with_escaped_bytes, strings))
    data = np.frombuffer(joined.replace(b"\0", b""), np.uint8)
    if len(joined) - len(data) != max(0, len(strings) - 1):
        refuse_nul(next(text for text in strings if "\0" in text))
    if len(strings) == 1:
        return Text(Ragged(data, np.array([len(data)])).spread(missing), missing)
    ends = np.flatnonzero(np.frombuffer(joined, np.uint8) == 0)
    lengths = (np.diff(ends, prepend=-1, append=len(joined)) - 1)[: len(strings)]
    return Text(Ragged(data, lengths).spread(missing), missing)


def lengths_of(data: Text) -> Array:
    return data.values.lengths if isinstance(data.values, Ragged) else np.asarray(np.char.str_len(data.values))


def roomy_type(longest: int, has_missing: bool) -> StringType:
    if has_missing or longest > _LONGEST_GROWING:
        return types.VARIABLE_TEXT
    return StringType(max(16, 1 << (longest * 3 // 2).bit_length()))


def _first(data: Text, is_bad: Array) -> str:
    return brief(to_text(data.runs.take(np.array([np.argmax(is_bad)])).data.tobytes()))


def _inferred_type(data: Text, lengths: Array, choice: Choice) -> StringType:
    longest = int(lengths.max(initial=0))
    if choice.has_variable_text or data.missing is not None:
        return types.VARIABLE_TEXT
    if choice.word == "grow":
        return roomy_type(longest, False)
    variable_bytes = int(lengths.sum()) + types.POINTER_SIZE * lengths.size
    if not 0 < longest <= _LONGEST_FIXED or longest * lengths.size >= 4 * variable_bytes:
        return types.VARIABLE_TEXT
    return StringType(longest + 1)  # libhdf5 overwrites the last byte with the terminator when it converts


def store(spec: Spec, data: Text, choice: Choice) -> Column:
    lengths, stored = lengths_of(data), choice.type
    if stored is None:
        stored = _inferred_type(data, lengths, choice)
    else:
        stored = replace(stored, size=int(lengths.max(initial=1))) if stored.size == 0 else stored
        stored = _checked_type(data, lengths, stored)
    if types.is_variable(stored):
        return Column(spec, Elements(stored, lengths.shape, data.runs, True))
    fixed = data.fixed()
    if isinstance(stored, StringType) and stored.padding == types.SPACE_PADDED:
        table = byte_table(fixed.astype(f"S{stored.size}"))
        fixed = np.where(table == 0, np.uint8(ord(" ")), table).view(f"S{stored.size}").reshape(lengths.shape)
    return Column(spec, Elements(stored, lengths.shape, fixed, True))


def _checked_type(data: Text, lengths: Array, stored: types.StoredType) -> types.StoredType:
    name, character = types.type_name(stored), stored.base if isinstance(stored, types.SequenceType) else stored
    if not isinstance(character, StringType) or (character is not stored and character.size != 1):
        raise ConversionError(f"text can't be stored as {name}. Choose a text type")
    if not character.utf8 and (runs := data.runs).data.max(initial=0) > 127:
        is_bad = runs.offsets[1:] > np.argmax(runs.data > 127)
        raise ConversionError(f"{_first(data, is_bad)} is not ASCII", "Choose utf8")
    if not types.is_variable(stored):
        if data.missing is not None:
            at = int(np.argmax(data.missing))
            raise ConversionError(
                f"{name} can't hold the missing value at position {at}", "Choose a variable length, 'utf8'"
            )
        if lengths.max(initial=0) > stored.size:
            raise ConversionError(
                f"{_first(data, lengths > stored.size)} is too long for {name}", "Choose a longer type"
            )
        if character.padding == types.SPACE_PADDED and (is_bad := np.char.endswith(data.fixed(), b" ")).any():
            raise ConversionError(
                f"{_first(data, is_bad)} ends in a space, which this type takes for padding", "Choose utf8"
            )
    return stored


def is_text(stored: types.StoredType) -> bool:
    """Sequences of one-byte strings count."""
    character = stored.base if isinstance(stored, types.SequenceType) and stored.base.size == 1 else stored
    return isinstance(character, StringType)


def fetch(stored: Raw) -> Text:
    if not is_text(stored.type):
        raise StaleHintError
    if isinstance(stored.type, StringType) and not stored.type.variable:
        return Text(unpadded(stored.raw, stored.type))
    if isinstance(stored.type, StringType):
        runs = read_text(stored.volume, stored.raw, stored.type)
    else:
        runs = read_runs(stored.volume, stored.raw, 1)
    return Text(runs, runs.missing)
