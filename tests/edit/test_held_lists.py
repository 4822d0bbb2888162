"""A dense list whose changes a transaction holds, once they outnumber its stored entries."""

from contextlib import suppress

import h5py

from h5lite import h5_open, h5_read, h5_write


def test_stored_and_held_members_are_both_found_and_keep_their_order(file):
    expected = {f"old{n}": n for n in range(10)}
    h5_write(expected, file, "g")
    with h5_open(file) as handle, handle.transaction():
        for n in range(15):
            handle[f"g/new{n}"] = expected[f"new{n}"] = n
        with suppress(KeyError), handle.transaction():
            handle["g/dropped"] = 0
            del handle["g/old1"]
            raise KeyError
        handle["g/old2"] = expected["old2"] = -2
        del handle["g/old3"], expected["old3"]
        assert [f"g/{name}" in handle for name in ("old1", "old3", "new3", "dropped")] == [True, False, True, False]
    h5_write(1, file, "g/a")
    with h5py.File(file, "r+") as theirs:
        theirs["g/b"] = 2
        assert list(theirs["g"]) == [*expected, "a", "b"]
    assert h5_read(file, "g") == expected | {"a": 1, "b": 2}


def test_a_path_leads_to_the_group_that_has_it_now(file):
    h5_write({f"g{n}": {"n": n} for n in range(10)}, file)
    with h5_open(file) as handle, handle.transaction():
        handle["g0/first"] = 1
        handle.move("g0", "was")
        handle.move("g1", "g0")
        handle["g0/second"] = 2
    assert h5_read(file, "was") == {"n": 0, "first": 1}
    assert h5_read(file, "g0") == {"n": 1, "second": 2}
