"""`File`: the verbs as methods, the working group, and the life of a handle."""

import inspect

import numpy as np
import pandas as pd
import pytest

import h5lite
from h5lite import ConversionError, File, NotAGroupError, NotFoundError, UnsupportedError, h5_ls, h5_open, h5_read
from tests.storage.support import lock_on
from tests.support import assert_same

NOT_ABOUT_A_FILE = {"h5_open", "h5_compression", "h5_threads"}
VERBS = [name for name in h5lite.__all__ if name.startswith("h5_") and name not in NOT_ABOUT_A_FILE]
LOOKS = "read attrs exists is_group is_dataset names attr_names dim length typeof class dimnames datatype inspect dump"


def method_of(handle, verb):
    return getattr(handle, "class_" if verb == "h5_class" else verb[3:])


@pytest.fixture
def handle(file):
    handle = h5_open(file)
    handle.write({"top": 1, "run": {"seed": 7, "inner": {"x": 2}}})
    handle.write(np.eye(2), "run/matrix", attrs={"unit": "cm"}, dimnames=[["a", "b"], None])
    return handle


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_is_a_method_with_the_same_arguments(handle, verb):
    wanted = [name for name in inspect.signature(getattr(h5lite, verb)).parameters if name != "file"]
    assert list(inspect.signature(method_of(handle, verb)).parameters) == wanted
    assert verb in method_of(handle, verb).__doc__


@pytest.mark.parametrize("verb", [f"h5_{name}" for name in LOOKS.split()])
def test_looking_follows_the_working_group(file, handle, verb):
    handle.cd("run/inner")
    assert_same(method_of(handle, verb)("../matrix"), getattr(h5lite, verb)(file, "run/matrix"))
    assert_same(method_of(handle, verb)(name="/run/matrix"), getattr(h5lite, verb)(file, "run/matrix"))


@pytest.mark.parametrize("verb", ["h5_ls", "h5_str", "h5_names", "h5_attrs", "h5_attr_names", "h5_dump"])
def test_the_name_defaults_to_the_working_group(file, handle, verb):
    handle.cd("run")
    handle.write("me", attr="by")
    assert method_of(handle, verb)() == getattr(h5lite, verb)(file, "run") != getattr(h5lite, verb)(file)


def test_changes_follow_the_working_group(file, handle):
    handle.cd("run/inner")
    handle.write(data=3, name="y")
    handle.append(4, "log")
    handle.create_group("g")
    handle.move("x", "g/x")
    handle.copy("../seed", "seed")
    handle.link("up", "../seed")
    handle.link("same", "y", kind="hard")
    handle["item"] = 5
    handle.delete("y")
    handle.copy("g", "g", to_file=file.parent / "other.h5")
    for call in handle.create_file, handle.clear, handle.repack:
        call()
    assert handle.check() == []
    assert h5_read(file, "run/inner") == {"log": [4], "g": {"x": 2}, "seed": 7, "up": 7, "same": 3, "item": 5}
    assert h5_read(file.parent / "other.h5") == {"g": {"x": 2}}


def test_a_write_with_no_name_goes_into_the_working_group_as_into_the_root(file, handle):
    handle.cd("run")
    handle.write({"seed": 8, "inner": {"y": 3}})
    assert (h5_ls(file, "run"), handle.read("seed")) == (["inner", "inner/y", "matrix", "seed"], 8)
    with pytest.raises(ConversionError, match="only a mapping"):
        handle.write(5)


def test_cd_and_pwd(handle):
    steps = {"run": "/run", "inner": "/run/inner", "..": "/run", "./inner/": "/run/inner", "/run": "/run", "../": "/"}
    for name, wanted in steps.items():
        handle.cd(name)
        assert handle.pwd() == wanted
    handle.cd("run")
    member = handle["inner"]
    for name, error in ("nothing", NotFoundError), ("seed", NotAGroupError):
        with pytest.raises(error, match=f"/run/{name}"):
            handle.cd(name)
    assert (handle.pwd(), list(handle)) == ("/run", ["seed", "inner", "matrix"])
    handle.cd()
    assert (handle.pwd(), list(member)) == ("/", ["x"])


def test_closing_ends_the_handle_and_all_that_came_from_it(file, handle):
    with handle:
        dataset, attrs = handle["run/matrix"], handle.attrs
        handle.close()
        assert lock_on(file) == "free"
    handle.close()
    for call in handle.ls, handle.sync, handle.cd, handle.__enter__, attrs, lambda: dataset[0], lambda: h5_ls(handle):
        with pytest.raises(ValueError, match=r"data\.h5 has been closed"):
            call()
    assert "closed" in repr(handle)


def test_blocks_nest_and_the_outermost_closes(file, handle):
    with handle:
        with handle as same:
            assert isinstance(same, File)
        assert (handle.read("top"), lock_on(file)) == (1, "shared")
    assert not handle


def test_a_block_is_not_a_transaction(file, handle):
    with pytest.raises(ConversionError), handle:
        handle.write(2, "top")
        handle.write(object(), "top")
    assert (h5_read(file, "top"), lock_on(file)) == (2, "free")


def test_a_handles_own_objects_can_be_written_through_it(file, handle):
    frame = pd.DataFrame({"a": [1, 2]})
    with handle:
        handle["frame"] = frame
        handle["twin"] = handle["frame"]
        assert_same(handle.read("twin"), frame)
    assert h5lite.h5_check(file) == []


def test_mode_r_refuses_every_change(file, handle):
    before, reader = file.read_bytes(), h5_open(file, "r")
    calls = reader.create_file, reader.repack, reader.clear, lambda: reader.delete("top"), lambda: reader.pop("top")
    for call in *calls, lambda: reader.append(1, "log"), lambda: reader.attrs.update(a=1):
        with pytest.raises(UnsupportedError, match=r"data\.h5.*mode 'r\+'"):
            call()
    reader.sync()
    assert file.read_bytes() == before


def test_bad_arguments_to_h5_open(file):
    with pytest.raises(ValueError, match="mode='rw'"):
        h5_open(file, "rw")
    with pytest.raises(TypeError, match="must be an Access"):
        h5_open(file, "w", access={"sync": "never"})
    assert not file.exists()
