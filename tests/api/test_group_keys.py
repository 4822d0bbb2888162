"""A group's handle as the dict, or the list, that was stored."""

import datetime as dt
from collections import Counter

import h5py
import numpy as np
import pandas as pd
import pytest

from h5lite import ConversionError, FormatError, NotFoundError, h5_check, h5_link, h5_open, h5_read, h5_write
from tests.support import assert_same

KEYED = {2020: 1, "2020": 2, ("a", 1): 3, None: 4, "train/loss": 5, "/abs/a.csv": 6, "..": 7, dt.date(2020, 1, 1): 8}


@pytest.mark.parametrize("value", [KEYED, dict.fromkeys(range(30), 0)])
def test_a_key_finds_changes_and_deletes_its_member(file, value):
    h5_write(value, file, "g")
    group, model = h5_open(file)["g"], dict(value)
    assert list(group) == list(model) and {key: group[key][()] for key in group} == model
    for number, key in enumerate(list(model)[:8]):
        group[key] = model[key] = -number
    group.update(dict.fromkeys(list(model)[3:6], "new"))
    model.update(dict.fromkeys(list(model)[3:6], "new"))
    group[1999] = model[1999] = 0.5
    assert h5_read(file, "g") == model and group[1999.0] == group[np.int64(1999)] == 0.5
    for key in list(model)[:8]:
        assert key in group and group.pop(key) == model.pop(key)
    assert h5_read(file, "g") == model and 77 not in group and group.get(77) is None
    with pytest.raises(NotFoundError, match="no such key as 77"):
        group[77]


def test_an_empty_key_is_not_the_group_itself(file):
    h5_write({"a": 1}, file, "runs")
    runs = h5_open(file)["runs"]
    with pytest.raises(NotFoundError):
        del runs[""]
    assert "" not in runs and runs.get("") is None
    runs[""] = {"b": 2}
    assert h5_read(file, "runs") == {"a": 1, "": {"b": 2}} and runs[""] == {"b": 2}


def test_a_path_finds_a_key_with_a_slash(file):
    h5_write({"m": {"train": 1, "train/loss": 2, "a/b": {"c": 3}, "/abs/x": 4}}, file)
    assert [h5_read(file, name) for name in ("m/train/loss", "m/a/b/c", "m//abs/x")] == [2, 3, 4]
    h5_write(5, file, "m/train/loss")
    assert h5_read(file, "m") == {"train": 1, "train/loss": 5, "a/b": {"c": 3}, "/abs/x": 4}


@pytest.mark.parametrize("kind", [list, tuple])
def test_a_list_is_a_list_however_it_is_stored(file, kind):
    values = {"even": kind([n, n + 1] for n in range(12)), "ragged": kind([n] * (n + 2) for n in range(12))}
    h5_write(values, file)
    for name, value in values.items():
        handle = h5_open(file)[name]
        assert (len(handle), list(handle), list(reversed(handle))) == (12, list(value), list(value[::-1]))
        assert (handle[-1], handle[9:], handle[3, 1]) == (value[-1], value[9:], value[3][1])
        assert handle[[2, 0, 2]] == kind([value[2], value[0], value[2]])
        assert h5_read(file, name, start=10) == value[10] and h5_read(file, name, start=9, count=9) == value[9:]
        assert h5_read(file, name, start=(4, 1), count=1) == value[4][1:2]
        with pytest.raises(IndexError, match=rf"data\.h5: /{name}: index 12 is out of range"):
            handle[12]
    assert h5_read(file, count=2) == {name: value[:2] for name, value in values.items()}


def test_a_list_in_a_group_is_changed_by_position(file):
    h5_write([{"a": 1}, [1, 2], "x", 4.5], file, "items")
    items = h5_open(file)["items"]
    items[-1] = None
    del items[1]
    items["0"]["a"] = 2
    assert (items.pop(1), h5_read(file, "items"), list(items.keys())) == ("x", [{"a": 2}, None], ["0", "1"])


