"""`start`, `count` and `columns`."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import h5py
import numpy as np
import pandas as pd
import pytest

import h5lite
from h5lite import h5_open, h5_read, h5_write
from h5lite._objects.nodes.walk import path_of
from h5lite._session.session import Session
from h5lite._storage.location import locate
from tests.support import assert_same

CUBE = np.arange(60).reshape(5, 4, 3)
FRAME = pd.DataFrame({"a": [1, 2, 3], "b": ["x", None, "z"], "c": [0.5, 1.5, 2.5]}, ["p", "q", "r"])
WIDE = pd.DataFrame(np.arange(9000).reshape(3, 3000) / 2).add_prefix("c")


@pytest.mark.parametrize(
    ("value", "options", "expected"),
    [
        (CUBE, {"start": 1}, CUBE[1]),
        (CUBE, {"start": (-1, 2, 0)}, CUBE[-1, 2, 0]),
        (CUBE, {"start": (1, 2), "count": 9}, CUBE[1, 2:]),
        (CUBE, {"count": 2}, CUBE[:2]),
        (CUBE, {"start": -2, "count": 5}, CUBE[-2:]),
        (CUBE, {"start": 7, "count": 1}, CUBE[7:]),
        (CUBE.tolist(), {"start": (1, 2)}, CUBE[1, 2].tolist()),
        (("a", None), {"start": 1}, None),
        ([(1, 2), (3, 4)], {"start": 1}, (3, 4)),
        (b"abcd", {"start": 1, "count": 2}, b"bc"),
        (pd.Categorical(["a", "b"]), {"start": 1}, "b"),
        (FRAME.c, {"start": 1}, np.float64(1.5)),
        (FRAME, {"start": -1}, FRAME.iloc[-1:]),
        (FRAME, {"start": 1, "count": 1, "columns": ["c", "a"]}, FRAME.iloc[1:2][["c", "a"]]),
        (FRAME, {"columns": "b"}, FRAME[["b"]]),
        (FRAME, {"columns": []}, FRAME[[]]),
        (FRAME.reset_index(drop=True), {"start": 1, "count": 2}, FRAME.reset_index(drop=True).iloc[1:]),
        (FRAME.set_index("a"), {"start": 1, "columns": ["c"]}, FRAME.set_index("a").iloc[1:2][["c"]]),
        (FRAME.set_axis([7, 7, 8], axis=1), {"columns": [7]}, FRAME.set_axis([7, 7, 8], axis=1)[[7]]),
        (WIDE, {"start": 1, "columns": ["c2999", "c0"]}, WIDE.iloc[1:2][["c2999", "c0"]]),
        (np.ones(2, "i8,f4"), {"columns": ["f1"]}, np.ones(2, [("f1", "f4")])),
        ({"n": 1, "v": [1, 2], "g": {"f": FRAME}}, {"count": 1}, {"n": 1, "v": [1], "g": {"f": FRAME.iloc[:1]}}),
    ],
)
@pytest.mark.parametrize("compress", ["none", h5lite.h5_compression(chunk_size=16)])
def test_a_part_is_that_part_of_the_value(file, compress, value, options, expected):
    h5_write(value, file, "x", compress="gzip" if value is WIDE else compress)
    assert_same(h5_read(file, "x", **options), expected)


@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("cube", {"start": 5}, IndexError, "data.h5: /cube: index 5 is out of range for axis 0"),
        ("cube", {"start": (0, -5), "count": None}, IndexError, "axis 1"),
        ("cube", {"start": (0, 0, 0, 0)}, IndexError, "4 axes"),
        ("one", {"start": 0}, IndexError, "this has 0"),
        ("cube", {"start": 1.0}, TypeError, "whole numbers"),
        ("cube", {"count": -1}, ValueError, "negative"),
        ("cube", {"columns": ["a"]}, h5lite.NotADatasetError, "columns of a frame"),
        ("/", {"columns": ["a"]}, h5lite.NotADatasetError, "this is a group"),
        ("frame", {"columns": ["A"]}, h5lite.NotFoundError, "Did you mean 'a'"),
    ],
)
def test_a_part_that_is_not_there(file, name, options, error, message):
    h5_write({"cube": CUBE, "frame": FRAME, "one": 1}, file)
    with pytest.raises(error, match=message):
        h5_read(file, name, **options)


def test_the_thread_count_must_be_positive():
    with pytest.raises(ValueError, match="1 or more"):
        h5lite.h5_threads(0)


@pytest.mark.parametrize("labels", [[3, 4], pd.MultiIndex.from_tuples([("a", 1), ("a", 2)])], ids=["numbers", "levels"])
def test_columns_takes_what_h5_names_gives(file, labels):
    frame = pd.DataFrame([[1, 2]], columns=labels)
    h5_write(frame, file, "x")
    assert_same(h5_read(file, "x", columns=h5lite.h5_names(file, "x")[1:]), frame.iloc[:, 1:])
    with pytest.raises(h5lite.NotFoundError):
        h5_read(file, "x", columns=[["id"]])


def test_columns_of_a_stored_table_and_of_records(file):
    h5_write({"frame": FRAME, "records": np.array([(1, 2)], "i1,i1")}, file)
    assert h5_read(file, "frame", as_="stored", columns=["c"]).tolist() == [(0.5,), (1.5,), (2.5,)]
    for name, as_ in (("frame", "stored"), ("records", "auto")):
        with pytest.raises(h5lite.NotFoundError, match="no such column"):
            h5_read(file, name, as_=as_, columns=["z"])
    with pytest.raises(TypeError, match="use columns="):
        h5_read(file, "frame/a")
    with pytest.raises(TypeError, match="one number"):
        h5_read(file, "frame", count=(1, 2))


def test_a_list_of_names_gives_a_dict(file):
    h5_write({"a": {"lr": 1, "x": np.arange(3)}, "b": {"lr": 2, "x": np.arange(3)}}, file, attrs={"by": "me"})
    assert h5_read(file, ["b/lr", "/a/lr"]) == {"b/lr": 2, "/a/lr": 1} and h5_read(file, []) == {}
    assert h5_read(file, ("a/x", "b/x"), start=2) == {"a/x": 2, "b/x": 2}
    assert h5_read(file, ["/"], "by") == {"/": "me"}
    types = {name: value.dtype for name, value in h5_read(file, ["a/x", "b/x"], as_={"b/x": "f4"}).items()}
    assert types == {"a/x": "i8", "b/x": "f4"}
    with pytest.raises(h5lite.NotFoundError, match="/b/rl"):
        h5_read(file, ["a/lr", "b/rl"])


def test_as_takes_the_objects_own_name_unless_a_column_has_it(file):
    h5_write({"x": np.arange(2), "t": pd.DataFrame({"t": [1], "u": [2]})}, file, "g")
    assert h5_read(file, "g/x", as_={"x": "float32"}).dtype == "f4"
    assert h5_read(file, "g", as_={"g": "float32"})["x"].dtype == "f4"
    assert h5_read(file, "g/t", as_={"t": "float32"}).dtypes.tolist() == ["f4", "i8"]


@pytest.mark.parametrize(
    "member", [np.zeros(5000), "x" * 40_000, ["x" * 20_000] * 2, pd.DataFrame({"s": ["x" * 40_000]})], ids=type
)
def test_max_read_bytes_bounds_all_that_one_call_returns(file, member):
    h5_write(dict.fromkeys("abcd", member), file, as_="keep")
    handle = h5_open(file, access=h5lite.Access(max_read_bytes=100_000))
    assert len(handle.read(["a", "b"])) == 2
    for name in ("/", list("abc")):
        with pytest.raises(h5lite.UnsupportedError, match="max_read_bytes"):
            handle.read(name)


def test_a_reference_reads_an_object_with_no_link_but_not_a_deleted_one(file, tmp_path):
    with h5py.File(file, "w") as oracle:
        kept, oracle["deleted"] = oracle.create_dataset("kept", data=[1.5]), [2.5]
        oracle["refs"] = np.array([kept.ref, oracle["deleted"].ref], h5py.ref_dtype)
        oracle["loop/self"], oracle["loop/kept"] = oracle.create_group("loop"), kept
        del oracle["kept"], oracle["loop"]  # the loop keeps both alive
    h5lite.h5_delete(file, "deleted")
    kept, deleted = h5_read(file, "refs")
    assert (kept.path, h5_read(file, kept).tolist(), h5lite.h5_dim(file, kept)) == (None, [1.5], (1,))
    with pytest.raises(h5lite.NotFoundError, match="has been deleted"):
        h5_read(file, deleted)
    (tmp_path / "other.h5").write_bytes(file.read_bytes())
    with pytest.raises(h5lite.NotFoundError, match="another file"):
        h5_read(tmp_path / "other.h5", kept)


def test_threads_share_the_search_for_a_references_path(file):
    with h5py.File(file, "w") as oracle:
        addresses = {h5py.h5o.get_info(oracle.create_group(f"g{n}").id).addr: f"/g{n}" for n in range(600)}
    with Session(locate(file)).reading() as volume, ThreadPoolExecutor(4) as pool:
        wanted = list(addresses)[::-75]
        assert list(pool.map(partial(path_of, volume), wanted)) == [addresses[address] for address in wanted]
