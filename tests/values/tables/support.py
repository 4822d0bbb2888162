"""H5Col's rules, checked with libhdf5, and tables as another program writes them."""

import h5py
import numpy as np
import pandas as pd
import pytest

FORMS = pytest.mark.parametrize("form", [None, "columns"], ids=["compound", "columns"])


def assert_frames(got, want):
    pd.testing.assert_frame_equal(got, want, check_exact=True)


def assert_valid(file, name="x"):
    """The draft's consistency requirements, and that every index of minima and maxima is current and true."""
    with h5py.File(file, "r") as judge:
        table = judge[name]
        rows = table.attrs["NROWS"]
        assert (table.attrs["CLASS"], table.attrs["VERSION"], rows.dtype) == (b"COLUMN_TABLE", b"1.0", np.uint64)
        names = [name.decode() for name in table.attrs.get("column-order", [])]
        assert sorted(names) == sorted(set(table) - {"CATEGORIES", "SEARCH_INDEXES"})
        columns = [table[name] for name in names if isinstance(table[name], h5py.Dataset)]
        assert len({column.shape for column in columns}) <= 1
        levels = [judge[reference] for reference in table.attrs.get("INDEX_COLUMNS", [])]
        assert all(level in columns for level in levels)
        for column in columns:
            _assert_valid_column(table, column, int(rows))
        for name in set(names) - {column.name.rpartition("/")[2] for column in columns}:
            _assert_valid_lists(table[name], int(rows))
        for subgroup, attribute in (("CATEGORIES", "CATEGORIES"), ("SEARCH_INDEXES", "SEARCH_INDEX_LIST")):
            used = {judge[ref].name for column in columns for ref in np.ravel(column.attrs.get(attribute, []))}
            assert used == {member.name for member in table.get(subgroup, {}).values()}


def _assert_valid_column(table, column, rows):
    values, has_fill = column[:rows], column.id.get_create_plist().fill_value_defined() == 2
    assert len(values) == rows
    assert has_fill == (column.dtype != bool)
    if "CATEGORIES" in column.attrs:
        count = len(table.file[column.attrs["CATEGORIES"]])
        assert not 0 <= column.fillvalue < count
        assert np.all((values == column.fillvalue) | ((values >= 0) & (values < count)))
    for index in (table.file[reference] for reference in column.attrs.get("SEARCH_INDEX_LIST", [])):
        if index.attrs["KIND"] == b"CHUNK_MINMAX":
            assert (index.attrs["SOURCE_GENERATION"], index.attrs["SOURCE_NROWS"]) == (table.attrs["GENERATION"], rows)
            assert index.dtype["min"] == index.dtype["max"] == column.dtype
            assert repr(index[:].tolist()) == repr(np.array(entries_of(column, rows), index.dtype).tolist())


def entries_of(column, rows):
    entries, fill = [], None if column.dtype == bool else column.fillvalue
    for start in range(0, rows, column.chunks[0]):
        chunk = column[start : min(rows, start + column.chunks[0])]
        is_nan = chunk != chunk
        is_fill = is_nan if fill != fill else chunk == fill
        values = chunk[~is_nan & ~is_fill].tolist() or [fill]
        entries.append((min(values), max(values), is_nan.sum(), is_fill.sum(), len(chunk)))
    return entries


def _assert_valid_lists(group, rows):
    offsets = group["OFFSETS"][: rows + 1].astype(np.int64)
    assert (len(offsets), offsets[0], group["OFFSETS"].dtype) == (rows + 1, 0, np.uint64)
    assert np.all(np.diff(offsets) >= 0)
    if "MASK" in group:
        assert not np.diff(offsets)[~group["MASK"][:rows]].any()
    items = group["CHARS" if group.attrs["CLASS"] == b"STRING_VALUES" else "VALUES"]
    if isinstance(items, h5py.Group):
        _assert_valid_lists(items, offsets[-1])
    else:
        assert len(items) >= offsets[-1]


def _column(group, name, values, dtype, fill=None):
    return group.create_dataset(name, data=np.array(values, dtype), chunks=(2,), maxshape=(None,), fillvalue=fill)


