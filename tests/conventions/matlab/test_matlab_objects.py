"""Reading MATLAB's objects: its own classes as their Python counterparts, and any other as a dict."""

import io
import tracemalloc
from contextlib import suppress

import h5py
import numpy as np
import pandas as pd
import pytest

import h5lite as h5
from tests.conventions.matlab import support as matlab
from tests.conventions.matlab.support import ONE, Members, Object, Objects, cell, column, save, string
from tests.support import assert_same

ROUNDS = 4  # of mutations, for each object
DAY, NOON = 86_400_000.0, 1_743_508_800_000.0  # 2025-04-01 12:00
DAYS = pd.date_range("2025-04-01 12:00", periods=3, unit="ns")


def texts(*rows):
    return np.array(rows, object)


def times(*items, unit="ns"):
    return np.array([items], f"M8[{unit}]")


VALUES = {
    "one string": (string(["größe 😀"]), "größe 😀"),
    "missing string": (string([None]), None),
    "strings": (string(["a", "", "ccc"], ["😀", None, "\ud800"]), texts(["a", "", "ccc"], ["😀", None, "\ud800"])),
    "times": (matlab.datetime([NOON, np.nan, -0.5]), times("2025-04-01T12", "NaT", "1969-12-31T23:59:59.9995")),
    "fine time": (matlab.datetime([NOON + 0.000123j]), times("2025-04-01T12:00:00.000000123")),
    "old time": (matlab.datetime([-200_000 * DAY]), times("1422-06-03", unit="us")),
    "zoned time": (matlab.datetime([NOON], "Asia/Tokyo"), texts([DAYS.tz_localize("UTC").tz_convert("Asia/Tokyo")[0]])),
    "no times": (Object("datetime", {}), np.empty((0, 0), "M8[ns]")),
    "durations": (matlab.duration([[1.5], [np.nan]]), np.array([[1_500_000], ["NaT"]], "m8[ns]")),
    "endless": (matlab.duration([1.0, -np.inf]), texts([np.timedelta64(10**6, "ns"), -np.inf])),
    "categories": (
        matlab.categorical(["low", "high"], [[2, 0, 1]], ordinal=True),
        pd.Categorical(["high", None, "low"], ["low", "high"], True),
    ),
    "grid of categories": (matlab.categorical(["a", "b"], [[1, 2], [0, 1]]), texts(["a", "b"], [None, "a"])),
    "map": (matlab.mapping(["b", "a"], [ONE, string(["x"])]), {"b": ONE, "a": "x"}),
    "map by number": (matlab.mapping([ONE * 2], ["two"]), {2.0: "two"}),
    "dictionary": (
        Object("dictionary", {"data": {"Key": string(["x"], ["y"]), "Value": column(1, 2)}}),
        {"x": 1.0, "y": 2.0},
    ),
    "member": (Members(["red"], np.array([[0]])), "red"),
    "members": (Members(["red", "blue"], np.array([[1, 0, 1]])), texts(["blue", "red", "blue"])),
    "object": (
        Object("lab.Probe", {"id": string(["a"]), "hue": Members(["red"], ONE * 0)}, added={"gain": ONE}),
        {"id": "a", "hue": "red", "gain": ONE},
    ),
    "saved as a struct": (Object("Probe", {"any": {"a": ONE}}, custom=True), {"a": ONE}),
    "objects": (
        Objects([[Object("P", {"n": name}) for name in row] for row in ("ab", "cd")]),
        [[{"n": name} for name in row] for row in ("ab", "cd")],
    ),
}


@pytest.mark.parametrize("name", VALUES)
def test_every_verb_sees_the_value(file, name):
    saved, wanted = VALUES[name]
    save(file, x=saved, s={"c": cell([saved])})
    assert_same(h5.h5_read(file), {"s": {"c": [wanted]}, "x": wanted})
    shape = np.shape(wanted) if not isinstance(wanted, dict) else ()
    assert (h5.h5_class(file, "x"), h5.h5_dim(file, "x")) == (type(wanted).__name__, shape)
    assert h5.h5_ls(file) == ["s", "s/c", "x"]
    assert "#" not in h5.h5_str(file)
    if shape and shape[0]:
        assert_same(h5.h5_open(file)["x"][::-1], wanted[::-1])
        assert_same(h5.h5_read(file, "x", start=1, count=1), wanted[1:2])


