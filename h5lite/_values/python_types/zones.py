"""Time zones as JSON. Only zones that come back the same are accepted."""

from __future__ import annotations

import datetime as dt
from typing import Any

from h5lite._errors import ConversionError
from h5lite._values.cells import brief

_MICROSECOND = dt.timedelta(microseconds=1)


def zone_to_json(zone: dt.tzinfo) -> Any:
    """An IANA name, or a list: the library, and then a name or an offset in microseconds."""
    library, offset = type(zone).__module__.partition(".")[0], zone.utcoffset(None)
    if type(zone) is dt.timezone and offset is not None:
        name = zone.tzname(None)
        return ["offset", offset // _MICROSECOND, *([name] if repr(zone) != repr(dt.timezone(offset)) else [])]
    if library == "zoneinfo" and (key := getattr(zone, "key", None)):
        return key
    if library == "pytz":
        return ["pytz", getattr(zone, "zone", None) or (offset or dt.timedelta()) // _MICROSECOND]
    if library == "dateutil" and type(zone).__name__ in ("tzutc", "tzoffset") and offset is not None:
        return ["dateutil", offset // _MICROSECOND, *([zone.tzname(None)] if type(zone).__name__ == "tzoffset" else [])]
    if library == "dateutil" and "zoneinfo/" in (path := getattr(zone, "_filename", "")):
        return ["dateutil", path.rpartition("zoneinfo/")[2]]
    raise ConversionError(f"the time zone {brief(zone)} has no name to store. Convert to a zoneinfo.ZoneInfo zone")


def zone_from_json(stored: Any) -> dt.tzinfo:
    from importlib.util import find_spec
    from zoneinfo import ZoneInfo

    library, value, *name = ["zoneinfo", stored] if isinstance(stored, str) else stored
    try:  # ZoneInfo refuses a name that is a path to anywhere else
        plain = ZoneInfo(value) if isinstance(value, str) else dt.timezone(value * _MICROSECOND, *filter(None, name))
    except OSError as error:
        raise ValueError(value) from error
    if library == "pytz" and find_spec("pytz"):
        import pytz

        plain = pytz.timezone(value) if isinstance(value, str) else pytz.FixedOffset(value // 60_000_000)
    elif library == "dateutil":
        from dateutil import tz

        if isinstance(value, str):
            plain = tz.gettz(value) or plain
        else:
            plain = tz.tzoffset(name[0], value / 1e6) if name else tz.tzutc()
    return plain
