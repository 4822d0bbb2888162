"""The stored type of text, of whatever is spelled as text, and of numpy's bytes, after a change."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format import datatypes as types
from h5lite._format.datatypes import StringType
from h5lite._format.dtypes import Array
from h5lite._format.ragged import byte_table
from h5lite._hints.specs import Spec
from h5lite._objects.nodes.plain_values import unpadded
from h5lite._objects.nodes.plan import Elements
from h5lite._values.cells import Cells, Text
from h5lite._values.changes.wider_types.column import Fitted, OldColumn, rewritten, stored_as
from h5lite._values.stored_types import text


def fit_text(old: OldColumn, spec: Spec, data: Text) -> Fitted:
    cells, longest = Cells(spec, data), int(text.lengths_of(data).max(initial=0))
    if (spec.unit, spec.digits, spec.of) != (old.spec.unit, old.spec.digits, old.spec.of):
        return _respelled(old, cells)
    if old.spec.na == text.EMPTY and spec.na != text.EMPTY:
        return rewritten(old, cells, old.type)
    if _has_room(old, longest):
        try:
            return Fitted(stored_as(cells, old.type))
        except ConversionError as misfit:
            old.check_may_widen(misfit)
    if types.is_variable(old.type):  # only the character set was too narrow
        return Fitted(stored_as(cells, replace(types.VARIABLE_TEXT, size=old.type.size)))
    return _longer(old, cells, text.roomy_type(max(old.type.size, longest), data.missing is not None))


def fit_bytes(old: OldColumn, cells: Cells) -> Fitted:
    longest = int(np.char.str_len(np.asarray(cells.data.values)).max(initial=0))
    if _has_room(old, longest):
        try:
            return Fitted(stored_as(cells, old.type))
        except ConversionError as misfit:
            old.check_may_widen(misfit)
            if types.is_variable(old.type) or longest <= old.type.size:
                raise
    assert isinstance(old.type, StringType)
    size = max(longest, cells.spec.width or 0) + _keeps_a_terminator(old)
    stored = replace(old.type, size=size)
    return Fitted(stored_as(cells, stored), lambda raw: _padded(old, raw, stored))


def _keeps_a_terminator(old: OldColumn) -> bool:
    """Whether we chose the width, so that the last byte stays free. h5py and R overwrite it."""
    stored = old.type
    if not isinstance(stored, StringType) or stored.variable or old.spec.fixed or old.dataset.volume.access.swmr:
        return False
    if old.spec.type == "bytes":
        return old.spec.width is not None and old.spec.width < stored.size
    return stored.utf8 and stored.padding == types.NULL_TERMINATED


def _has_room(old: OldColumn, longest: int) -> bool:
    return longest < old.type.size or not _keeps_a_terminator(old)


def _respelled(old: OldColumn, cells: Cells) -> Fitted:
    """Times gain digits, or the like. Every old text is read under the new spec, and spelled again."""
    assert isinstance(cells.data, Text)
    if old.spec.fixed or types.is_variable(old.type):
        try:
            return rewritten(old, cells, old.type)
        except ConversionError as misfit:
            old.check_may_widen(misfit)
            raise
    longest = int(text.lengths_of(cells.data).max(initial=0))
    for raw in old.raw_blocks():
        data = old.conformed(raw, cells.spec).data
        assert isinstance(data, Text)
        longest = max(longest, int(text.lengths_of(data).max(initial=0)))
    return rewritten(old, cells, text.roomy_type(longest, cells.data.missing is not None))


def _longer(old: OldColumn, cells: Cells, stored: StringType) -> Fitted:
    """Bytes after a NUL, which PyTables and C programs keep, have a place only in fixed-length text."""
    assert isinstance(old.type, StringType) and isinstance(cells.data, Text)
    if stored.variable and not any(map(_has_bytes_after_a_nul, old.raw_blocks())):
        return Fitted(
            stored_as(cells, stored), lambda raw: stored_as(Cells(cells.spec, old.fetch(raw)), stored).elements
        )
    if cells.data.missing is not None:
        raise ConversionError(
            "a missing text needs a variable length, which would lose the stored bytes after a NUL", "Use '' for it"
        )
    size = max(old.type.size, int(text.lengths_of(cells.data).max())) + 1 if stored.variable else stored.size
    padding = types.NULL_PADDED if old.type.padding == types.NULL_PADDED else types.NULL_TERMINATED
    fixed = StringType(size, old.type.utf8 or bool(cells.data.runs.data.max(initial=0) > 127), padding)
    return Fitted(stored_as(cells, fixed), lambda raw: _padded(old, raw, fixed))


def _has_bytes_after_a_nul(raw: Array) -> bool:
    is_nul = byte_table(raw) == 0
    return bool((is_nul[:, :-1] > is_nul[:, 1:]).any())


def _padded(old: OldColumn, raw: Array, stored: StringType) -> Elements:
    """The same bytes in a longer fixed type."""
    assert isinstance(old.type, StringType)
    if old.type.padding == types.SPACE_PADDED:
        return stored_as(Cells(old.spec, Text(unpadded(raw, old.type))), stored).elements
    return Elements(stored, raw.shape, raw)
