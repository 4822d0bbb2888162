"""The unpickler gives plain values, runs nothing, and survives damaged pickles in bounded memory."""

import collections
import datetime as dt
import pickle
import random
import subprocess
import sys
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import h5lite as h5
from h5lite._conventions.pickles.unpickler import MalformedPickleError, unpickle
from tests.support import assert_same

VALUES = [
    [None, True, -5, 2**70, 0.5, 1j, "é", "x" * 300, b"\xff", b"", bytearray(b"a"), Decimal("1.10")],
    {"a": {1, 2}, (1, ("b",)): frozenset("c"), 3: collections.OrderedDict(k=[])},
    [
        dt.date(2020, 2, 29),
        dt.time(1, 2),
        dt.timedelta(1, 2, 3),
        dt.datetime(2020, 1, 1, tzinfo=ZoneInfo("Asia/Tokyo")),
    ],
    [np.float32(1.5), np.str_("é"), np.str_(""), np.datetime64("2020-02"), np.array([(1, [2, 3])], "i4,(2,)f8")],
    [np.arange(6.0).reshape(2, 3).T, np.array([["a", 1], [None, 2.5]], object).T, np.zeros((0, 2), "m8[5s]")],
    [pd.Timestamp("2020", tz="UTC"), pd.Timedelta(1), pd.NaT, pd.NA, pd.Period("2020-01"), pd.Interval(1, 2)],
    [pd.offsets.Week(2, weekday=1), pd.offsets.CDay(holidays=["2020-01-01"])],
]


def afford(size, what):
    if size > 1 << 24:
        raise h5.UnsupportedError(f"{what} is too large")


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_values_come_back_from_every_protocol(protocol):
    assert_same(unpickle(pickle.dumps(VALUES, protocol), afford), VALUES)


def test_a_date_offset():
    assert unpickle(pickle.dumps(pd.DateOffset(2, months=3)), afford) == pd.DateOffset(2, months=3)


def test_python_2s_text_and_old_pandas_frequencies():
    old_week = (
        b"ccopy_reg\n_reconstructor\n(cpandas.tseries.offsets\nWeek\nc__builtin__\nobject\nNtR"
        b"(dS'n'\nI2\nsS'normalize'\nI00\nsS'kwds'\n(dS'weekday'\nI1\nssb."
    )
    assert unpickle(old_week, afford) == pd.offsets.Week(2, weekday=1)
    assert unpickle(b"(lS'caf\\xc3\\xa9'\na.", afford) == ["café"]


def test_pytz_tells_the_two_half_past_ones_apart():
    zone = pytest.importorskip("pytz").timezone("America/New_York")
    moments = [zone.localize(dt.datetime(2021, 11, 7, 1, 30), is_dst) for is_dst in (True, False)]
    assert list(map(dt.datetime.timestamp, unpickle(pickle.dumps(moments), afford))) == [m.timestamp() for m in moments]


def test_nothing_that_is_named_is_imported():
    with pytest.raises(h5.UnsupportedError, match=r"this\.s"):
        unpickle(b"cthis\ns\n.", afford)
    assert "this" not in sys.modules


@pytest.mark.parametrize(
    "data",
    [
        b"\x80\x04N" + pickle.LONG_BINPUT + b"\xff\xff\xff\x7f.",
        b"\x80\x05" + pickle.BYTEARRAY8 + (1 << 40).to_bytes(8, "little") + b".",
        b"\x80\x04}N" + pickle.TUPLE1 * 100_000 + b"Ns.",
        b"\x80\x04}N" + (pickle.DUP + pickle.TUPLE2) * 60 + b"Ns.",
        b"\x80\x04]2a.",
        b"N. America.",
    ],
    ids=["memo", "length", "deep key", "doubling key", "loop", "prose"],
)
def test_sizes_and_nesting_that_no_value_has_are_refused(data):
    with pytest.raises(MalformedPickleError):
        unpickle(data, afford)


def test_sizes_are_held_to_the_limit():
    with pytest.raises(h5.UnsupportedError, match="too large"):
        unpickle(pickle.dumps([[] for _ in range(200_000)]), afford)


def mutated(data, others, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at, other = rng.randrange(len(data)), rng.choice(others)
        start = rng.randrange(len(other))
        piece = rng.choice(
            [rng.randbytes(1), b"\xff\xff\xff\x7f", b"9" * 12, other[start : start + rng.randint(1, 40)]]
        )
        data[at : at + rng.choice([0, 1, len(piece)])] = piece
    return bytes(data)


def try_mutations(count, seed=0):
    """Prints how many still made a value. Any error but our own two ends the process."""
    rng, pickles = random.Random(seed), [pickle.dumps(value, protocol) for value in VALUES for protocol in (0, 2, 5)]
    made = 0
    for _ in range(count):
        try:
            unpickle(mutated(rng.choice(pickles), pickles, rng), afford)
            made += 1
        except (MalformedPickleError, h5.UnsupportedError):
            pass
    print(made)


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's limit on the address space")
def test_mutated_pickles_under_a_memory_cap(request):
    script = """
import resource
from tests.conventions.test_pickles import try_mutations
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + (1 << 28),) * 2)
try_mutations(5000)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=request.config.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert 100 < int(done.stdout) < 2500
