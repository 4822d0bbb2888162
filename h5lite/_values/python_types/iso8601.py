"""datetime64 values as ISO 8601 text in UTC, and back. numpy does the calendar; this sees to it that nothing changes.

All texts of one array have the same number of fraction digits, so that they sort, and parse with one format.
"""

from __future__ import annotations

import re
from functools import cache

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.cursor import to_text
from h5lite._format.dtypes import Array, DType
from h5lite._format.ragged import byte_table
from h5lite._values.cells import Text, brief, mask_of, spread

DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}  # of a second's fraction
DATE_UNITS = ("Y", "M", "W", "D")

_TEMPLATE = np.frombuffer(b"0000-00-00T00:00:00", np.uint8)
_LEEWAY = np.where(ord("0") == _TEMPLATE, 9, 0)  # how far each byte may exceed the template's
_DATE_BYTES, _WHOLE_BYTES = 10, len(_TEMPLATE)
_DAY = 86_400
_TIME_PAIRS = (0, 2, 5, 8, 11, 14, 17)  # where each two digits stand, from the century's to the second's
_DATE_PAIRS, _COUNTS = _TIME_PAIRS[:4], (100, 100, 12, 31, 24, 60, 60)
_FOUR_DIGIT_YEARS = range(*np.array(["1000", "10000"], "M8[s]").astype(np.int64).tolist())  # in seconds
_MANY = 1024  # times, from which on it pays to work on their parts
_CACHED = 1 << 15  # times, whose texts stay in the cache while each of their parts is looked at
_FOLD = 256
_SAFE_YEARS = (b"1678", b"2261")  # for nanoseconds. Coarser units hold every year of four digits
_ANY_SPELLING = re.compile(
    rb"(?P<local>[-+]?\d+(-\d\d(-\d\d([T ]\d\d(:\d\d(:\d\d(\.\d{1,18})?)?)?)?)?)?)"
    rb"(Z|(?P<sign>[-+])(?P<hours>[01]\d|2[0-3]):?(?P<minutes>[0-5]\d)?)? *"
)


def exact_cast(values: Array, dtype: DType | str) -> Array:
    """Times in another unit. numpy would wrap or truncate in silence."""
    with np.errstate(all="ignore"):
        try:
            result = values.astype(dtype)
            is_bad = result.astype(values.dtype).astype(np.int64) != values.astype(np.int64)
        except OverflowError:
            result, is_bad = values, ~np.isnat(values)
    if is_bad.any() or result.dtype.kind != values.dtype.kind:
        raise ConversionError(f"{values[is_bad].flat[0]} does not fit {np.dtype(dtype)}", "Choose another unit")
    return result


def _unit_to_spell(unit: str) -> str:
    if unit in DATE_UNITS:
        return "D"
    if unit in ("h", "m", "generic"):
        return "s"
    return unit if unit in DIGITS else "ns"


def _digits_needed(ticks: Array, unit: str) -> int:
    digits = DIGITS.get(unit, 0)
    common = int(np.gcd.reduce(ticks[:100]))
    if digits and common % 10 == 0:
        common = int(np.gcd.reduce(ticks))
    while digits and common % 10 == 0:
        digits, common = digits - 1, common // 10
    return digits