def test_an_object_is_raw_when_asked(file):
    assert h5.h5_read(save(file, x=string(["a"])), "x", as_="stored").tolist() == [[matlab.TAG, 2, 1, 1, 1, 1]]


def test_numbers_that_look_like_an_object_stay_numbers(file):
    words = column(matlab.TAG, 2, 1, 1, 1, 1, dtype="u4")
    assert_same(h5.h5_read(save(file, x=cell([words]), y=string(["a"])), "x"), [words])


def test_a_property_that_was_not_saved_has_its_default(file):
    with matlab.new_mat(file) as mat:
        mat.defaults["Probe"] = {"gain": ONE, "name": "unnamed"}
        mat.put(mat.file, "x", Object("Probe", {"name": "a"}))
    assert_same(h5.h5_read(file, "x"), {"gain": ONE, "name": "a"})


def test_handles_may_form_a_long_loop(file):
    chain = [Object("Link", {}) for _ in range(100)]
    for link, following in zip(chain, chain[1:] + chain[:1]):
        link.properties["next"] = following
    first = link = h5.h5_read(save(file, x=chain[0]), "x")
    for _ in chain:
        link = link["next"]
    assert link is first is not first["next"]


def flights():
    variables = {
        "n": column(5, 7, 9),
        "who": string(["a"], [None], ["c"]),
        "note": cell(["x", "yy", ""]).T,
        "code": ("AB", "CD", "EF"),
        "when": matlab.datetime(NOON + DAY * column(0, 1, 2), "+02:00"),
        "took": matlab.duration(column(1, 2, 3)),
        "rating": matlab.categorical(["bad", "good"], [[2], [1], [0]]),
        "xy": np.arange(6, dtype="i2").reshape(3, 2),
        "inner": matlab.table({"ok": column(1, 0, 1, dtype=bool)}, 3),
    }
    return matlab.table(variables, 3, ["r", "s", "t"], VariableUnits=cell(["m"]), UserData=np.eye(2))


FLIGHTS = pd.DataFrame(
    {
        "n": [5.0, 7.0, 9.0],
        "who": ["a", None, "c"],
        "note": ["x", "yy", ""],
        "code": ["AB", "CD", "EF"],
        "when": DAYS.tz_localize("UTC").tz_convert("+02:00"),
        "took": np.array([1, 2, 3], "m8[ms]").astype("m8[ns]"),
        "rating": pd.Categorical(["good", "bad", None]),
        "xy_1": np.array([0, 2, 4], "i2"),
        "xy_2": np.array([1, 3, 5], "i2"),
        "inner_ok": [True, False, True],
    },
    list("rst"),
)
FLIGHTS.attrs = {"UserData": [[1.0, 0.0], [0.0, 1.0]], "VariableUnits": ["m"]}


def test_a_table_is_a_frame(file):
    save(file, t=flights())
    assert_same(h5.h5_read(file, "t"), FLIGHTS)
    assert (h5.h5_dim(file, "t"), h5.h5_names(file, "t")) == (FLIGHTS.shape, list(FLIGHTS))
    assert_same(h5.h5_read(file, "t", start=1, count=5, columns=["when", "who"]), FLIGHTS.iloc[1:][["when", "who"]])
    assert_same(h5.h5_read(file, "t", where="n > 6 and rating == 'bad'"), FLIGHTS.iloc[[1]])


def test_only_the_variables_that_are_asked_for_are_read(file):
    save(
        file,
        t=matlab.table(
            {"wide": np.ones((5000, 4)), "s": string(*[["abc"]] * 5000), "n": np.ones((5000, 1), "u1")}, 5000
        ),
    )
    with h5.h5_open(file, access=h5.Access(max_read_bytes=45_000)) as handle:
        assert handle.read("t", columns=["n"])["n"].sum() == 5000
        assert handle.read("t", start=4999, count=1).iloc[0].tolist() == [1, 1, 1, 1, "abc", 1]


def regular(origin, step=None, rate=np.nan):
    return {
        "origin": origin,
        "specifiedAsRate": np.array([[step is None]]),
        "stepSize": step or ONE,
        "sampleRate": ONE * rate,
    }


