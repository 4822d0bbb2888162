"""Group, Dataset and attribute handles."""

import pickle

import numpy as np
import pandas as pd
import pytest

import h5lite
from h5lite import Dataset, Group, h5_open, h5_write
from tests.support import assert_same

CUBE = np.arange(210.0).reshape(7, 6, 5) / 4
FRAME = pd.DataFrame({"n": range(7), "s": list("abcdefg"), "k": pd.Categorical(list("xyxyxyx"))})
MASK = np.array([1, 0, 0, 1, 1, 0, 1], bool)


@pytest.fixture(params=["none", h5lite.h5_compression(chunk_size=100)], ids=["contiguous", "chunked"])
def handle(request, file):
    values = {"cube": CUBE, "frame": FRAME, "named": FRAME.set_index("s"), "g": {"one": 1, "inner": {}}}
    h5_write(values, file, compress=request.param)
    return h5_open(file)


@pytest.mark.parametrize(
    "key",
    [
        *(
            np.s_[...],
            (),
            np.s_[-1],
            np.s_[1, 2, 3],
            np.s_[::-2, 1:5:3],
            np.s_[..., 1],
            np.s_[5:2],
            np.s_[np.int8(2), ...],
        ),
        *(
            np.s_[[5, 0, 5, -1]],
            np.s_[:, [], 1],
            np.s_[MASK, ::2],
            np.s_[1, :, [4, 0]],
            np.s_[:, 1, [4, 0]],
            np.s_[[1, 2], ..., 0],
        ),
    ],
)
def test_indexing_follows_numpy(handle, key):
    assert_same(handle["cube"][key], CUBE[key])


@pytest.mark.parametrize("key", [7, (0, 0, 0, 0), ([0], [0]), [7], MASK[1:], 0.5, (..., ...)])
def test_a_bad_index_is_an_index_error(handle, key):
    with pytest.raises(IndexError):
        handle["cube"][key]


@pytest.mark.parametrize("rows", [np.s_[:], np.s_[::-3], np.s_[2:2], [4, 1], MASK])
def test_a_tables_rows_and_columns(handle, rows):
    for name, frame in {"frame": FRAME, "named": FRAME.set_index("s")}.items():
        expected = frame.iloc[rows]
        pd.testing.assert_frame_equal(handle[name][rows], expected)
        pd.testing.assert_series_equal(handle[name][rows, "k"], expected.k)
    assert_same(handle["frame"][["k", "n"]], FRAME[["k", "n"]])
    assert_same(handle["frame"][3], FRAME.iloc[3:4])


def test_a_dataset_describes_itself(handle):
    cube, frame = handle["cube"], handle["frame"]
    assert (cube.shape, cube.dtype, cube.ndim, len(cube)) == ((7, 6, 5), "f8", 3, 7)
    assert cube.chunks == h5lite.h5_inspect(handle, "cube").chunk_dims
    assert (frame.shape, frame.dtype) == ((7,), np.dtype([("n", "i8"), ("s", object), ("k", object)]))
    assert np.asarray(frame)[1].tolist() == (1, "b", "y")
    assert_same(np.asarray(cube, "f4"), CUBE.astype("f4"))
    assert_same(pickle.loads(pickle.dumps(cube))[0], CUBE[0])
    assert (handle["g/one"][()], frame._ipython_key_completions_()) == (1, ["n", "s", "k"])
    assert repr(cube).endswith("shape (7, 6, 5), float64>")
    with pytest.raises(TypeError, match="single value"):
        len(handle["g/one"])


def test_a_group_is_a_mutable_mapping(handle):
    group = handle["g"]
    assert (type(group), type(group["one"]), group["../cube"], group["/g"]) == (Group, Dataset, handle["cube"], group)
    assert (list(handle.groups()), list(handle.datasets())) == (["g"], ["cube", "frame", "named"])
    assert handle._ipython_key_completions_() == ["cube", "frame", "named", "g"]
    group.update({"two": [2], "deep/three": 3})
    del group["inner"]
    assert (list(group), "two" in group, 2 in group, group.get("no")) == (["one", "two", "deep"], True, False, None)
    assert (group.pop("two"), group.pop("two", 0), group.popitem()) == ([2], 0, ("deep", {"three": 3}))
    with pytest.raises(KeyError):
        del group["two"]
    group.clear()
    assert len(group) == 0


def test_attributes_are_a_mutable_mapping(handle):
    attrs = handle["named"].attrs
    attrs.update(unit="m", gains=(1, 2))
    del attrs["unit"]
    assert (dict(attrs), len(attrs), "unit" in attrs, repr(attrs)) == ({"gains": (1, 2)}, 1, False, "{'gains': (1, 2)}")
    assert handle.attrs("named") == handle["named"][:1].attrs == {"gains": (1, 2)}
    with pytest.raises(KeyError):
        attrs["unit"]


def test_a_handle_shows_what_is_there_now_until_its_file_is_closed(handle):
    cube = handle["cube"]
    handle["cube"] = [1, 2]
    assert cube[:] == [1, 2]
    handle.close()
    with pytest.raises(ValueError, match="closed"):
        cube[0]
    assert "closed" in repr(cube)


@pytest.mark.parametrize(
    "value", [CUBE, FRAME, FRAME.n, list("abcdefg"), b"abc"], ids=lambda value: type(value).__name__
)
def test_iterating_gives_what_each_index_gives(file, value, monkeypatch):
    monkeypatch.setattr("h5lite._api.dataset._ITERATED_BYTES", 500)
    h5_write(value, file, "x")
    dataset = h5_open(file)["x"]
    assert_same(list(dataset), [dataset[at] for at in range(len(value))])


def test_pandas_takes_a_dataset_as_an_array(handle):
    handle["vector"] = np.arange(3)
    assert_same(pd.Series(handle["vector"]), pd.Series(np.arange(3)))


def test_a_plain_array_never_invents_a_masked_value(file):
    h5_write({name: np.ma.array([1, 2], name, mask=[0, 1]) for name in ("f4", "i4")}, file)
    assert_same(np.asarray(h5_open(file)["f4"]), np.array([1, np.nan], "f4"))
    with pytest.raises(h5lite.ConversionError, match="data.h5: /i4: .*masked"):
        np.asarray(h5_open(file)["i4"])


def test_a_handle_as_a_value_brings_its_attributes_and_labels(handle):
    handle.write(np.eye(2), "g/eye", attrs={"unit": "m"}, dimnames=[["a", "b"], None])
    handle["g"].attrs["by"] = handle["g/one"].attrs["by"] = "me"
    handle["again"] = handle["g"]
    assert (handle.attrs("again"), handle.attrs("again/one")) == ({"by": "me"}, {"by": "me"})
    assert (handle.attrs("again/eye"), handle.dimnames("again/eye")) == ({"unit": "m"}, [["a", "b"], None])
    handle.write(handle["g/eye"], "changed", attrs={"unit": "cm"})
    assert handle.attrs("changed") == {"unit": "cm"}


def test_h5pys_habits_get_a_way_on(handle):
    with pytest.raises(AttributeError, match="no attribute 'create_dataset'. Assign"):
        handle["g"].create_dataset("x")
    assert handle.get("cube/child", 7) == handle.get("nothing", 7) == 7


def test_a_handle_whose_object_has_gone_still_shows(handle):
    cube = handle["cube"]
    assert cube == handle["cube"]
    del handle["cube"]
    assert repr(cube).endswith("not readable now>") and cube._repr_html_() is None
