"""Text that is assigned to times. It is parsed, as numpy and pandas do."""

from __future__ import annotations

import re

from h5lite._errors import ConversionError
from h5lite._hints.specs import Spec
from h5lite._values.cells import Cells, Text, brief
from h5lite._values.python_types import registry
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
        times = [pd.Timestamp(text) for text in texts]
        zoned = [time.tz_localize(zone) if time.tz is None else time.tz_convert(zone) for time in times]
    except Exception as error:  # pandas 2 raises pytz's own classes for a time that a zone skips or repeats
        raise ConversionError(
            f"this is not one time in {zone}: {error}", "Give it in ISO 8601, with an offset"
        ) from None
    return registry.unpack(pd.DatetimeIndex(zoned, tz=zone).array)
