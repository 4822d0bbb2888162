"""Times as counts of a unit, which is how a column holds them. Elsewhere, instants are ISO 8601 text."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import Spec
from h5lite._values.cells import Cells, Numbers, Text, is_pandas, mask_of
from h5lite._values.python_types import registry
from h5lite._values.python_types.iso8601 import from_iso, to_iso
from h5lite._values.python_types.times import in_zone, pack_durations, time_dtype
from h5lite._values.stored_types.missing import zeroed

_WORDS = {
    "D": "days",
    "h": "hours",
    "m": "minutes",
    "s": "seconds",
    "ms": "milliseconds",
    "us": "microseconds",
    "ns": "nanoseconds",
}
_NANOSECONDS = {"D": 86_400 * 10**9, "h": 3600 * 10**9, "m": 60 * 10**9, "s": 10**9, "ms": 10**6, "us": 1000, "ns": 1}
_SINCE_EPOCH = re.compile(r"([a-z]+?)s? since 1970-0?1-0?1(?:[ T]0?0:0?0(?::0?0(?:\.0+)?)?)? ?(Z|UTC|\+00:?00)?")


def is_counted(spec: Spec) -> bool:
    """Unless `as_` chose a type, which for instants is one of text."""
    return spec.type == "datetime" and spec.unit in _WORDS and not spec.fixed


def is_finer(stored_unit: str, spec: Spec) -> bool:
    return _NANOSECONDS[stored_unit] < _NANOSECONDS[spec.unit or ""]


def ticks_in(stored_unit: str, spec: Spec) -> int:
    """How many of the spec's units make one that is stored."""
    return _NANOSECONDS[stored_unit] // _NANOSECONDS[spec.unit or ""]


def are_multiples(data: Numbers, step: int) -> bool:
    values = zeroed(data)
    return all(np.array_equal(some // step * step, some) for some in (values[:100], values))


def coarsest_unit(spec: Spec, data: Numbers) -> str:
    """The one in which all these instants are whole."""
    return next(unit for unit in _WORDS if are_multiples(data, ticks_in(unit, spec)))


def divided(data: Numbers, step: int) -> Numbers:
    return data if step == 1 else Numbers(data.values // step, data.missing)


def multiplied(data: Numbers, step: int) -> Numbers:
    values = zeroed(data)
    if max(-int(values.min(initial=0)), int(values.max(initial=0))) * step >> 63:
        raise StaleHintError
    return Numbers(np.multiply(values, step, dtype=np.int64, casting="unsafe"), data.missing)


def units_of(spec: Spec, stored_unit: str | None) -> str | None:
    """The attribute `units`, as the CF conventions write it."""
    if is_counted(spec):
        return (
            f"{_WORDS[stored_unit or spec.unit or '']} since 1970-01-01 00:00:00{'' if spec.zone is None else ' UTC'}"
        )
    return _WORDS.get(spec.unit or "") if spec.type == "timedelta" else None


def spec_from_units(units: str) -> Spec | None:
    match = _SINCE_EPOCH.fullmatch(units)
    unit = match and next((unit for unit, word in _WORDS.items() if word == f"{match[1]}s"), None)
    return Spec("datetime", unit=unit) if unit else None


def _counts(instants: Any) -> Numbers:
    return Numbers(instants.view(np.int64), mask_of(np.isnat(instants)))


def counted(cells: Cells) -> Cells:
    spec, data = cells
    if not (is_counted(spec) and isinstance(data, Text)):
        return cells
    return Cells(spec._replace(digits=None), _counts(from_iso(data, time_dtype(spec))))


def spelled(cells: Cells) -> Cells:
    spec, data = cells
    if not (is_counted(spec) and isinstance(data, Numbers)):
        return cells
    texts, digits = to_iso(pack_durations(spec, data))
    return Cells(spec._replace(digits=digits), texts)


def unpack(array: Any) -> Cells:
    """As `counted(registry.unpack(array))`, but an array of instants is never spelled."""
    if type(array) is np.ndarray and array.dtype.kind == "M" and array.dtype.isnative:
        instants = array
    elif is_pandas(getattr(array, "dtype", None), "DatetimeTZDtype"):
        instants = array.tz_convert(None).to_numpy()
    else:
        return counted(registry.unpack(array))
    spec = registry.unpack(array[:0]).spec._replace(digits=None)
    return Cells(spec, _counts(instants)) if is_counted(spec) else registry.unpack(array)


def pack(cells: Cells) -> Any:
    """The reverse of `unpack`. It may keep the cells' memory."""
    spec, data = cells
    if not (is_counted(spec) and isinstance(data, Numbers) and spec.holder is None):
        return registry.pack(*spelled(cells))
    is_ready = data.missing is None and data.values.dtype == np.int64
    instants = data.values.view(time_dtype(spec)) if is_ready else pack_durations(spec, data)
    return instants if spec.zone is None else in_zone(instants, spec.zone)
