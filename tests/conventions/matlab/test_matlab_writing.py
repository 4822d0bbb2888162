"""Writing MATLAB variables, and editing MATLAB's files. mat73, matio and libhdf5 are the judges."""

import datetime
import shutil
import subprocess

import h5py
import numpy as np
import pandas as pd
import pytest

import h5lite as h5
from tests.conventions.matlab import support as matlab
from tests.conventions.matlab.support import CUBE, HEADER, ONE, cell, save
from tests.support import assert_same, read_with_h5py

TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", ">f8", "c8", "c16"]
VALUES = {
    **{f"array_{number}": CUBE.astype(dtype) for number, dtype in enumerate(TYPES)},
    **{f"scalar_{number}": np.dtype(dtype).type(1) for number, dtype in enumerate(TYPES)},
    **{
        f"shape_{number}": np.ones(shape)
        for number, shape in enumerate([(), (1,), (3,), (0,), (1, 1), (3, 1), (0, 3), (2, 1, 1)])
    },
    "numbers": [True, 1, -(2**63), 2**64 - 1, -0.0, float("nan"), 1 + 2j, None],
    "no_complex": np.empty((0, 2), "c8"),
    "texts": ["", "größe 😀", "a\0", "\ud800", np.str_("ab"), np.str_("")],
    "text_arrays": [np.array([["a", "bcd"], ["", "é"]]), np.array(["a"], object), np.array([], "U2"), np.array("ab")],
    "bytes": [b"\0\xff", bytearray(b"a"), b""],
    "nests": [[], (), [[1.5]], (1, ("a", [])), {}, [{"a": 1}, {"b": {}}]],
    "struct": {"z": {"y": [CUBE]}, "a": "text"},
}


@pytest.fixture
def mat(tmp_path):
    return tmp_path / "new.mat"


def fields_of(file, name):
    with h5py.File(file) as oracle:
        assert oracle[name].attrs["MATLAB_class"] == b"struct"
        return [b"".join(field).decode() for field in oracle[name].attrs.get("MATLAB_fields", ())]


def items_in(file):
    with h5py.File(file) as oracle:
        return len(oracle["#refs#"])


def test_values_come_back_exactly(mat):
    h5.h5_write(VALUES, mat)
    assert mat.read_bytes().startswith(b"MATLAB 7.3 MAT-file")
    assert mat.read_bytes()[124:128] == b"\0\2IM"
    assert_same(h5.h5_read(mat), VALUES)
    for name, value in VALUES.items():
        assert h5.h5_class(mat, name) == type(value).__name__
    assert read_with_h5py(mat)["array_11"].tolist() == CUBE.T.tolist()
    assert_same([h5.h5_open(mat)["shape_2"][1:], h5.h5_read(mat, "numbers", start=1)], [np.ones(2), 1])


def test_mat73_reads_what_was_written(mat):
    mat73 = pytest.importorskip("mat73")
    h5.h5_write({name: value for name, value in VALUES.items() if name.startswith(("array", "struct"))}, mat)
    h5.h5_write([1.5, "größe", np.array([True, False]), None, 2j], mat, "parts")
    theirs = mat73.loadmat(str(mat))
    for number, dtype in enumerate(TYPES):
        assert theirs[f"array_{number}"].tolist() == CUBE.astype(dtype).tolist()
    assert (theirs["struct"]["a"], theirs["struct"]["z"]["y"][0].tolist()) == ("text", CUBE.tolist())
    assert [np.asarray(part).tolist() for part in theirs["parts"]] == [1.5, "größe", [True, False], None, 2j]


@pytest.mark.skipif(not shutil.which("matdump"), reason="needs matio's tools")
def test_matio_reads_what_was_written(mat):
    h5.h5_write({"weights": CUBE[0], "label": "run", "parts": [7.5]}, mat, "s")
    shown = subprocess.check_output(["matdump", "-d", mat, "s"], text=True)
    assert shown.index("Fields[3]") < shown.index("4 5 6 7") < shown.index("run") < shown.index("7.5")


@pytest.mark.parametrize("kind", ["csc_matrix", "csr_array", "coo_matrix"])
@pytest.mark.parametrize(
    "dense", [CUBE[0] % 3, CUBE[0] > 4, CUBE[0] * 1j, CUBE[0].astype("i2"), np.zeros((2, 3), "f4")]
)
def test_sparse_matrices_keep_their_class_and_dtype(mat, kind, dense):
    matrix = getattr(pytest.importorskip("scipy.sparse"), kind)(dense)
    h5.h5_write(matrix, mat, "x")
    got = h5.h5_read(mat, "x")
    assert (type(got), h5.h5_class(mat, "x")) == (type(matrix), kind)
    assert_same(got.toarray(), dense)
    if dense.dtype.kind != "c":  # mat73 doesn't know complex ones
        assert pytest.importorskip("mat73").loadmat(str(mat))["x"].toarray().tolist() == dense.tolist()


