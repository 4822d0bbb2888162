"""The views of datetime and duration, which MATLAB holds as milliseconds in doubles."""

from __future__ import annotations

import datetime as dt
import re
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from h5lite._conventions.errors import unsupported
from h5lite._conventions.matlab.arrays import Axes, MatlabView, take
from h5lite._conventions.matlab.marks import LIBRARY
from h5lite._conventions.matlab.subsystem import Fields
from h5lite._format.dtypes import Array, DType
from h5lite._objects.nodes.source import Source

_TICKS_IN_MILLISECOND = {"ns": 1_000_000, "us": 1000, "ms": 1}
_MOST_TICKS = 9.2e18  # a little under 2**63
_OFFSET = re.compile(r"([+-])([01]\d|2[0-3]):?([0-5]\d)?")


def as_times(milliseconds: Array, kind: str) -> Array:
    """datetime64 ("M") or timedelta64 ("m"), in the finest unit that reaches them all. NaN is NaT.

    An imaginary part is what the real part has no digits for. If any is infinite, the result holds objects.
    """
    is_finite = np.isfinite(milliseconds)
    known = np.where(is_finite, milliseconds, 0).astype(np.complex128)
    reach = np.abs(known.real).max(initial=0) + np.abs(known.imag).max(initial=0)
    units = [unit for unit, ticks in _TICKS_IN_MILLISECOND.items() if reach < _MOST_TICKS / ticks]
    if not units:
        raise unsupported(LIBRARY, "a time beyond the range of numpy's")
    per_millisecond, whole = _TICKS_IN_MILLISECOND[units[0]], np.trunc(known.real)
    rest = np.rint((known.real - whole + known.imag) * per_millisecond)
    times = np.array(whole.astype(np.int64) * per_millisecond + rest.astype(np.int64)).view(f"{kind}8[{units[0]}]")
    times[~is_finite] = "NaT"
    is_endless = np.isinf(milliseconds.real)
    if not is_endless.any():
        return times
    objects = np.fromiter(times.flat, object, times.size).reshape(times.shape)
    objects[is_endless] = milliseconds.real[is_endless].tolist()
    return objects


def _zone(name: str) -> dt.tzinfo:
    if offset := _OFFSET.fullmatch(name):
        span = dt.timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return dt.timezone(-span if offset[1] == "-" else span)
    try:  # ZoneInfo refuses a name that is a path to anywhere else
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise unsupported(LIBRARY, f"times in the zone {name!r}") from None


class Times(MatlabView):
    """Read whole, so that every part has one unit. With a time zone, the milliseconds count from 1970 in UTC."""

    def __init__(self, source: Source, fields: Fields, kind: str) -> None:
        name = "data" if kind == "M" else "millis"
        self._numbers = fields.numbers(name, "fc") if name in fields else None
        self.source, self.kind = self._numbers.source if self._numbers else source, kind
        self.shape = self.size = self._numbers.size if self._numbers else (0, 0)
        zone = "".join(fields.texts("tz")) if kind == "M" else ""
        self.zone = _zone(zone) if zone else None

    def milliseconds(self) -> Array:
        return self._numbers.whole() if self._numbers else np.empty(self.size)

    @cached_property
    def _times(self) -> Array:
        return as_times(self.milliseconds(), self.kind)

    @property
    def value_dtype(self) -> DType:
        return np.dtype(object) if self.zone else self._times.dtype

    def block(self, axes: Axes) -> Array:
        return take(self._times, axes).copy()

    def present(self, elements: Array) -> Any:
        """numpy has no time zones, so times that have one are pandas' Timestamps."""
        if self.zone is None:
            return elements[()]
        return np.asarray(self.as_column(elements.reshape(-1)), object).reshape(elements.shape)[()]

    def as_column(self, elements: Array) -> Any:
        import pandas as pd

        if self.zone is None:
            return elements
        if elements.dtype != object:
            return pd.DatetimeIndex(elements, tz="UTC").tz_convert(self.zone).array
        is_time = np.array([not isinstance(item, float) for item in elements], bool)
        zoned = elements.copy()
        zoned[is_time] = [pd.Timestamp(item, tz="UTC").tz_convert(self.zone) for item in elements[is_time]]
        return zoned
