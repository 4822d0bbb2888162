"""Instants and periods, which are ISO 8601 text, and durations, which are counts of their unit."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.dtypes import Array, DType
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import Spec, Zone
from h5lite._values.cells import Cells, Numbers, Text, mask_of
from h5lite._values.python_types.iso8601 import DIGITS, from_iso, to_iso
from h5lite._values.python_types.zones import build_zone, describe_zone
from h5lite._values.stored_types.casts import cast
from h5lite._values.stored_types.missing import zeroed


def unit_of(dtype: DType) -> str:
    unit, count = np.datetime_data(dtype)
    if unit == "generic":
        return ""
    return unit if count == 1 else f"{count}{unit}"


def time_dtype(spec: Spec) -> DType:
    letter = "m" if spec.type == "timedelta" else "M"
    return np.dtype(f"{letter}8[{spec.unit}]" if spec.unit else f"{letter}8")


def unpack_numpy(values: Array) -> Cells:
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    if values.dtype.kind == "M":
        texts, digits = to_iso(values)
        return Cells(Spec("datetime", unit=unit_of(values.dtype), digits=digits), texts)
    return Cells(
        Spec("timedelta", unit=unit_of(values.dtype)), Numbers(values.view(np.int64), mask_of(np.isnat(values)))
    )


def unpack_zoned(array: Any) -> Cells:
    spec, data = unpack_numpy(array.tz_convert(None).to_numpy())
    return Cells(spec._replace(zone=describe_zone(array.tz)), data)


def pack_instants(spec: Spec, data: Text) -> Any:
    """With a zone, a pandas array, unless the elements are about to be boxed."""
    values = from_iso(data, time_dtype(spec))
    if spec.zone is None or spec.holder in ("object", "arrow"):
        return values
    return in_zone(values.reshape(-1), spec.zone)


def in_zone(instants: Array, zone: Zone) -> Any:
    """A pandas array over the same memory."""
    import pandas as pd

    if unit_of(instants.dtype) not in DIGITS:
        raise StaleHintError
    return pd.array(instants, copy=False).view(pd.DatetimeTZDtype(unit_of(instants.dtype), build_zone(zone)))


def pack_durations(spec: Spec, data: Numbers) -> Array:
    values = np.array(cast(zeroed(data), np.dtype(np.int64))).view(time_dtype(spec))
    if data.missing is not None:
        values[data.missing] = "NaT"
    return values


def _period_unit(dtype: Any) -> str:
    """The unit in which a period's start is a whole number."""
    name: str = dtype.freq.rule_code
    if name in ("h", "min"):
        return "s"
    return name if name in DIGITS else "D"


def respell(spec: Spec, data: Text) -> Text:
    """Instants or periods that fit the spec, with its number of fraction digits, or more if they need them."""
    if spec.digits is None:
        return data
    dtype = np.dtype("M8[ns]") if spec.freq == "ns" else time_dtype(spec._replace(unit=spec.unit or "us"))
    return to_iso(from_iso(data, dtype), spec.digits)[0]


def unpack_periods(array: Any) -> Cells:
    unit = _period_unit(array.dtype)
    data, digits = to_iso(array.asfreq(unit, "start").asi8.view(f"M8[{unit}]"))
    spec = Spec("period", freq=array.freqstr, digits=digits)
    if not np.array_equal(pack_periods(spec, data).asi8, array.asi8):
        raise ConversionError("a period lies too far out to be written as a date. Store its ordinal instead")
    return Cells(spec, data)


def pack_periods(spec: Spec, data: Text) -> Any:
    import pandas as pd

    try:
        dtype = pd.PeriodDtype(spec.freq)
    except (TypeError, ValueError) as error:  # pandas knows no such period
        raise StaleHintError from error
    unit = _period_unit(dtype)
    starts = from_iso(data, np.dtype(f"M8[{unit}]")).reshape(-1).view(np.int64)
    periods = pd.arrays.PeriodArray(starts, dtype=pd.PeriodDtype(unit)).asfreq(dtype.freq, "start")
    if not np.array_equal(periods.asfreq(unit, "start").asi8, starts):
        raise ConversionError("a time is not the start of a period, so it can't be read as one")
    return periods
