"""What kind of array a column is once it has taken some new cells. No stored type is looked at here."""

from __future__ import annotations

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.cursor import to_text
from h5lite._format.ragged import object_array
from h5lite._hints.specs import BOXING_HOLDERS, Spec
from h5lite._values.cells import Cells, Codes, Numbers, Runs, Text, Whole, mask_of
from h5lite._values.changes.category_lists import coded_against
from h5lite._values.changes.gaps import able_to_miss, flags_of, gaps, is_all_missing
from h5lite._values.changes.markers import has_marker, with_gaps_kept
from h5lite._values.changes.mixed_cells import as_objects, checked_by_arrow, mixed, mixed_like, unmixed
from h5lite._values.changes.promotion import as_durations, as_numbers, joined, promoted, with_ints_kept, working_dtype
from h5lite._values.changes.stored_kind import Kind
from h5lite._values.changes.time_texts import parsed_times, spelled_values
from h5lite._values.columns.natural import COLUMN
from h5lite._values.columns.writer import labels_as_text
from h5lite._values.python_types import registry
from h5lite._values.python_types.registry import family_of, is_number
from h5lite._values.stored_types.missing import zeroed
from h5lite._values.stored_types.text import EMPTY, from_strings

_FLOAT_OBJECTS = Spec("float64", "object")
_TO_MIX = "Convert them first, or write the column with dtype object, which takes any class"


class _ClassError(ConversionError):
    """The new values are of another class than the column's."""


def conform(old: Kind, cells: Cells, *, may_change: bool) -> Cells:
    """The cells under the spec that the whole column has afterwards.

    An append may change what is read, as `pd.concat` does. An assignment may not, but rounds floats as numpy does.
    """
    is_untyped = old.spec == _FLOAT_OBJECTS and not _are_floats_or_gaps(cells) and old.has_only_nans()
    if is_untyped and family_of(cells.spec) not in ("int", "uint"):  # so the NaNs were gaps
        old = old._replace(spec=Spec("none", "object", na="nan"), has_gaps=lambda: True)
        conformed = _first_values(old, cells, may_change=False)
    elif is_untyped and may_change:  # no stored float could be taken for one of these ints
        conformed = _in_one_kind(old._replace(spec=old.spec._replace(has_ints=True)), cells, may_change)
    else:
        conformed = _in_one_kind(old, cells, may_change)
    return with_gaps_kept(old, cells, conformed, is_assigned=not may_change)


def restated(new: Kind, stored: Cells) -> Cells:
    """Stored cells under the spec that `conform` has given their column."""
    return _in_one_kind(new, stored, False)


def _are_floats_or_gaps(cells: Cells) -> bool:
    return is_all_missing(cells.data) or cells.spec.type.startswith(("float", "bfloat", "complex"))


def _in_one_kind(old: Kind, cells: Cells, may_change: bool) -> Cells:
    if old.spec.type == "mixed":
        return mixed_like(old.spec, cells)
    if _has_no_kind_yet(old, cells, may_change):
        return _first_values(old, cells, may_change)
    may_mix = may_change and old.may_mix and not old.spec.fixed
    if may_mix and cells.spec.type == "mixed" and old.spec.arrow is not None and old.spec.arrow == cells.spec.arrow:
        return cells  # Arrow's lists, of which one now has a gap inside
    takes_any_class = may_mix and (_is_of_objects(old) or (old.joins and old.place == COLUMN))
    if takes_any_class and old.place != COLUMN and cells.spec.type == "mixed":  # a list's ints stay ints
        return cells
    try:
        return _in_same_class(old, unmixed(cells), may_change)
    except _ClassError as misfit:
        if takes_any_class:
            return mixed(cells)
        if may_mix and not _is_date(old.spec):
            raise ConversionError(misfit._cause, _TO_MIX) from None
        raise


def _is_of_objects(old: Kind) -> bool:
    """A frame's dates count as typed. They are objects only because pandas has no dtype of its own for them."""
    return old.spec.holder in BOXING_HOLDERS and not (old.place == COLUMN and _is_date(old.spec))


def never_widened(misfit: ConversionError) -> ConversionError:
    return ConversionError(
        f"{misfit._cause}, and a type chosen with as_ or dtype is never widened", "Write the data anew"
    )


def _is_plain_time(spec: Spec) -> bool:
    return spec == Spec("datetime", unit=spec.unit, digits=spec.digits)


