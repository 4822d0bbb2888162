"""Reading MATLAB's plain arrays, cells, structs and sparse matrices."""

import io
import sys
from contextlib import suppress

import h5py
import numpy as np
import pytest

import h5lite as h5
from tests.conventions.matlab.support import CUBE, ONE, Mat, cell, mark, new_mat, save
from tests.support import assert_same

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
    with new_mat(file) as mat:
        mat.put(mat.file, "x", saved)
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
    with new_mat(file) as mat:
        mat.put(mat.file, "s", value)
    assert_same(h5.h5_read(file, "s"), value)
    assert h5.h5_names(file, "s") == list(h5.h5_open(file)["s"]) == ["z", "a"]
    assert_same(h5.h5_open(file)["s/a/b"][1, [2, 0], 1:], CUBE[1, [2, 0], 1:])
    assert_same(h5.h5_read(file, "s/a/b", as_="stored"), np.ascontiguousarray(CUBE.T))


def test_lazy_copies_and_dask_use_matlabs_axis_order(file):
    pytest.importorskip("dask.array")
    with new_mat(file) as mat:
        mark(mat.file.create_dataset("x", data=CUBE.T, chunks=(4, 1, 2)), "double")
        mat.put(mat.file, "c", cell([CUBE, CUBE]))
    handle = h5.h5_open(file)
    handle["y"] = handle["x"]
    assert_same([handle["x"].to_dask().compute(), handle.read("y"), *handle["c"].to_dask().compute()], [CUBE] * 4)


def test_a_java_object_comes_as_stored_with_a_warning(file):
    with new_mat(file) as mat:
        mark(mat.file.create_dataset("x", data=np.array([[172], [237]], "u1")), "java.lang.String")
    with pytest.warns(h5.H5Warning, match="'java.lang.String'"):
        assert_same(h5.h5_read(file, "x"), np.array([[172], [237]], "u1"))


def test_an_old_style_object_is_a_dict_of_its_fields(file):
    with new_mat(file) as mat:
        mark(mat.put(mat.file, "one", {"z": ONE, "a": "b"}), "Polynomial", MATLAB_object_decode=2)
        mark(mat.put(mat.file, "many", [{"z": ONE}, {"z": "c"}]), "Polynomial", MATLAB_object_decode=2)
    assert_same(h5.h5_read(file), {"many": [{"z": ONE}, {"z": "c"}], "one": {"z": ONE, "a": "b"}})


def test_a_long_list_of_fields_is_found_through_its_reference(file):
    with new_mat(file) as mat:
        struct = mat.put(mat.file, "s", dict.fromkeys("zam", ONE))
        struct.attrs["MATLAB_fields"] = mat.file.create_dataset(
            "#refs#/f", data=struct.attrs["MATLAB_fields"], dtype=h5py.vlen_dtype("S1")
        ).ref
    assert list(h5.h5_read(file, "s")) == list("zam")


@pytest.mark.parametrize("dense", [CUBE[0] % 3, CUBE[0] % 3 > 0, CUBE[0] % 3 * 1j, np.zeros((2, 5)), np.zeros((0, 0))])
def test_sparse_matrices_read_whole_and_in_part(file, dense):
    sparse = pytest.importorskip("scipy.sparse")
    save(file, x=sparse.csc_matrix(dense), s={"inner": cell([sparse.csc_matrix(dense)])})
    assert (h5.h5_class(file, "x"), h5.h5_dim(file, "x")) == ("csc_matrix", dense.shape)
    assert h5.h5_ls(file) == ["s", "s/inner", "x"]
    assert_same([h5.h5_read(file, "x").toarray(), h5.h5_read(file, "s/inner")[0].toarray()], [dense, dense])
    assert_same(h5.h5_open(file)["x"][1:, ::2].toarray(), dense[1:, ::2])
    assert "jc" in h5.h5_read(file, "x", as_="stored")


def test_a_file_without_the_header_reads_the_same(file):
    with h5py.File(file, "w") as plain:
        Mat(plain).put(plain, "x", cell([CUBE]))
    assert_same(h5.h5_read(file), {"x": [CUBE]})


def test_the_attributes_that_were_applied_are_hidden(file):
    save(file, x=ONE)
    assert (h5.h5_attrs(file, "x"), h5.h5_attrs(file, "x", as_="stored")) == ({}, {"MATLAB_class": b"double"})


@pytest.mark.parametrize("through", ["cell", "struct", "struct array"])
def test_a_cycle_is_an_error(file, through):
    with new_mat(file) as mat:
        top = mat.put(mat.file, "x", {"cell": cell("ab"), "struct": {"f": cell("ab")}}.get(through, [{"f": "a"}] * 2))
        (top if through == "cell" else top["f"])[...] = np.full((2, 1), top.ref, h5py.ref_dtype)
    with pytest.raises(h5.H5Error, match="contain themselves"):
        h5.h5_read(file)


@pytest.mark.filterwarnings("ignore::h5lite.H5Warning")
def test_damage_ends_in_a_value_or_an_h5_error(file):
    with new_mat(file) as mat:
        mat.put(
            mat.file, "s", {name: VALUES[name][0] for name in ("complex", "empty", "text", "cell row", "struct array")}
        )
        mat.put(mat.file, "bad", np.zeros((0, 3)))[0] = 2**40
    with pytest.raises(h5.FormatError, match="an empty array has the size|an array has the size"):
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
        with new_mat(file := tmp_path / f"{count}.mat") as mat:
            mat.put(mat.file, "x", cell([ONE * number for number in range(count)]))
        calls = []
        sys.setprofile(lambda *event: calls.append(None))
        try:
            value = h5.h5_read(file)["x"]
        finally:
            sys.setprofile(None)
        assert np.ravel(value).tolist() == list(range(count))
        return len(calls)

    assert calls_for(1200) < 4.4 * calls_for(300)
