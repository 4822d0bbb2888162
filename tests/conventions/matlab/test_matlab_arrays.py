"""MATLAB v7.3 files, laid out here with h5py as MATLAB lays them out."""

import io
import itertools
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress

import h5py
import numpy as np
import pytest

import h5lite as h5
from tests.support import assert_same

HEADER = b"MATLAB 7.3 MAT-file, HDF5 schema 1.00 .".ljust(116) + bytes(8) + b"\0\2IM"
CUBE = np.arange(24.0).reshape(2, 3, 4)
CLASSES = {"float64": "double", "float32": "single", "bool": "logical", "complex128": "double"}
ONE = np.ones((1, 1))
NUMBERS = itertools.count()


def mark(node, name, **more):
    node.attrs.update(MATLAB_class=np.bytes_(name), **more)
    return node


def put_referenced(group, name, items):
    store, cells = group.file.require_group("#refs#"), np.empty(items.shape, h5py.ref_dtype)
    for at in np.ndindex(items.shape):
        cells[at] = put(store, str(next(NUMBERS)), items[at]).ref
    return group.create_dataset(name, data=cells.T)


def cell(*rows):
    items = np.empty((len(rows), len(rows[0])), object)
    for row, column in np.ndindex(items.shape):
        items[row, column] = rows[row][column]
    return items


def struct(group, name, fields):
    node, names = mark(group.create_group(name), "struct"), np.empty(len(fields), h5py.vlen_dtype("S1"))
    for at, field in enumerate(fields):
        names[at] = np.frombuffer(field.encode(), "S1")
    node.attrs["MATLAB_fields"] = names
    return node


def put(group, name, value):
    """A tuple stands for a char matrix, a list of dicts for a struct array, and an array of objects for a cell."""
    if isinstance(value, dict | list):
        node = struct(group, name, value if isinstance(value, dict) else value[0])
        for field in value if isinstance(value, dict) else ():
            put(node, field, value[field])
        for field in value[0] if isinstance(value, list) else ():
            put_referenced(node, field, cell([item[field] for item in value]))
        return node
    is_text = isinstance(value, str | tuple)
    if is_text:
        value = np.array([np.frombuffer(row.encode("utf-16-le"), "u2") for row in np.atleast_1d(value)])
    kind = "char" if is_text else "cell" if value.dtype == object else CLASSES.get(value.dtype.name, value.dtype.name)
    if not value.size:
        return mark(group.create_dataset(name, data=np.array(value.shape, "u8")), kind, MATLAB_empty=np.uint8(1))
    if kind == "cell":
        return mark(put_referenced(group, name, value), kind)
    stored = {"b": "u1", "c": [("real", "f8"), ("imag", "f8")]}.get(value.dtype.kind, value.dtype)
    return mark(group.create_dataset(name, data=value.view(stored).T), kind)


@contextmanager
def new_mat(file):
    with h5py.File(file, "w", userblock_size=512) as oracle:
        yield oracle
    with open(file, "r+b") as raw:
        raw.write(HEADER)


VALUES = {  # what MATLAB saved, what is read, and its h5_dim
    "cube": (CUBE, CUBE, (2, 3, 4)),
    "int16": (np.array([[1, -2]], "i2"), np.array([[1, -2]], "i2"), (1, 2)),
    "logical": (CUBE[0] > 5, CUBE[0] > 5, (3, 4)),
    "complex": (CUBE[0] + 1j, CUBE[0] + 1j, (3, 4)),
    "empty": (np.zeros((0, 3)), np.zeros((0, 3)), (0, 3)),
    "text": ("café 😀", "café 😀", ()),
    "no text": ("", "", ()),
    "rows of text": (("abc", "de "), ["abc", "de "], (2,)),
    "cell row": (cell([ONE, "a", cell(["b"], ["c"])]), [ONE, "a", ["b", "c"]], (3,)),
    "cell column": (cell([CUBE], [CUBE + 1]), [CUBE, CUBE + 1], (2,)),
    "cell matrix": (cell("abc", "def"), [list("abc"), list("def")], (2, 3)),
    "empty cell": (np.empty((0, 0), object), [], (0,)),
    "struct array": ([{"z": "a", "b": ONE}, {"z": "c", "b": CUBE}],) * 2 + ((2,),),
}


@pytest.mark.parametrize("name", VALUES)
def test_every_verb_sees_what_matlab_saved(file, name):
    saved, wanted, shape = VALUES[name]
    with new_mat(file) as oracle:
        put(oracle, "x", saved)
    assert_same(h5.h5_read(file), {"x": wanted})
    assert (h5.h5_ls(file), h5.h5_dim(file, "x"), h5.h5_class(file, "x")) == (["x"], shape, type(wanted).__name__)
    assert "#refs#" not in h5.h5_str(file)
    dataset = h5.h5_open(file)["x"]
    assert_same(dataset[...], wanted)
    if shape and shape[0]:
        assert_same([dataset[-1], dataset[::-1]], [wanted[-1], wanted[::-1]])
        assert_same([h5.h5_read(file, "x", start=0), h5.h5_read(file, "x", start=1, count=5)], [wanted[0], wanted[1:]])