def _lists(group, name, offsets, kind="LIST_COLUMN"):
    lists = group.create_group(name)
    lists.attrs.update({"CLASS": np.bytes_(kind), "KIND": np.bytes_("OFFSETS")})
    _column(lists, "OFFSETS", offsets, "u8")
    return lists


def write_foreign(file, name="x"):
    """Three rows, and a fourth that is only reserved. Gives the frame that they stand for."""
    with h5py.File(file, "w") as judge:
        table = judge.require_group(name)
        table.attrs.update(CLASS=np.bytes_("COLUMN_TABLE"), VERSION=np.bytes_("1.0"), TITLE="Runs")
        table.attrs.update(NROWS=np.uint64(3), GENERATION=np.uint64(7))
        key = _column(table, "key", [b"a", b"b", b"c", b"z"], "S1", b"")
        count = _column(table, "count", [1, -127, 3, 99], "i1", -127)
        _column(table, "energy", [0.5, 9.969209968386869e36, 2, 9], ">f4", 9.969209968386869e36)
        _column(table, "ok", [True, False, True, True], bool)
        _column(table, "maybe", [1, 2, 0, 0], h5py.enum_dtype({"FALSE": 0, "TRUE": 1, "MISSING": 2}, "i1"), 2)
        _column(table, "state", [7, 0, 5, 5], h5py.enum_dtype({"MISSING": 0, "off": 5, "on": 7}, "u1"), 0)
        _column(table, "note", ["é", "", "long", "z"], h5py.string_dtype(), b"")
        _column(table, "when", [0, 86400, -1, 0], "i8", -1).attrs["units"] = "seconds since 1970-01-01T00:00:00Z"
        _column(table, "raw", [b"ab", b"--", b"\0\0", b"zz"], "V2", np.void(b"--"))
        sizes = table.create_dataset("CATEGORIES/sizes", data=np.array([b"S", b"M"]))
        sizes.attrs["ordered"] = True
        for shared in ("size", "fit"):
            _column(table, shared, [1, 255, 0, 0], "u1", 255).attrs["CATEGORIES"] = sizes.ref
        readings = _lists(table, "readings", [0, 2, 2, 2, 3])
        _column(readings, "MASK", [True, False, True, True], bool)
        _column(readings, "VALUES", [4, -127, 9], "i1", -127)
        words = _lists(_lists(table, "tags", [0, 1, 1, 3]), "VALUES", [0, 2, 2, 3], "STRING_VALUES")
        _column(words, "CHARS", list("éx".encode()), "u1")
        members = [("min", "i1"), ("max", "i1"), ("nan_count", "u8"), ("fill_count", "u8"), ("n", "u8")]
        index = _column(table, "SEARCH_INDEXES/of_count", entries_of(count, 3), members)
        index.attrs.update(KIND=np.bytes_("CHUNK_MINMAX"), SOURCE_GENERATION=np.uint64(7), SOURCE_NROWS=np.uint64(3))
        count.attrs.create("SEARCH_INDEX_LIST", [index.ref], dtype=h5py.ref_dtype)
        table.attrs.create("INDEX_COLUMNS", [key.ref], dtype=h5py.ref_dtype)
        order = ["count", "key", "energy", "ok", "maybe", "state", "note", "when", "size", "fit", "readings", "tags"]
        order.append("raw")
        table.attrs["column-order"] = np.array(order, "S")
    size = pd.Categorical(["M", None, "S"], ["S", "M"], ordered=True)
    columns = {
        "count": pd.array([1, None, 3], "Int64"),
        "energy": np.array([0.5, np.nan, 2], "f4"),
        "ok": [True, False, True],
        "maybe": pd.array([True, None, False], "boolean"),
        "state": pd.Categorical(["on", None, "off"]),
        "note": ["é", None, "long"],
        "when": np.array([0, 86400, "NaT"], "M8[s]"),
        "size": size,
        "fit": size,
        "readings": [[4, None], None, []],
        "tags": [["é"], [], ["", "x"]],
        "raw": [b"ab", None, b"\0\0"],
    }
    return pd.DataFrame(columns, pd.Index(["a", "b", "c"], name="key"))
