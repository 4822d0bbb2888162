"""Time zones as the hint has them. Only zones that come back the same are accepted."""

from __future__ import annotations

import datetime as dt
from functools import lru_cache
from importlib.util import find_spec

from h5lite._errors import ConversionError
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import Zone
from h5lite._values.cells import brief

_MICROSECOND = dt.timedelta(microseconds=1)


def describe_zone(zone: dt.tzinfo) -> Zone:
    library, offset = type(zone).__module__.partition(".")[0], zone.utcoffset(None) or dt.timedelta()
    if type(zone) is dt.timezone:
        is_named = repr(zone) != repr(dt.timezone(offset))
        return Zone("offset", offset // _MICROSECOND, zone.tzname(None) if is_named else None)
    if library == "zoneinfo" and (key := getattr(zone, "key", None)):
        return Zone("zoneinfo", key)
    if library == "pytz":
        return Zone("pytz", getattr(zone, "zone", None) or offset // _MICROSECOND)
    if library == "dateutil" and type(zone).__name__ == "tzutc":
        return Zone("dateutil_utc", 0)
    if library == "dateutil" and type(zone).__name__ == "tzoffset":
        return Zone("dateutil", offset // _MICROSECOND, zone.tzname(None))
    path = getattr(zone, "_filename", "").replace("\\", "/")
    is_bundled = type(zone).__module__ == "dateutil.zoneinfo"  # as on Windows. Its path is then just its name
    if library == "dateutil" and path and (is_bundled or "zoneinfo/" in path):
        return Zone("dateutil", path.rpartition("zoneinfo/")[2])
    raise ConversionError(f"the time zone {brief(zone)} has no name to store. Convert to a zoneinfo.ZoneInfo zone")


@lru_cache(64)
def build_zone(zone: Zone) -> dt.tzinfo:
    standard = _standard_zone(zone)  # first, since ZoneInfo refuses a name that is a path to anywhere else
    if zone.library == "pytz" and find_spec("pytz"):
        return _pytz_zone(zone.place) or standard
    if zone.library.startswith("dateutil"):
        return _dateutil_zone(zone) or standard
    return standard


def _standard_zone(zone: Zone) -> dt.tzinfo:
    from zoneinfo import ZoneInfo

    try:
        if isinstance(zone.place, str):
            return ZoneInfo(zone.place)
        offset = zone.place * _MICROSECOND
        return dt.timezone(offset, zone.name) if zone.name else dt.timezone(offset)
    except (OSError, KeyError, ValueError, OverflowError) as error:  # this machine knows no such zone
        raise StaleHintError from error


def _pytz_zone(place: str | int) -> dt.tzinfo | None:
    import pytz

    if isinstance(place, str) and place not in pytz.all_timezones_set:
        return None
    zone: dt.tzinfo = pytz.timezone(place) if isinstance(place, str) else pytz.FixedOffset(place // 60_000_000)
    return zone


def _dateutil_zone(zone: Zone) -> dt.tzinfo | None:
    from dateutil import tz

    found: dt.tzinfo | None
    if zone.library == "dateutil_utc":
        found = tz.tzutc()
    elif isinstance(zone.place, str):
        found = tz.gettz(zone.place)
    else:
        found = tz.tzoffset(zone.name, zone.place / 1e6)
    return found
