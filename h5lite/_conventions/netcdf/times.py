"""Coordinates that count time, as in the CF conventions' section 4.4."""

from __future__ import annotations

import re

import numpy as np

from h5lite._conventions.netcdf.attributes import value_of
from h5lite._format.dtypes import Array
from h5lite._objects.nodes.node import Node

_UNITS = re.compile(r"(day|hour|minute|(?:milli|micro|nano)?second)s? since (.+)", re.IGNORECASE)
_GREGORIAN = ("standard", "gregorian", "proleptic_gregorian")


def _text(node: Node, name: str, default: str) -> str:
    attribute = node.attribute(name)
    return str(value_of(attribute)).strip() if attribute else default


def are_these_times(coordinate: Node, counts: Array, texts: Array) -> bool:
    """Whether a variable's numbers stand for these times in ISO 8601, to the microsecond."""
    import pandas as pd

    units = _UNITS.fullmatch(_text(coordinate, "units", ""))
    if units is None or _text(coordinate, "calendar", "standard").lower() not in _GREGORIAN:
        return False
    try:
        epoch, times = pd.to_datetime(units[2], utc=True), pd.to_datetime(texts.astype(str), utc=True, format="ISO8601")
        errors = epoch + pd.to_timedelta(counts, units[1].lower()) - times
    except (ValueError, OverflowError):
        return False
    return bool((abs(errors) < np.timedelta64(1, "us")).all())
