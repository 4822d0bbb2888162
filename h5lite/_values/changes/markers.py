"""The object that stands for a gap among Python objects: None, NaN, NA or NaT. A stored column has one for all."""

from __future__ import annotations

from h5lite._hints.specs import BOXING_HOLDERS, Spec
from h5lite._values.cells import Cells
from h5lite._values.changes.mixed_cells import as_objects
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


def given_markers(given: Cells, conformed: Cells) -> set[str]:
    """The names of what was given, as `pd.concat` shows it, where the conformed cells have gaps."""
    missing = conformed.data.missing
    if missing is None:
        return set()
    if has_marker(given.spec) and given.data.missing is not None and (given.data.missing == missing).all():
        return {marker_name(given.spec)}
    return {_NAMES.get(kind.__name__, _NAN) for kind in set(map(type, as_objects(given)[missing]))}