def itself():
    items = []
    items.append(items)
    return items


REFUSED = {
    "frame": (pd.DataFrame({"a": [1]}), {}),
    "date": ([datetime.date(2020, 1, 1)], {}),
    "times": (np.array(["2020"], "M8[s]"), {}),
    "mask": (np.ma.masked_array([1, 2], [0, 1]), {}),
    "huge": (2**64, {}),
    "key": ({"two words": 1}, {}),
    "number as key": ({1: 1}, {}),
    "surrogates": ("\ud83d\ude00", {}),
    "loop": (itself(), {}),
    "codec": (CUBE, {"compress": "zstd"}),
    "dimnames": (np.ones(1), {"dimnames": [["a"]]}),
    "type": (CUBE, {"as_": "bfloat16"}),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_matlab_cannot_hold_is_refused(mat, name):
    value, options = REFUSED[name]
    with pytest.raises(h5.ConversionError, match="/x"):
        h5.h5_write(value, mat, "x", **options)
    assert not mat.exists()
    before = save(mat, old=ONE).read_bytes()
    with pytest.raises(h5.ConversionError, match="/x"):
        h5.h5_write(value, mat, "x", **options)
    assert mat.read_bytes() == before


def test_as_chooses_the_class_and_attrs_are_kept(mat):
    h5.h5_write({"n": 3, "gone": 1}, mat, "s", as_={".int": "float64", "gone": "skip"}, attrs={"by": ("me", 1)[:1]})
    assert_same([h5.h5_read(mat, "s"), h5.h5_attrs(mat, "s")], [{"n": 3}, {"by": ("me",)}])
    assert read_with_h5py(mat)["s/n", "MATLAB_class"] == b"double"


def test_the_format_follows_the_file_unless_it_is_given(file, mat):
    h5.h5_write(CUBE, mat, "x", format="hdf5")
    h5.h5_write(CUBE, mat, "y")
    assert [value.shape for value in map(read_with_h5py(mat).get, "xy")] == [CUBE.shape] * 2
    h5.h5_write([CUBE], mat, "z", format="matlab")
    assert_same(h5.h5_read(mat), {"x": CUBE, "y": CUBE, "z": [CUBE]})
    h5.h5_write(CUBE, save(file, old=ONE), "new")
    assert (file.read_bytes()[:128], read_with_h5py(file)["new"].shape) == (HEADER, CUBE.T.shape)


def test_a_value_with_its_own_class_is_stored_as_given(file, mat):
    as_, text = {".": "keep", "@MATLAB_class": "ascii[]"}, np.frombuffer("run".encode("utf-16-le"), "u2")[:, None]
    attrs = {"MATLAB_class": "struct", "MATLAB_fields": ["weights", "label"]}
    h5.h5_write({}, save(mat), "s", attrs=attrs, as_=as_ | {"@MATLAB_fields": "vlen_chars"})
    h5.h5_write(CUBE.T, mat, "s/weights", attrs={"MATLAB_class": "double"}, as_=as_)
    h5.h5_write(text, mat, "s/label", attrs={"MATLAB_class": "char", "MATLAB_int_decode": np.int32(2)}, as_=as_)
    assert_same(h5.h5_read(mat, "s"), {"weights": CUBE, "label": "run"})
    assert fields_of(mat, "s") == ["weights", "label"]
    h5.h5_write(CUBE, file, "x", attrs={"MATLAB_class": "double"})
    assert_same([h5.h5_read(file, "x"), h5.h5_attrs(file, "x")], [CUBE, {"MATLAB_class": "double"}])


def test_a_structs_list_of_fields_follows_each_edit(mat):
    save(mat, s={"z": ONE, "a": ONE, "m": ONE}, t={"k": ONE})
    h5.h5_write("new", mat, "s/b")
    h5.h5_write(2.5, mat, "s/z")
    h5.h5_move(mat, "s/a", "s/renamed")
    h5.h5_delete(mat, "s/m")
    h5.h5_write({"c": 1, "b": "merged"}, mat, "s", if_exists="merge")
    h5.h5_copy(mat, "t/k", "s/copy")
    h5.h5_move(mat, "t/k", "s/deep/er/k")
    h5.h5_create_group(mat, "s/empty")
    wanted = {"z": 2.5, "renamed": ONE, "b": "merged", "c": 1, "copy": ONE, "deep": {"er": {"k": ONE}}, "empty": {}}
    assert_same(h5.h5_read(mat), {"s": wanted, "t": {}})
    assert [fields_of(mat, name) for name in ("s", "t", "s/deep", "s/deep/er")] == [list(wanted), [], ["er"], ["k"]]
    assert fields_of(mat, "s/empty") == []


def test_a_merge_replaces_what_is_not_a_single_struct(mat):
    sparse = pytest.importorskip("scipy.sparse")
    save(mat, s={"thin": sparse.eye(2), "many": [{"a": ONE}] * 2, "one": {"a": ONE}})
    h5.h5_write({"thin": sparse.csc_matrix((3, 1)), "many": {"b": 1}, "one": {"b": 1}}, mat, "s", if_exists="merge")
    got = h5.h5_read(mat, "s")
    assert_same([got.pop("thin").toarray(), got], [np.zeros((3, 1)), {"many": {"b": 1}, "one": {"a": ONE, "b": 1}}])


def test_items_go_with_the_last_cell_that_uses_them(mat):
    h5.h5_write([1, [2, 3]], mat, "c")
    h5.h5_write([4, [5, 6]], mat, "c")
    h5.h5_copy(mat, "c", "d")
    h5.h5_delete(mat, "c")
    assert (h5.h5_read(mat), items_in(mat)) == ({"d": [4, [5, 6]]}, 5)
    h5.h5_delete(mat, "d")
    assert (items_in(mat), h5.h5_check(mat)) == (1, [])


def test_objects_survive_edits_and_a_repack(mat):
    save(mat, c=cell(["a", matlab.string(["b"])]), t=matlab.string(["kept"]))
    h5.h5_write([1], mat, "c")
    h5.h5_move(mat, "t", "s/t")
    h5.h5_repack(mat)
    assert (h5.h5_read(mat), mat.read_bytes()[:128]) == ({"c": [1], "s": {"t": "kept"}}, HEADER)


def test_elements_are_assigned_along_matlabs_axes(mat):
    wanted = {"cube": CUBE + 1j, "row": np.arange(4, dtype="i2"), "flags": CUBE[0] > 5}
    h5.h5_write(wanted, mat)
    with h5.h5_open(mat) as handle:
        for holder in (handle, wanted):
            holder["cube"][1, :, [3, 0]] = [[-1, -2, -3], [-4, -5, -6j]]
            holder["cube"][CUBE < 2] = [7, 8]
            holder["row"][::-2] = [9, 8]
            holder["flags"][0] = True
    assert_same(h5.h5_read(mat), wanted)
    assert read_with_h5py(mat)["row"].tolist() == [[0], [8], [2], [9]]
    with pytest.raises(h5.ConversionError, match="int16"):
        h5.h5_open(mat)["row"][0] = 0.5


EDITS = {
    "resize": lambda file: h5.h5_resize(file, "x", (2, 1)),
    "append": lambda file: h5.h5_append(ONE, file, "x"),
    "new log": lambda file: h5.h5_append(1.5, file, "log"),
    "field of a struct array": lambda file: h5.h5_delete(file, "many/a"),
    "into a struct array": lambda file: h5.h5_write({"b": 1}, file, "many/"),
    "class": lambda file: h5.h5_write("single", file, "x", "MATLAB_class"),
    "no class": lambda file: h5.h5_delete(file, "x", "MATLAB_class"),
    "items": lambda file: h5.h5_delete(file, "#refs#"),
    "subsystem": lambda file: h5.h5_move(file, "#subsystem#/MCOS", "y"),
    "name": lambda file: h5.h5_move(file, "x", "2nd"),
    "link": lambda file: h5.h5_link(file, "s/link", "x"),
    "plain field": lambda file: h5.h5_write(CUBE, file, "s/b", format="hdf5"),
    "object into another file": lambda file: h5.h5_copy(file, "text", "text", to_file=file.with_name("other.h5")),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_that_matlab_could_not_read_is_refused(mat, name):
    before = save(mat, x=ONE, s={"a": ONE}, many=[{"a": ONE}] * 2, text=matlab.string(["a"])).read_bytes()
    with pytest.raises(h5.ConversionError, match="MATLAB"):
        EDITS[name](mat)
    assert mat.read_bytes() == before