def _has_no_kind_yet(old: Kind, cells: Cells, may_change: bool) -> bool:
    """Whether only gaps are stored. For those, pandas guesses float64, or times without a zone."""
    ours, theirs = old.spec, cells.spec
    if ours.fixed or theirs.type == "none" or (theirs.type == "mixed" and not old.may_mix):
        return False
    if ours.type == "none":
        return True
    if not may_change or old.place != COLUMN:
        return False
    if ours == Spec("float64"):
        is_guess = not is_number(theirs) or family_of(theirs) == "bool"
    else:
        is_guess = _is_plain_time(ours) and not _is_plain_time(theirs)
    return is_guess and not is_all_missing(cells.data) and old.is_blank()


def _first_values(old: Kind, cells: Cells, may_change: bool) -> Cells:
    """A column that has only been missing takes the kind of its first values. A list's stay Python objects."""
    spec, data = cells
    if (old.place != COLUMN or not may_change) and spec.holder not in BOXING_HOLDERS:
        if is_number(spec) or spec.type == "text":
            spec = Spec(spec.type, "object", has_ints=spec.has_ints)
        elif not may_change:
            spec, data = registry.unpack(as_objects(cells))
    if old.has_rows or data.missing is not None:
        spec = able_to_miss(spec, old.place)
    return Cells(spec, data)


def _in_same_class(old: Kind, cells: Cells, may_change: bool) -> Cells:
    family = family_of(old.spec)
    if family == "category" and cells.spec.type == "category":
        return Cells(old.spec, coded_against(old.spec, old.categories, cells))
    cells = _in_old_form(old, cells, may_change)
    if family == "category":
        return Cells(old.spec, coded_against(old.spec, old.categories, cells))
    if not _is_same_class(old.spec, cells, may_change):
        raise _mismatch(old.spec, cells.spec, may_change)
    may_widen = may_change and not old.spec.fixed
    try:
        spec = joined(old.spec, cells.spec) if may_widen and old.joins else old.spec
        conformed = _with_gaps(old, _in_same_type(spec, cells, may_widen), may_widen)
        return conformed if cells.spec == old.spec else checked_by_arrow(conformed)
    except ConversionError as misfit:
        if old.spec.fixed:
            raise never_widened(misfit) from None
        raise


def _in_old_form(old: Kind, cells: Cells, may_change: bool) -> Cells:
    """The cells in the column's own form, where they have an exact one in it."""
    ours, (theirs, data) = old.spec, cells
    takes_nan = is_number(theirs) and _takes_nan_as_a_number(old, may_change)
    if is_all_missing(data) and not takes_nan and (theirs.type != ours.type or isinstance(data, Text | Runs)):
        return gaps(data.values.shape, ours, old.categories)
    if isinstance(data, Codes) and ours.type == "text" and data.labels.inferred_type in ("string", "empty"):
        return Cells(ours, labels_as_text(data))
    if isinstance(data, Codes) and ours.type != "category":
        import pandas as pd

        labels = pd.array(data.labels) if data.missing is not None else data.labels.array
        return registry.unpack(labels.take(data.values, allow_fill=True))
    if isinstance(data, Numbers) and ours.type == "integer" and family_of(theirs) in ("int", "uint"):
        digits = from_strings(data.values.reshape(-1).astype(str).tolist()).runs.reshape(data.values.shape)
        return Cells(ours, Text(digits.with_missing(data.missing), data.missing))
    if not may_change and theirs.type == "text" and ours.type == "datetime" and isinstance(data, Text):
        return parsed_times(ours, data)
    return _from_bytes(ours, cells, may_change)


def _takes_nan_as_a_number(old: Kind, may_change: bool) -> bool:
    """Among Python's ints or complex numbers it is a gap, except when it is appended to a list or an array."""
    if has_marker(old.spec) and old.spec.type.startswith(("int", "uint", "complex")):
        return may_change and old.place != COLUMN
    return is_number(old.spec) and family_of(old.spec) != "bool"


def _from_bytes(ours: Spec, cells: Cells, may_change: bool) -> Cells:
    """h5py gives text as bytes. An append takes only numpy's for text, since Python's would change their class."""
    is_pythons = cells.spec.cell == "bytes"
    if ours.type == "text" and (cells.spec.type == "bytes" or (is_pythons and not may_change)):
        texts = [to_text(item) if isinstance(item, bytes) else None for item in as_objects(cells).flat]
        return registry.unpack(object_array(texts, cells.data.values.shape))
    if not (is_pythons and ours.type == "bytes"):
        return cells
    objects = as_objects(cells)
    if cells.data.missing is not None or any(item.endswith(b"\0") for item in objects.flat):
        raise ConversionError("these bytes can neither be missing nor end in a NUL", "Convert them first")
    return registry.unpack(objects.astype("S"))


