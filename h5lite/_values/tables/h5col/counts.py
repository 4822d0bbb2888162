"""Times as counts of their unit, which is how a column holds them. Elsewhere, instants are ISO 8601 text."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from h5lite._hints.specs import Spec
from h5lite._values.cells import Cells, Numbers, Text, is_pandas, mask_of
from h5lite._values.python_types import registry
from h5lite._values.python_types.iso8601 import from_iso, to_iso
from h5lite._values.python_types.times import pack_durations, time_dtype
from h5lite._values.python_types.zones import build_zone

_WORDS = {
    "D": "days",
    "h": "hours",
    "m": "minutes",
    "s": "seconds",
    "ms": "milliseconds",
    "us": "microseconds",
    "ns": "nanoseconds",
}
_SINCE_EPOCH = re.compile(r"([a-z]+?)s? since 1970-0?1-0?1(?:[ T]0?0:0?0(?::0?0(?:\.0+)?)?)? ?(Z|UTC|\+00:?00)?")


def is_counted(spec: Spec) -> bool:
    """Unless `as_` chose a type, which for instants is one of text."""
    return spec.type == "datetime" and spec.unit in _WORDS and not spec.fixed


def units_of(spec: Spec) -> str | None:
    """The attribute `units`, as the CF conventions write it."""
    if is_counted(spec):
        return f"{_WORDS[spec.unit or '']} since 1970-01-01 00:00:00{'' if spec.zone is None else ' UTC'}"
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
    """The reverse of `unpack`."""
    import pandas as pd

    spec, data = cells
    if not (is_counted(spec) and isinstance(data, Numbers) and spec.holder is None):
        return registry.pack(*spelled(cells))
    instants = pack_durations(spec, data)
    if spec.zone is None:
        return instants
    return pd.array(instants, copy=False).tz_localize("UTC").tz_convert(build_zone(spec.zone))
