"""Each edit of a table, cut short by a kill or a power cut, leaves the old table or the new one."""

import h5py
import pandas as pd
import pytest

from h5lite import h5_append, h5_delete, h5_open, h5_read, h5_write
from tests.edit.support import THOROUGH, Memory, audit, contents
from tests.edit.test_crashes import _record_barriers, assert_each_is_old_or_new, crash_images, mended, recorded  # noqa: F401
from tests.values.tables.support import FORMS, assert_valid

FRAME = pd.DataFrame({"n": [1, 2, 3], "kind": pd.Categorical(["a", "", "a"])}, ["p", "q", None])
EDITS = {
    "append": lambda file: h5_append(pd.DataFrame({"n": [2**40], "kind": ["new"]}, ["r"]), file, "t"),
    "assign": lambda file: h5_open(file)["t"].__setitem__((slice(1), "n"), 999),
    "add a column": lambda file: h5_open(file)["t"].__setitem__("more", ["x", None, "x"]),
    "replace a column": lambda file: h5_open(file)["t"].__setitem__("kind", 0.5),
    "delete a column": lambda file: h5_delete(file, "t", columns=["kind"]),
    "delete rows": lambda file: h5_delete(file, "t", where="n == 2"),
}


def _without_references(found):
    """They are compared by their targets' names, which a replaced column's categories lose a moment before it goes."""
    return {key: value for key, value in found.items() if key[1:] not in (("CATEGORIES",), ("SEARCH_INDEX_LIST",))}


def _seen(file):
    return repr(h5_read(file, "t").to_dict()), h5_read(file, "t", where="n > 2").index.tolist()


@FORMS
@pytest.mark.parametrize("name", EDITS)
def test_a_crash_leaves_the_old_table_or_the_new(name, form):
    old, new = recorded("ours", lambda file: h5_write(FRAME, file, "t", format=form), EDITS[name])
    states, values = [contents(old), contents(new)], [_seen(old), _seen(new)]
    assert values[0] != values[1]
    images = list(crash_images(old.getvalue(), new.log).items())
    found = set()
    for image, is_at_barrier in (
        images if THOROUGH else [pair for at, pair in enumerate(images) if pair[1] or not at % 9]
    ):
        file = Memory(image)
        assert_each_is_old_or_new(*map(_without_references, (contents(file), *states)))
        state = states.index(contents(whole := mended(file)))
        found.add(state)
        assert _seen(file) == values[state]
        if is_at_barrier:
            audit(whole, interrupted=True)
        if is_at_barrier and form == "columns":
            assert_valid(whole, "t")
    assert found == {0, 1}


def test_for_libhdf5_the_row_count_commits_an_append():
    old, new = recorded("ours", lambda file: h5_write(FRAME, file, "t", format="columns"), EDITS["append"])
    found = set()
    for image in crash_images(old.getvalue(), new.log):
        with h5py.File(Memory(image)) as judge:
            table = judge["t"]
            kinds, rows = judge[table["kind"].attrs["CATEGORIES"]][:], slice(table.attrs["NROWS"])
            found.add(tuple(zip(table["n"][rows].tolist(), kinds[table["kind"][rows]], strict=True)))
    assert found == {(before := ((1, b"a"), (2, b""), (3, b"a"))), (*before, (2**40, b"new"))}