@pytest.mark.parametrize("value", [[[1], [2, 3]], (1, "a"), Counter("aab"), KEYED, {1, "a"}], ids=type)
def test_an_assigned_group_keeps_its_class_and_keys(file, value):
    handle = h5_open(file)
    handle["a"] = value
    handle["b"] = handle["a"]
    assert type(handle.read("b")) is type(value) and handle.read("b") == value


def test_a_swap_works_for_handles_inside_dicts(file):
    root = h5_open(file)
    root.update(a=1, b=2)
    root["a"], root["b"] = {"was": root["b"]}, {"was": root["a"]}
    assert h5_read(file) == {"a": {"was": 2}, "b": {"was": 1}}


def test_swaps_and_rotations_work(file, tmp_path):
    frame = pd.DataFrame({"n": [1, 2]}, ["p", "q"])
    h5_write({"a": frame, "b": {"x": [1]}, "c": "text"}, file)
    one, other = h5_open(file), h5_open(tmp_path / "other.h5")
    one["c"].attrs["unit"], other["z"] = "m", 9
    one["a"], one["b"], one["c"] = one["b"], one["c"], one["a"]
    assert_same(h5_read(file), {"a": {"x": [1]}, "b": "text", "c": frame})
    assert one.attrs("b") == {"unit": "m"}
    one["a"], other["z"] = other["z"], one["a/x"]
    with one.transaction():
        one["a"], one["b"] = one["b"], one["a"]
    one.update(a=one["c"], c=one["a"])
    assert_same(h5_read(file), {"a": frame, "b": 9, "c": "text"})
    assert other.read() == {"z": [1]} and h5_check(file) == [] and len(list(tmp_path.iterdir())) == 2


def test_a_handle_whose_value_was_replaced_is_not_stored_as_the_new_one(file):
    handle = h5_open(file)
    handle["a"] = 1
    old = handle["a"]
    handle["a"] = 2
    with pytest.raises(ConversionError, match="/a: this handle was taken before"):
        handle["backup"] = old
    handle["backup"] = handle["a"]
    assert h5_read(file) == {"a": 2, "backup": 2}


@pytest.mark.parametrize("key", ["b", "deep/b"])
def test_update_is_all_or_nothing(file, key):
    h5_write({"a": 1}, file, attrs={"a": 1})
    for mapping in h5_open(file), h5_open(file).attrs:
        with pytest.raises(ConversionError):
            mapping.update({"a": 2, key: object()})
        assert dict(mapping.items()) == {"a": 1}


def test_clear_and_update_commit_once(file, monkeypatch):
    syncs = {}
    for count in (3, 30):
        h5_write({"g": {}}, file)
        group, members, calls = h5_open(file)["g"], {f"k{n}": [n] for n in range(count)}, []
        with monkeypatch.context() as patch:
            patch.setattr("h5lite._session.connection.Connection.barrier", lambda self, calls=calls: calls.append(1))
            for mapping in group, group.attrs:
                mapping.update(members)
                assert len(mapping) == count
                mapping.clear()
                assert len(mapping) == 0
        syncs[count] = len(calls)
    assert 0 < syncs[30] <= syncs[3] + 8


def test_a_mistyped_path_is_not_an_empty_file(file):
    for call in (list, len, dict, lambda handle: handle.attrs.clear()):
        with pytest.raises(FileNotFoundError):
            call(h5_open(file))
    assert "x" not in h5_open(file) and not file.exists()


def test_labels_are_not_counted_and_damage_is_not_hidden(file):
    h5_write({"t": pd.Series([1], ["a"]), "own_names": 1, "x": 2}, file)
    h5_link(file, "lost", "nowhere")
    handle = h5_open(file)
    assert (len(handle), list(handle)) == (4, ["t", "own_names", "x", "lost"])
    assert list(dict(handle.items())) == ["t", "own_names", "x"]
    with h5py.File(file) as oracle:
        address = h5py.h5o.get_info(oracle["x"].id).addr
    raw = bytearray(file.read_bytes())
    raw[address + 20] ^= 1
    file.write_bytes(raw)
    with pytest.raises(FormatError, match="/x"):
        handle.items()
