"""New times, which are stored as text: parsing a user's text, and giving a column one unit and one spelling."""

from __future__ import annotations

import re
from contextlib import suppress

import numpy as np

from h5lite._errors import ConversionError
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import Spec
from h5lite._values.cells import Cells, Text, brief
from h5lite._values.python_types import registry, times
from h5lite._values.python_types.iso8601 import DIGITS, from_iso, to_iso
from h5lite._values.python_types.zones import build_zone

_OFFSET = re.compile(r"[T ].*[-+](?!00:?(00)? *$)")


def parsed_times(ours: Spec, data: Text) -> Cells:
    """Without an offset, a text is in the column's zone."""
    texts = data.to_list()
    if ours.zone is None:
        for text in filter(_OFFSET.search, texts):
            raise ConversionError(f"{brief(text)} has an offset, and these times have no zone", "Leave it out")
        return Cells(Spec("datetime"), data)
    import pandas as pd

    zone = build_zone(ours.zone)
    try:
        parsed = [pd.Timestamp(text) for text in texts]
        zoned = [time.tz_localize(zone) if time.tz is None else time.tz_convert(zone) for time in parsed]
    except Exception as error:  # pandas 2 raises pytz's own classes for a time that a zone skips or repeats
        raise ConversionError(
            f"this is not one time in {zone}: {error}", "Give it in ISO 8601, with an offset"
        ) from None
    return registry.unpack(pd.DatetimeIndex(zoned, tz=zone).array)


def spelled_values(ours: Spec, theirs: Spec, data: Text, may_widen: bool) -> Cells:
    """Times, intervals and the like, under the first spec that reads their text back exactly."""
    if ours == theirs:
        return Cells(ours, data)
    if ((ours.of or ours).zone is None) != ((theirs.of or theirs).zone is None):
        raise ConversionError("times with a zone and times without one can't share a column", "Use tz_localize first")
    for spec in (ours, _finer(ours, theirs)) if may_widen else (ours,):
        with suppress(StaleHintError, ConversionError):
            registry.pack(spec, data)
            return _with_one_spelling(spec, theirs, data)
    if may_widen:
        raise ConversionError(f"no {ours.type} type holds both the new rows and the stored ones", "Convert them first")
    unit = f"[{ours.unit}]" if ours.unit else ""
    raise ConversionError(f"a value does not fit {ours.type}{unit}", "Round or convert it first")


def _with_one_spelling(ours: Spec, theirs: Spec, data: Text) -> Cells:
    """All of a column's times have one number of fraction digits. It grows in threes, to grow seldom."""
    if ours.type == "datetime" and (ours.unit, ours.digits) != (theirs.unit, theirs.digits):
        values = from_iso(data, times.time_dtype(ours))
        data, digits = to_iso(values, ours.digits or 0)
        theirs = theirs._replace(digits=digits)
    if ours.digits is None or theirs.digits in (None, ours.digits):
        return Cells(ours, data)
    if theirs.digits > ours.digits:
        ours = ours._replace(digits=next(digits for digits in (3, 6, 9) if digits >= theirs.digits))
    return Cells(ours, times.respell(ours, data))


def _finer(ours: Spec, theirs: Spec) -> Spec:
    if ours.type == "datetime":
        unit = times.unit_of(np.promote_types(times.time_dtype(ours), times.time_dtype(theirs)))
        gains_fractions = DIGITS.get(unit) and not DIGITS.get(ours.unit or "")
        return ours._replace(unit=unit, digits=0 if gains_fractions else ours.digits)
    if ours.type == "interval" and theirs.inner.type == "float64" and ours.inner.type.startswith("int"):
        return ours._replace(of=theirs.inner)
    return ours