def _spell(ticks: Array, unit: str, digits: int) -> Array:
    """Times that lie on a short grid, such as hours, are spelled once."""
    first, last = int(ticks.min()), int(ticks.max())
    step = int(np.gcd.reduce(ticks[:: len(ticks) // 100 + 1] - first)) or 1
    if last - first < 1 << 62 and (last - first) // step < len(ticks) // 2:
        places = (ticks - first) // step
        if np.array_equal(places * step + first, ticks):
            return np.asarray(_spell(first + step * np.arange(places.max() + 1), unit, digits).take(places))
    width = max(len(str(np.datetime64(end, unit))) for end in (first, last))  # type: ignore[call-overload]
    if unit == "D":
        return ticks.view("M8[D]").astype(f"S{width}")
    if len(ticks) >= _MANY and all(end // 10 ** DIGITS[unit] in _FOUR_DIGIT_YEARS for end in (first, last)):
        blocks = range(0, len(ticks), _CACHED)
        return np.concatenate([_spell_in_parts(ticks[start : start + _CACHED], unit, digits) for start in blocks])
    dropped = DIGITS[unit] - digits
    if dropped and not digits:
        dropped += 1  # the point
    return _with_ending(ticks.view(f"M8[{unit}]").astype(f"S{width}"), dropped, b"Z")


def _spell_in_parts(ticks: Array, unit: str, digits: int) -> Array:
    """For years of four digits. Each day is spelled once, and the clock's digits are looked up."""
    seconds = ticks // 10 ** DIGITS[unit]
    days = seconds // _DAY
    clock, fractions = (seconds - days * _DAY).astype(np.int32), (ticks - seconds * 10 ** DIGITS[unit]).astype(np.int32)
    template = bytearray(b"0000-00-00T00:00:00" + b"." * bool(digits) + bytes(digits) + b"Z")
    table = np.frombuffer(template * len(ticks), np.uint8).reshape(len(ticks), -1)
    _column(table, 0, f"S{_DATE_BYTES}")[...] = _spell(days, "D", 0)
    _column(table, _DATE_BYTES + 1, "u8")[...] = _clock_faces().take(clock)
    for done in range(0, digits, 3):
        width = min(3, digits - done)
        numbers = fractions // 10 ** (DIGITS[unit] - done - width) % 10**width
        _column(table, _WHOLE_BYTES + 1 + done, f"S{width}")[...] = _numerals(width).take(numbers)
    return table.view(f"S{table.shape[1]}")[:, 0]


@cache
def _clock_faces() -> Array:
    """The eight bytes "HH:MM:SS" for each second of a day."""
    faces = np.full((24, 60, 60, 8), ord(":"), np.uint8)
    pairs = byte_table(_numerals(2))
    faces[..., 0:2], faces[..., 3:5], faces[..., 6:8] = pairs[:24, None, None], pairs[:60, None], pairs[:60]
    return faces.view("u8").reshape(-1)


@cache
def _numerals(width: int) -> Array:
    return np.char.zfill(np.arange(10**width).astype(f"S{width}"), width)


def _column(table: Array, offset: int, dtype: str) -> Array:
    """Some bytes of each row, as one element."""
    return table[:, offset : offset + np.dtype(dtype).itemsize].view(dtype)[:, 0]


def _with_ending(texts: Array, dropped: int, ending: bytes) -> Array:
    """Each text less its last `dropped` bytes, and with this ending."""
    table, lengths = byte_table(texts), np.char.str_len(texts)
    result = np.zeros((len(table), table.shape[1] - dropped + len(ending)), np.uint8)
    is_even = lengths.min() == table.shape[1]  # only years of over four digits make them uneven
    for length in [table.shape[1]] if is_even else np.unique(lengths).tolist():
        rows, kept = slice(None) if is_even else lengths == length, length - dropped
        result[rows, :kept] = table[rows, :kept]
        result[rows, kept : kept + len(ending)] = np.frombuffer(ending, np.uint8)
    return result.view(f"S{result.shape[1]}")[:, 0]


def to_iso(values: Array, fewest_digits: int = 0) -> tuple[Text, int | None]:
    """The texts, and how many fraction digits each has. That is None for units that have no fractions."""
    unit, missing = _unit_to_spell(np.datetime_data(values.dtype)[0]), mask_of(np.isnat(values))
    ticks = (values if values.dtype == f"M8[{unit}]" else exact_cast(values, f"M8[{unit}]")).reshape(-1).view(np.int64)
    present = ticks if missing is None else ticks[~missing.reshape(-1)]
    most = DIGITS.get(unit, 0)
    digits = min(most, max(fewest_digits, _digits_needed(present, unit)))
    texts = _spell(present, unit, digits) if present.size else np.zeros(0, "S1")
    spread_out = spread(texts, None if missing is None else missing.reshape(-1))
    return Text(spread_out.reshape(values.shape), missing), digits if most else None


def from_iso(data: Text, dtype: DType) -> Array:
    """With a dtype that has no unit, the unit is the coarsest that is exact."""
    texts = data.fixed()
    present = texts.reshape(-1) if data.missing is None else texts[~data.missing]
    try:
        parsed = _parse_own_in_blocks(present, dtype)
        parsed = _parse_any(present, dtype) if parsed is None else parsed
    except ConversionError:
        raise
    except ValueError as error:  # numpy's, for a day that the month doesn't have and the like
        raise ConversionError(f"this is not an ISO 8601 time: {error}", "Read it as text") from None
    if data.missing is None:
        return parsed.reshape(texts.shape)
    values = np.full(texts.shape, "NaT", parsed.dtype)
    values[~data.missing] = parsed
    return values


def _parse_own_in_blocks(texts: Array, dtype: DType) -> Array | None:
    values = np.empty(len(texts), dtype)
    for start in range(0, max(1, len(texts)), _CACHED):
        block = _parse_own(texts[start : start + _CACHED], dtype)
        if block is None:
            return None
        values[start : start + _CACHED] = block
    return values


def _parse_own(texts: Array, dtype: DType) -> Array | None:
    """None unless they are spelled as we spell this unit, and surely fit it."""
    (unit, multiple), table = np.datetime_data(dtype), byte_table(texts)
    whole = _DATE_BYTES if unit == "D" else _WHOLE_BYTES
    if multiple != 1 or unit not in ("D", *DIGITS) or table.shape[1] < whole or not len(table):
        return None
    extremes = _extremes(table)
    if ((extremes[:, :whole] - _TEMPLATE[:whole]) > _LEEWAY[:whole].astype(np.uint8)).any():
        return None
    if unit == "ns" and not _are_safe_years(table):
        return None
    ends = extremes[:, whole:]
    is_whole = not ends[:, 1:].any() and (not ends.size or (ends[:, 0] == ord("Z")).all())
    tails = table[:, :0] if is_whole else table[:, whole:] * (table[:, whole:] != ord("Z"))
    if not is_whole and not _are_fractions(tails, DIGITS.get(unit, 0)):
        return None
    values = _parse_in_parts(table, tails, unit) if len(table) >= _MANY else None
    if values is None:  # numpy warns of any zone
        values = _parsed((table * (table != ord("Z"))).view(f"S{table.shape[1]}")[:, 0], dtype)
    return values


def _parsed(texts: Array, dtype: DType | str) -> Array:
    """By way of objects. Cast directly, one impossible time among over 500 crashes numpy 2.4."""
    return texts.astype(object).astype(dtype)


def _parse_in_parts(table: Array, tails: Array, unit: str) -> Array | None:
    """None if one is no day of the calendar, or its clock shows no time."""
    numbers = np.stack([_column(table, at, "<u2") for at in (_DATE_PAIRS if unit == "D" else _TIME_PAIRS)])
    numbers &= 0x0F0F
    numbers *= 10 << 8 | 1  # the high byte becomes ten times the first digit, plus the second
    numbers >>= 8
    numbers[2:4] -= 1  # months and days now count from 0, and one that was 00 is huge
    if (numbers.max(axis=1) >= _COUNTS[: len(numbers)]).any():
        return None
    century, year, month, day, *clock = numbers
    months = np.multiply(century, 1200, dtype=np.intp) + (year * 12 + month)
    firsts, lengths = _calendar()
    if (day >= lengths.take(months)).any():
        return None
    ticks = np.add(firsts.take(months), day, dtype=np.int64)
    if clock:
        hours, minutes, seconds = clock
        ticks *= _DAY
        ticks += np.multiply(hours, 3600, dtype=np.int32) + (minutes * 60 + seconds)
        ticks *= 10 ** DIGITS[unit]
    for place in range(1, min(tails.shape[1], DIGITS.get(unit, 0) + 1)):
        ticks += np.multiply(tails[:, place] & 15, 10 ** (DIGITS[unit] - place), dtype=np.int32)
    values: Array = ticks.view(f"M8[{unit}]")
    return values


@cache
def _calendar() -> tuple[Array, Array]:
    """Each month's first day and its length, for the years of four digits. The calendar repeats after 400 years."""
    cycle = np.arange("0000-01", "0400-02", dtype="M8[M]").astype("M8[D]").view(np.int64)
    lengths = np.tile(np.diff(cycle).astype(np.uint8), 25)
    return cycle[0] + np.cumsum(lengths, dtype=np.int64) - lengths, lengths


def _extremes(table: Array) -> Array:
    """A few rows among which each column has its least and its greatest byte. numpy is slow along short rows."""
    count = len(table) - len(table) % _FOLD
    if not count:
        return table
    folded = table[:count].reshape(-1, _FOLD, table.shape[1])
    return np.concatenate([folded.min(axis=0), folded.max(axis=0), table[count:]])


def _are_safe_years(table: Array) -> bool:
    years = table[:, :4].view(">u4")
    first, last = (int.from_bytes(year) for year in _SAFE_YEARS)
    return bool(first <= years.min() and years.max() <= last)


def _are_fractions(tails: Array, most_digits: int) -> bool:
    """Whether each is empty, or a point and at most so many digits."""
    if tails[:, most_digits + 1 if most_digits else 0 :].any():
        return False
    if ((tails[:, :-1] == 0) & (tails[:, 1:] != 0)).any():
        return False
    points, digits = tails[:, :1], tails[:, 1 : most_digits + 1]
    is_digit = digits - np.uint8(ord("0")) < 10
    return bool(((points == ord(".")) | (points == 0)).all() and (is_digit | (digits == 0)).all())


def _parse_any(texts: Array, dtype: DType) -> Array:
    """Any spelling that numpy knows, but not its words such as "today"."""
    local, offsets = [], []
    for text in texts.tolist():
        match = _ANY_SPELLING.fullmatch(text)
        if match is None:
            raise ConversionError(f"this is not an ISO 8601 time: {brief(to_text(text))}", "Read it as text")
        minutes = 60 * int(match["hours"] or 0) + int(match["minutes"] or 0)
        local.append(match["local"].decode())
        offsets.append(-minutes if match["sign"] == b"-" else minutes)
    finest, seconds = np.array(local, "M8"), np.array(local, "M8[s]")
    if any(offsets):
        finest, seconds = (times - np.array(offsets, "m8[m]") for times in (finest, seconds))
    is_wrapped = _whole_seconds(finest) != seconds
    if is_wrapped.any():
        raise ConversionError(f"{brief(to_text(texts[is_wrapped][0]))} does not fit {finest.dtype}", "Read it as text")
    return finest if np.datetime_data(dtype)[0] == "generic" else exact_cast(finest, dtype)


def _whole_seconds(times: Array) -> Array:
    digits = DIGITS.get(np.datetime_data(times.dtype)[0])
    if digits is None:
        return times.astype("M8[s]")
    return np.asarray(times.view(np.int64) // 10**digits).view("M8[s]")  # numpy's own cast wraps in the first second