def _is_date(spec: Spec) -> bool:
    return spec.type == "datetime" and spec.unit == "D"


def _is_same_class(ours: Spec, cells: Cells, may_change: bool) -> bool:
    theirs = cells.spec
    if is_number(ours) and is_number(theirs):
        return not may_change or (family_of(ours) == "bool") == (family_of(theirs) == "bool")
    if ours.type == "foreign":  # another program's type, which only storing can judge
        return isinstance(cells.data, Whole | Runs)
    if (ours.type, ours.freq, ours.closed) != (theirs.type, theirs.freq, theirs.closed):
        return False
    if not may_change:
        return True
    if isinstance(cells.data, Runs):
        items = Cells(theirs.inner, Numbers(cells.data.items))
        return ours.cell == theirs.cell and (not cells.data.items.size or _is_same_class(ours.inner, items, True))
    has_python_date = any(_is_date(spec) and spec.holder in ("object", "arrow") for spec in (ours, theirs))
    return not has_python_date or _is_date(ours) == _is_date(theirs)


def _class_name(spec: Spec) -> str:
    if _is_date(spec):
        return "date"
    if spec.cell == "bytes":
        return "bytes"
    if spec.type == "sequence":
        return f"{spec.cell} of {spec.inner.type}"
    return "over-64-bit integer" if spec.type == "integer" else " ".join(filter(None, (spec.type, spec.freq)))


def _mismatch(ours: Spec, theirs: Spec, may_change: bool) -> ConversionError:
    verb = "appended" if may_change else "assigned"
    return _ClassError(
        f"{_class_name(theirs)} values can't be {verb} to these {_class_name(ours)} values", "Convert them first"
    )


def _in_same_type(ours: Spec, cells: Cells, may_widen: bool) -> Cells:
    data = cells.data
    if isinstance(data, Text) and ours.type != "text":
        return spelled_values(ours, cells.spec, data, may_widen)
    if isinstance(data, Runs) and ours.type == "sequence":
        return _sequences(ours, cells.spec, data, may_widen)
    if ours.type == "timedelta":
        return as_durations(ours, cells, may_widen)
    if isinstance(data, Numbers) and is_number(ours):
        return _numbers(ours, cells.spec, data, may_widen)
    if ours.type == "bytes" and ours.width is not None and may_widen:
        return Cells(ours._replace(width=max(ours.width, cells.spec.width or 0)), data)
    return Cells(ours, data)


def _sequences(ours: Spec, theirs: Spec, data: Runs, may_widen: bool) -> Cells:
    inner = promoted(ours.inner, data.items) if may_widen else ours.inner
    if may_widen and ours.cell in ("list", "tuple"):
        inner = with_ints_kept(ours.inner, inner, theirs.inner, data.items)
    return Cells(ours._replace(of=inner), data._replace(items=as_numbers(inner, data.items, not may_widen)))


def _numbers(spec: Spec, given: Spec, data: Numbers, may_widen: bool) -> Cells:
    if spec.type == "object" and not may_widen:  # another program's integers past 64 bits
        return Cells(spec, data)
    is_nullable = working_dtype(spec).kind in "iub" and spec.holder in ("nullable", "arrow")
    if is_nullable and data.values.dtype.kind == "f":
        data = Numbers(data.values, mask_of(np.isnan(data.values) | flags_of(data)))
    present = zeroed(data)
    if may_widen:
        wider = promoted(spec, present)
        spec = with_ints_kept(spec, wider, given, present[~flags_of(data)]) if spec.holder == "object" else wider
    if may_widen and spec.type == "bfloat16" and data.missing is not None:
        spec = spec._replace(type="float32")
    return Cells(spec, Numbers(as_numbers(spec, present, rounds=not may_widen), data.missing))


def _with_gaps(old: Kind, cells: Cells, may_widen: bool) -> Cells:
    spec, data = cells
    if data.missing is not None and spec.na == EMPTY:  # a null pointer is needed for the gap from now on
        spec = spec._replace(na=None)
    wider = spec if data.missing is None else able_to_miss(spec, old.place)
    if wider == spec:
        return Cells(spec, data)
    if not may_widen:
        raise ConversionError(f"these {spec.type} values have no place for a missing one", "Fill the gaps first")
    if isinstance(data, Numbers):
        data = Numbers(as_numbers(wider, data.values, rounds=False), data.missing)
    return Cells(wider, data)
