"""Times, zones and pandas' scalars and frequencies, from the calls that a pickle spells them as."""

from __future__ import annotations

import datetime as dt
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from h5lite._conventions.pickles.stand_ins import Builder, Call, Named, StandIn, as_bytes, checked

_UNITS: dict[int, Any] = {7: "s", 8: "ms", 9: "us", 10: "ns"}  # numpy's numbers for them
_OFFSETS = """
    Nano Micro Milli Second Minute Hour Day Week WeekOfMonth LastWeekOfMonth MonthBegin MonthEnd SemiMonthBegin
    SemiMonthEnd QuarterBegin QuarterEnd HalfYearBegin HalfYearEnd YearBegin YearEnd BusinessHour BusinessDay
    BusinessMonthBegin BusinessMonthEnd BQuarterBegin BQuarterEnd BHalfYearBegin BHalfYearEnd BYearBegin BYearEnd
    CustomBusinessHour CustomBusinessDay CustomBusinessMonthBegin CustomBusinessMonthEnd FY5253 FY5253Quarter Easter
    DateOffset
""".split()
_OFFSET_PARAMETERS = """
    n normalize offset weekday week startingMonth month day_of_month weekmask holidays start end variation
    qtr_with_extra_week
""".split()


def zone_named(name: str) -> dt.tzinfo:
    """The zone that pandas takes this name for. The name is checked first, since dateutil's may be any path."""
    import pandas as pd

    key = name.removeprefix("dateutil/").rpartition("zoneinfo/")[2]
    if key == "UTC":
        return dt.UTC
    try:
        ZoneInfo(key)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"the time zone {key[:60]!r} is unknown") from None
    zone: dt.tzinfo = pd.DatetimeTZDtype(tz=f"dateutil/{key}" if name.startswith("dateutil/") else key).tz
    return zone


def _zoneinfo_method(call: Call) -> Named:
    owner, method = call.arguments
    if (checked(owner, Named).name, checked(method, str)) != ("zoneinfo.ZoneInfo", "_unpickle"):
        raise ValueError(f"it asks for the attribute {method[:60]!r}")
    return Named("zoneinfo._unpickle")


def _method(call: Call) -> ZoneInfo:
    if checked(call.arguments[0], Named).name != "zoneinfo._unpickle":
        raise TypeError("it calls a value")
    return ZoneInfo(checked(call.arguments[1], str))


def _dateutil_offset(call: Call) -> dt.tzinfo:
    from dateutil.tz import tzoffset

    zone: dt.tzinfo = tzoffset(checked(call.state["_name"], str, type(None)), call.state["_offset"].total_seconds())
    return zone


def _datetime(call: Call) -> dt.datetime:
    state, zone = (*call.arguments, None)[:2]
    moment: dt.datetime = _validated(dt.datetime, state)
    match call.stand_in.arguments:
        case [_, StandIn(name="pytz._p", arguments=[_, int(seconds), *_])]:  # pytz notes the offset, and no fold
            return moment.replace(tzinfo=dt.timezone(dt.timedelta(seconds=seconds))).astimezone(zone)
    return moment.replace(tzinfo=zone)


def _validated(kind: Any, state: Any) -> Any:
    """These classes take their pickled bytes unchecked. The checks come with building one from its fields."""
    raw = kind(bytes(as_bytes(state)))
    day = () if kind is dt.time else (raw.year, raw.month, raw.day)
    if kind is dt.date:
        return kind(*day)
    return kind(*day, raw.hour, raw.minute, raw.second, raw.microsecond, fold=raw.fold)


def _time(call: Call) -> Any:
    state, zone = (*call.arguments, None)[:2]
    return _validated(dt.time, state).replace(tzinfo=zone)


def _timestamp(call: Call) -> Any:
    import pandas as pd

    count, _, zone, unit = (*(call.state or call.arguments), 10)[:4]
    moment = pd.Timestamp(np.datetime64(int(checked(count, int, np.integer)), _UNITS[unit]))
    return moment if zone is None else moment.tz_localize("UTC").tz_convert(checked(zone, dt.tzinfo))


def _timedelta(call: Call) -> Any:
    import pandas as pd

    count, unit = (*(call.state or call.arguments), 10)[:2]
    return pd.Timedelta(np.timedelta64(int(checked(count, int, np.integer)), _UNITS[unit]))


def _not_a_time(call: Call) -> Any:
    import pandas as pd

    return pd.NaT


def _period(call: Call) -> Any:
    import pandas as pd

    _, frequency, ordinal = call.arguments
    return pd.Period(ordinal=checked(ordinal, int), freq=checked(frequency, pd.offsets.BaseOffset))


def _interval(call: Call) -> Any:
    import pandas as pd

    ends = [checked(end, int, float, np.number, pd.Timestamp, pd.Timedelta) for end in call.arguments[:2]]
    return pd.Interval(*ends, checked(call.arguments[2], str))


def _flat(value: Any) -> Any:
    """An offset's parameter: one small value, or a sequence of them."""
    for item in value if isinstance(value, tuple | list) else [value]:
        checked(item, int, str, np.generic, dt.date, dt.time, dt.timedelta, type(None))
    return value


def _offset(call: Call) -> Any:
    """Since pandas 1.1 most are pickled as their arguments. Before, and for a DateOffset, it is their attributes."""
    import pandas as pd

    name, state = call.name.removeprefix("pandas."), checked(call.state or {}, dict)
    if name not in pd.offsets.__all__:
        raise ValueError(f"this version of pandas has no frequency {name}")
    kind, given = getattr(pd.offsets, name), dict(checked(state.get("kwds", {}), dict))
    if name == "DateOffset":
        given |= {key: value for key, value in state.items() if not key.startswith("_") and key != "kwds"}
    else:
        given |= {key: state[key] for key in _OFFSET_PARAMETERS if key in state}
        given |= {"offset": state["_offset"]} if "Business" in name and state.get("_offset") else {}
    given.pop("calendar", None)
    return kind(*map(_flat, call.arguments), **{key: _flat(value) for key, value in given.items()})


BUILDERS: dict[str, Builder] = {
    "datetime.date": lambda call: _validated(dt.date, call.arguments[0]),
    "datetime.time": _time,
    "datetime.datetime": _datetime,
    "datetime.timedelta": lambda call: dt.timedelta(*call.arguments),
    "datetime.timezone": lambda call: dt.timezone(*call.arguments),
    "builtins.getattr": _zoneinfo_method,
    "method": _method,
    "pytz._p": lambda call: zone_named(checked(call.arguments[0], str)),
    "pytz._UTC": lambda call: dt.UTC,
    "pytz.FixedOffset": lambda call: dt.timezone(dt.timedelta(minutes=call.arguments[0])),
    "dateutil.tzutc": lambda call: dt.UTC,
    "dateutil.tzoffset": _dateutil_offset,
    "dateutil.tzfile": lambda call: zone_named("dateutil/" + checked(call.state["_filename"], str)),
    # Parts of a zone or of a DateOffset that the rest of it makes redundant.
    **dict.fromkeys(("datetime.tzinfo", "dateutil._ttinfo", "dateutil.relativedelta"), lambda call: None),
    "pandas.Timestamp": _timestamp,
    "pandas._unpickle_timestamp": _timestamp,
    "pandas._timedelta_unpickle": _timedelta,
    "pandas.Timedelta": _timedelta,
    "pandas._nat_unpickle": _not_a_time,
    "pandas.__nat_unpickle": _not_a_time,
    "pandas.Period": _period,
    "pandas.Interval": _interval,
    **{f"pandas.{name}": _offset for name in _OFFSETS},
}