def test_a_struct_keeps_its_field_order(file):
    value = {"z": "last", "a": {"y": ONE, "b": CUBE}}
    with new_mat(file) as oracle:
        put(oracle, "s", value)
    assert_same(h5.h5_read(file, "s"), value)
    assert h5.h5_names(file, "s") == list(h5.h5_open(file)["s"]) == ["z", "a"]
    assert_same(h5.h5_open(file)["s/a/b"][1, [2, 0], 1:], CUBE[1, [2, 0], 1:])
    assert_same(h5.h5_read(file, "s/a/b", as_="stored"), np.ascontiguousarray(CUBE.T))


def test_lazy_copies_and_dask_use_matlabs_axis_order(file):
    pytest.importorskip("dask.array")
    with new_mat(file) as oracle:
        mark(oracle.create_dataset("x", data=CUBE.T, chunks=(4, 1, 2)), "double")
        put(oracle, "c", cell([CUBE, CUBE]))
    handle = h5.h5_open(file)
    handle["y"] = handle["x"]
    assert_same([handle["x"].to_dask().compute(), handle.read("y"), *handle["c"].to_dask().compute()], [CUBE] * 4)


def test_other_classes_come_as_stored_with_a_warning(file):
    with new_mat(file) as oracle:
        mark(oracle.create_dataset("when", data=np.array([[1, 2]], "u4")), "datetime")
        mark(oracle.create_group("thin"), "double", MATLAB_sparse=np.uint64(3))["jc"] = np.zeros(2, "u8")
    with pytest.warns(h5.H5Warning, match="'datetime'"):
        assert_same(h5.h5_read(file, "when"), np.array([[1, 2]], "u4"))
    with pytest.warns(h5.H5Warning, match="'sparse'"):
        assert_same(h5.h5_read(file, "thin"), {"jc": np.zeros(2, "u8")})


@pytest.mark.parametrize("through", ["cell", "struct", "struct array"])
def test_a_cycle_is_an_error(file, through):
    with new_mat(file) as oracle:
        top = put(oracle, "x", {"cell": cell("ab"), "struct": {"f": cell("ab")}}.get(through, [{"f": "a"}] * 2))
        (top if through == "cell" else top["f"])[...] = np.full((2, 1), top.ref, h5py.ref_dtype)
    with pytest.raises(h5.H5Error, match="contain themselves"):
        h5.h5_read(file)


@pytest.mark.filterwarnings("ignore::h5lite.H5Warning")
def test_damage_ends_in_a_value_or_an_h5_error(file):
    with new_mat(file) as oracle:
        put(oracle, "s", {name: VALUES[name][0] for name in ("complex", "empty", "text", "cell row", "struct array")})
        put(oracle, "bad", np.zeros((0, 3)))[0] = 2**40
    with pytest.raises(h5.FormatError, match="empty MATLAB array"):
        h5.h5_read(file, "bad")
    image, random, survived = np.fromfile(file, "u1"), np.random.default_rng(0), 0
    for _ in range(200):
        broken = image.copy()
        broken[random.choice(np.flatnonzero(image), 2)] = random.integers(0, 256, 2)
        with suppress(h5.H5Error):
            h5.h5_read(io.BytesIO(broken.tobytes()), "s")
            survived += 1
    assert 0 < survived < 200


def test_the_work_for_references_is_linear(tmp_path):
    def calls_for(count):
        with new_mat(file := tmp_path / f"{count}.mat") as oracle:
            put(oracle, "x", cell([ONE * number for number in range(count)]))
        calls = []
        sys.setprofile(lambda *event: calls.append(None))
        try:
            value = h5.h5_read(file)["x"]
        finally:
            sys.setprofile(None)
        assert np.ravel(value).tolist() == list(range(count))
        return len(calls)

    assert calls_for(1200) < 4.4 * calls_for(300)


@pytest.fixture
def with_struct(tmp_path):
    file, text = tmp_path / "a.mat", np.frombuffer("run".encode("utf-16-le"), "u2")[:, None]
    with new_mat(file) as oracle:
        put(oracle, "old", CUBE)
    as_ = {"@MATLAB_class": "ascii[]"}
    attrs = {"MATLAB_class": "struct", "MATLAB_fields": ["weights", "label"]}
    h5.h5_write({}, file, "s", attrs=attrs, as_=as_ | {"@MATLAB_fields": "vlen_chars"})
    h5.h5_write(CUBE[0].T, file, "s/weights", attrs={"MATLAB_class": "double"}, as_=as_ | {".": "keep"})
    attrs = {"MATLAB_class": "char", "MATLAB_int_decode": np.int32(2)}
    h5.h5_write(text, file, "s/label", attrs=attrs, as_=as_ | {".": "keep"})
    return file


def test_a_written_struct_is_read_by_h5lite_and_mat73(with_struct):
    assert with_struct.read_bytes()[:512] == HEADER.ljust(512, b"\0")
    assert_same(h5.h5_read(with_struct), {"old": CUBE, "s": {"weights": CUBE[0], "label": "run"}})
    got = pytest.importorskip("mat73").loadmat(with_struct)
    assert_same([got["old"], got["s"]["weights"], got["s"]["label"]], [CUBE, CUBE[0], "run"])


@pytest.mark.skipif(not shutil.which("matdump"), reason="needs matio's tools")
def test_a_written_struct_is_read_by_matio(with_struct):
    shown = subprocess.check_output(["matdump", "-d", with_struct, "s"], text=True)
    assert "Structure" in shown
    assert shown.index("Fields[2]") < shown.index("4 5 6 7") < shown.index("label") < shown.index("run")
