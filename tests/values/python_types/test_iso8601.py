"""Long arrays of times are spelled and parsed by their parts. numpy, doing each whole, is the judge."""

import numpy as np
import pytest

from h5lite import ConversionError
from h5lite._values.cells import Text
from h5lite._values.python_types.iso8601 import DIGITS, from_iso, to_iso

SPANS = {"a week": ("2024-02-25", "2024-03-03"), "around 1970": ("1969", "1971"), "centuries": ("1700", "2200")}
CASES = [(unit, digits) for unit, most in DIGITS.items() for digits in range(most + 1)]


def times(unit, digits, span):
    first, last = np.array(span, f"M8[{unit}]").astype(np.int64)
    step = 10 ** (DIGITS[unit] - digits)
    return (np.random.default_rng(0).integers(first, last, 3000) // step * step).astype(f"M8[{unit}]")


@pytest.mark.parametrize("span", SPANS)
@pytest.mark.parametrize(("unit", "digits"), CASES)
def test_many_times_are_spelled_and_parsed_as_by_numpy(unit, digits, span):
    for values in (shuffled := times(unit, digits, SPANS[span]), np.sort(shuffled)):
        texts, _ = to_iso(values)
        assert texts.to_list() == [f"{text[: 19 + bool(digits) + digits]}Z" for text in values.astype(str)]
        assert np.array_equal(from_iso(texts, values.dtype), values)


@pytest.mark.parametrize("span", [("0001", "1200"), ("9000", "12000"), ("-0100", "0100")])
def test_years_of_any_width_come_back(span):
    values = times("s", 0, span)
    assert np.array_equal(from_iso(to_iso(values)[0], values.dtype), values)


def test_fractions_may_differ_in_length():
    texts = [b"2024-01-01T00:00:01Z", b"2024-01-01T00:00:01.5Z", b"2024-01-01T00:00:01.125"] * 1000
    got = from_iso(Text(np.array(texts)), np.dtype("M8[us]"))
    assert np.array_equal(got, np.array([text.decode().rstrip("Z") for text in texts], "M8[us]"))


def test_every_day_of_the_calendar_is_parsed_as_by_numpy():
    days = np.arange("0000-01-01", "10000-01-01", dtype="M8[D]")
    some = np.concatenate([days[::29], days[700_000:780_000], days[-400:]])
    assert np.array_equal(from_iso(Text(some.astype("S10")), some.dtype), some)


BAD_DAYS = ["2024-02-30", "2023-02-29", "1900-02-29", "2024-04-31", "2024-00-10", "2024-13-01", "2024-01-00"]
BAD_CLOCKS = ["24:00:00Z", "00:60:00Z", "00:00:61Z", "00:00:00Z5"]


@pytest.mark.parametrize("bad", BAD_DAYS)
def test_one_impossible_day_among_many_is_refused(bad):
    with pytest.raises(ConversionError, match="not an ISO 8601 time"):
        from_iso(Text(np.array([b"2024-01-01"] * 2000 + [bad.encode()])), np.dtype("M8[D]"))


@pytest.mark.parametrize(
    "bad", [*(f"{day}T00:00:00Z" for day in BAD_DAYS), *(f"2024-01-01T{clock}" for clock in BAD_CLOCKS)]
)
def test_one_impossible_time_among_many_is_refused(bad):
    good = [b"2024-01-01T00:00:00Z", b"2024-01-02T00:00:00Z"] * 1000
    with pytest.raises(ConversionError, match="not an ISO 8601 time"):
        from_iso(Text(np.array([*good, bad.encode()])), np.dtype("M8[ms]"))


def test_times_in_several_blocks_are_spelled_as_numpy_spells_them():
    times = np.datetime64("1999-12-31", "ms") + np.random.default_rng(0).integers(1, 10**7, 70_000).cumsum().astype(
        "m8[ms]"
    )
    texts, _ = to_iso(times)
    assert texts.to_list() == [f"{text}Z" for text in times.astype(str)]
    assert np.array_equal(from_iso(texts, times.dtype), times)
