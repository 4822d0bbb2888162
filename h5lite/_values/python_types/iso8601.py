"""datetime64 values as ISO 8601 text in UTC, and back, in blocks and with no loop per element."""

from __future__ import annotations

import warnings
from functools import cache

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.cursor import to_text
from h5lite._format.dtypes import Array, DType
from h5lite._format.ragged import byte_table
from h5lite._runtime.workers import in_order
from h5lite._values.cells import Text, brief, mask_of

TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}  # in a second
DATE_UNITS = ("Y", "M", "W", "D")
_BLOCK = 1 << 15
_FIRST_DAY, _LAST_DAY = -719528, 2932896  # of the years that have four digits
_PATTERN = np.frombuffer(b"0000-00-00T00:00:00", np.uint8)
_SPREAD = np.frombuffer(b"\11\11\11\11\0\1\11\0\3\11\0\2\11\0\5\11\0\5\11", np.uint8)  # how far each byte may exceed it
_NAT = np.iinfo(np.int64).min


@cache
def _digits(count: int) -> Array:
    """Row n holds the digits of n."""
    return (np.arange(10**count)[:, None] // 10 ** np.arange(count)[::-1] % 10 + ord("0")).astype(np.uint8)


@cache
def _clock() -> Array:
    """Row n holds "hh:mm:ss" for second n of a day, as one word."""
    table = np.full((24, 60, 60, 8), ord(":"), np.uint8)
    table[..., :2], table[..., 3:5], table[..., 6:] = (
        _digits(2)[:24, None, None],
        _digits(2)[:60, None],
        _digits(2)[:60],
    )
    return table.reshape(-1).view("V8")


def exact_cast(values: Array, dtype: DType | str) -> Array:
    """Times in another unit. numpy would wrap or truncate in silence."""
    with np.errstate(all="ignore"):
        try:
            result = values.astype(dtype)
            is_bad = result.astype(values.dtype).astype(np.int64) != values.astype(np.int64)
        except OverflowError:
            result, is_bad = values, ~np.isnat(values)
    if is_bad.any() or result.dtype.kind != values.dtype.kind:
        raise ConversionError(f"{values[is_bad].flat[0]} does not fit {np.dtype(dtype)}. Choose another unit")
    return result


def _dates(days: Array) -> Array:
    first, last = int(days.min()), int(days.max())
    if last - first < len(days):  # spell each day once
        return np.asarray(np.arange(first, last + 1).astype("M8[D]").astype("S10")[days - first])
    return days.astype("M8[D]").astype("S10")


def _spell(ticks: Array, per_second: int, table: Array) -> None:
    seconds, fraction = np.divmod(ticks, per_second)
    days, second = np.divmod(seconds, 86400)
    table[:, :10].view("S10")[:, 0] = _dates(days)
    table[:, 10] = ord("T")
    table[:, 11:19].view("V8")[:, 0] = _clock()[second]
    table[:, 19] = ord("Z")
    if table.shape[1] > 20 and fraction.any():
        # The digits go in threes, last first. While they are all zeros, each three may be the one that ends the text.
        ended = np.zeros(len(ticks), np.intp)
        for at in range(table.shape[1] - 4, 19, -3):
            fraction, three = np.divmod(fraction, 1000)
            table[:, at : at + 3].view("V3")[:, 0] = _threes()[0][three + ended]
            is_last = (three > 0) & (ended == 0)
            table[:, at + 3][is_last & _threes()[1][three]] = ord("Z")
            ended[is_last] = 1000
        table[:, 19] = np.where(ended, np.uint8(ord(".")), np.uint8(ord("Z")))


@cache
def _threes() -> tuple[Array, Array]:
    """Three digits as the end of a fraction (0 to 999) and inside one (from 1000), and whether an end has all three."""
    ends = [text.ljust(3, b"\0")[:3] for n in range(1000) for text in [(b"%03d" % n).rstrip(b"0") + b"Z" * (n > 0)]]
    return np.frombuffer(b"".join(ends) + _digits(3).tobytes(), "V3"), np.arange(1000) % 10 > 0


def to_iso(values: Array) -> Text:
    unit, missing = np.datetime_data(values.dtype)[0], mask_of(np.isnat(values))
    is_date, unit = (
        unit in DATE_UNITS,
        "D" if unit in DATE_UNITS else unit if unit in TICKS else "s" if unit in ("h", "m", "generic") else "ns",
    )
    ticks = (values if values.dtype == f"M8[{unit}]" else exact_cast(values, f"M8[{unit}]")).reshape(-1).view(np.int64)
    if missing is not None:
        ticks = np.where(missing.reshape(-1), ticks.max(initial=0, where=ticks != _NAT), ticks)
    per_day = 1 if is_date else 86400 * TICKS[unit]
    if not ticks.size or int(ticks.min()) // per_day < _FIRST_DAY or int(ticks.max()) // per_day > _LAST_DAY:
        texts = np.datetime_as_string(ticks.view(f"M8[{unit}]"), timezone="UTC").astype("S")
    elif is_date:
        texts = _dates(ticks)
    else:
        per_second = TICKS[unit]
        if per_second > 1 and not (ticks[:100] % per_second).any() and not (ticks % per_second).any():
            ticks, per_second = ticks // per_second, 1
        table = np.zeros((len(ticks), 20 + (per_second > 1) * len(str(per_second))), np.uint8)
        blocks = [slice(at, at + _BLOCK) for at in range(0, len(ticks), _BLOCK)]
        list(in_order(lambda block: _spell(ticks[block], per_second, table[block]), blocks, len(blocks), 20 * _BLOCK))
        texts = table.view(f"S{table.shape[1]}")
    texts = np.asarray(texts).reshape(values.shape)
    if missing is not None:
        texts[missing] = b""
    return Text(texts, missing)


def _number(rows: Array, start: int, stop: int) -> Array:
    value: Array = rows[start].astype(np.int32)
    for digit in rows[start + 1 : stop]:
        value *= 10
        value += digit
    return value


def _parse(table: Array, per_second: int) -> Array | None:
    """The ticks of texts that are spelled as we spell them. None if one isn't, or doesn't fit."""
    rows = np.ascontiguousarray(table.T)
    head, tail = rows[:19] - _PATTERN[:, None], rows[19:]
    is_digit = (tail - np.uint8(ord("0"))) < 10
    goes_on = np.concatenate([tail[:1] == ord("."), is_digit[1:]])
    ends_well = (tail[0] == ord("Z")) | goes_on[0]
    ends_well &= np.where(goes_on[:-1], is_digit[1:] | (tail[1:] == ord("Z")), tail[1:] == 0).all(axis=0) & ~goes_on[-1]
    if (head.max(axis=1) > _SPREAD).any() or not ends_well.all():
        return None
    month, day, hour = _number(head, 5, 7), _number(head, 8, 10), _number(head, 11, 13)
    months = (_number(head, 0, 4) - 1970) * 12 + month - 1
    first = int(months.min())
    starts = np.arange(first, int(months.max()) + 2).astype("M8[M]").astype("M8[D]").view(np.int64)
    days = starts[months - first] + (day - 1)
    if (
        month.min() < 1
        or month.max() > 12
        or day.min() < 1
        or hour.max() > 23
        or (days >= starts[1:][months - first]).any()
    ):
        return None
    seconds = days * 86400 + ((hour * 60 + _number(head, 14, 16)) * 60 + _number(head, 17, 19))
    if max(-int(seconds.min()), int(seconds.max()) + 1) * per_second >> 63:
        return _at_the_limits(table, seconds, per_second)
    places = len(str(per_second)) - 1
    digits = ((tail - np.uint8(ord("0"))) * is_digit)[1:]
    if digits[places:].any():
        return None
    used = min(places, len(digits))
    ticks: Array = seconds * per_second + (_number(digits, 0, used) * 10 ** (places - used) if used else 0)
    return ticks


def _at_the_limits(table: Array, seconds: Array, per_second: int) -> Array | None:
    """The first and the last second of a unit's range fit only in part."""
    fractions = [row.tobytes().rstrip(b"\0Z")[20:].rstrip(b"0") for row in table]
    places = len(str(per_second)) - 1
    ticks = [
        second * per_second + int(digits.ljust(places, b"0") or 0)
        for second, digits in zip(seconds.tolist(), fractions)
    ]
    is_exact = max(map(len, fractions)) <= places and max(map(abs, ticks)) < 1 << 63
    return np.array(ticks, np.int64) if is_exact else None


def from_iso(data: Text, dtype: DType) -> Array:
    """With a dtype that has no unit, the unit is the coarsest that is exact."""
    texts, unit = data.fixed(), np.datetime_data(dtype)
    present = texts.reshape(-1) if data.missing is None else texts[~data.missing]
    table, parsed = byte_table(present), None
    if unit[0] in TICKS and unit[1] == 1 and table.shape[1] >= 20 and len(table):
        blocks = [table[at : at + _BLOCK] for at in range(0, len(table), _BLOCK)]
        parts = list(in_order(lambda block: _parse(block, TICKS[unit[0]]), blocks, len(blocks), 20 * _BLOCK))
        if all(part is not None for part in parts):
            parsed = np.concatenate(parts).view(dtype)  # type: ignore[arg-type]
    if parsed is None:
        parsed = _parse_any(present, dtype)
    if data.missing is None:
        return parsed.reshape(texts.shape)
    values = np.full(texts.shape, "NaT", parsed.dtype)
    values[~data.missing] = parsed
    return values


def _parse_any(texts: Array, dtype: DType) -> Array:
    """Any spelling that numpy knows, but not its words such as "today"."""
    is_word = ~np.isin(byte_table(texts)[:, 0], list(b"0123456789-+"))
    with warnings.catch_warnings(action="ignore"):  # numpy converts an offset to UTC, and warns that it did
        try:
            if is_word.any():
                raise ValueError(brief(to_text(texts[is_word][0])))
            finest, seconds = texts.astype("U").astype("M8"), texts.astype("U").astype("M8[s]")
        except ValueError as error:
            raise ConversionError(f"this is not an ISO 8601 time: {error}. Read it as text") from None
    is_wrapped = finest.astype("M8[s]") != seconds
    if is_wrapped.any():
        raise ConversionError(f"{brief(to_text(texts[is_wrapped][0]))} does not fit {finest.dtype}. Read it as text")
    return finest if np.datetime_data(dtype)[0] == "generic" else exact_cast(finest, dtype)
