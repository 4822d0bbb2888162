"""The object that stands for a gap among Python objects: None, NaN, NA or NaT. A stored column has one for all."""

from __future__ import annotations

from math import prod

from h5lite._errors import ConversionError
from h5lite._hints.specs import BOXING_HOLDERS, Spec
from h5lite._values.cells import Cells
from h5lite._values.changes.gaps import is_all_missing
from h5lite._values.changes.mixed_cells import as_objects, mixed
from h5lite._values.changes.stored_kind import Kind
from h5lite._values.columns.natural import COLUMN
from h5lite._values.python_types.objects import marker_named

_NONE, _NAN = "None", "nan"
_NAMES = {"NoneType": _NONE, "NAType": "NA", "NaTType": "NaT"}  # by the class


def has_marker(spec: Spec) -> bool:
    """Mixed cells need none, since each says its own class."""
    return spec.holder in BOXING_HOLDERS and spec.type != "mixed"


def marker_name(spec: Spec) -> str:
    return spec.na if spec.na in (_NAN, "NA", "NaT") else _NONE


def marker_of(spec: Spec) -> object:
    return marker_named(marker_name(spec)) if has_marker(spec) else None


def with_marker(cells: Cells, name: str) -> Cells:
    if marker_name(cells.spec) == name:
        return cells
    return cells._replace(spec=cells.spec._replace(na=None if name == _NONE else name))


def with_gaps_kept(old: Kind, given: Cells, conformed: Cells, is_assigned: bool) -> Cells:
    """The conformed cells under the column's next marker, or as mixed cells if one marker won't do."""
    if not (has_marker(old.spec) and has_marker(conformed.spec)):
        return conformed
    ours, theirs = marker_name(old.spec), _given_markers(given, conformed)
    are_objects = given.spec.holder in BOXING_HOLDERS
    if theirs <= {ours} or old.spec.fixed or not (are_objects or old.place == COLUMN):
        return with_marker(conformed, ours)
    if len(theirs) == 1 and not old.has_gaps():
        return with_marker(conformed, theirs.pop())
    # An array of text stays text for other programs.
    may_mix = old.may_mix or old.spec.type != "text"
    is_lone = is_assigned and old.place == COLUMN and prod(given.data.values.shape) == 1
    if not are_objects or is_lone or (not may_mix and is_all_missing(conformed.data)):
        return with_marker(conformed, ours)
    if may_mix:
        return mixed(given)
    raise ConversionError(f"the gaps would be both {' and '.join(sorted({ours} | theirs))}", f"Use {ours} for all")


def _given_markers(given: Cells, conformed: Cells) -> set[str]:
    """The names of what was given, as `pd.concat` shows it, where the conformed cells have gaps."""
    missing = conformed.data.missing
    if missing is None:
        return set()
    if has_marker(given.spec) and given.data.missing is not None and (given.data.missing == missing).all():
        return {marker_name(given.spec)}
    return {_NAMES.get(kind.__name__, _NAN) for kind in set(map(type, as_objects(given)[missing]))}