QUARTER = Object("calendarDuration", {"components": {"months": ONE * 3, "days": ONE * 0, "millis": ONE * 0}})
ROW_TIMES = {
    "listed": (matlab.datetime(NOON + DAY * column(0, 1, 2)), DAYS),
    "step": (regular(matlab.datetime(NOON), matlab.duration(DAY)), DAYS),
    "rate": (regular(matlab.duration(0.0), rate=3), pd.to_timedelta([0, 333_333_333, 666_666_667])),
    "calendar": (
        regular(matlab.datetime(NOON), QUARTER),
        pd.date_range(DAYS[0], periods=3, freq=pd.DateOffset(months=3)),
    ),
}


@pytest.mark.parametrize("name", ROW_TIMES)
def test_a_timetable_has_its_times_as_the_index(file, name):
    saved, index = ROW_TIMES[name]
    frame = h5.h5_read(save(file, t=matlab.timetable({"v": column(1, 2, 3)}, 3, saved)), "t")
    assert (frame.index.tolist(), frame.index.name, frame["v"].tolist()) == (index.tolist(), "Time", [1, 2, 3])


MALFORMED = {
    "short string": Object("string", {"any": np.array([[1, 2, 1, 1, 9, 0]], "u8")}, True),
    "code out of range": matlab.categorical(["a"], [[2]]),
    "repeated category": matlab.categorical(["a", "a"], [[1]]),
    "short variable": matlab.table({"a": column(1, 2)}, 3),
    "text as times": Object("datetime", {"data": "today"}),
    "keys without values": matlab.mapping(["a", "b"], ["x"]),
    "leap seconds": matlab.datetime(NOON, "UTCLeapSeconds"),
}


@pytest.mark.parametrize("name", MALFORMED)
def test_what_cannot_be_decoded_names_the_way_to_the_raw_form(file, name):
    with pytest.raises(h5.H5Error, match=r'/x: .*MATLAB.*as_="stored"'):
        h5.h5_read(save(file, x=MALFORMED[name]), "x")


def test_a_table_that_holds_itself_is_an_error(file):
    table = matlab.table({"a": ONE}, 1)
    table.properties["data"] = cell([table])
    with pytest.raises(h5.UnsupportedError, match="contain themselves"):
        h5.h5_read(save(file, x=table), "x")


def _elements_in(file):
    """Where each dataset's bytes lie, so that a change reaches the objects' parser, and not HDF5's."""
    extents = []
    with h5py.File(file) as oracle:
        oracle.visititems(lambda _, node: extents.append(node) if isinstance(node, h5py.Dataset) else None)
        return [(node.id.get_offset(), node.id.get_storage_size()) for node in extents]


@pytest.mark.filterwarnings("ignore::h5lite.H5Warning")
def test_mutated_objects_end_in_a_value_or_an_h5_error_within_the_memory_cap(tmp_path):
    saved = [value for value, _ in VALUES.values()] + [flights()] * 4
    saved += [matlab.timetable({"v": column(1, 2, 3)}, 3, times) for times, _ in ROW_TIMES.values()]
    files = [save(tmp_path / f"{number}.mat", x=value) for number, value in enumerate(saved)]
    random, access, read, tried = np.random.default_rng(0), h5.Access(max_read_bytes=1 << 22), 0, 0
    for file in files:
        h5.h5_read(file)  # so that what it imports isn't counted
    tracemalloc.start()
    try:
        for file in files:
            image, extents = np.fromfile(file, "u1"), _elements_in(file)
            weights = np.sqrt([size for _, size in extents])
            for _ in range(ROUNDS):
                broken, tried = image.copy(), tried + 1
                for start, size in random.choice(extents, random.integers(1, 3), p=weights / weights.sum()):
                    broken[start + random.integers(size)] = random.choice([0, 1, 2, 3, 5, 64, 127, 128, 255])
                with suppress(h5.H5Error):
                    h5.h5_open(io.BytesIO(broken.tobytes()), "r", access=access).read("x")
                    read += 1
        assert tracemalloc.get_traced_memory()[1] < 32 << 20
    finally:
        tracemalloc.stop()
    assert 0 < read < tried
