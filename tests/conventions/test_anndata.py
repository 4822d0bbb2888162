"""anndata writes the files, and judges what we read from them and what we do to them."""

import sys

import h5py
import numpy as np
import pandas as pd
import pytest

import h5lite as h5
from tests.conventions.support import assert_refused
from tests.support import assert_same

anndata = pytest.importorskip("anndata")
sparse = pytest.importorskip("scipy.sparse")
pytestmark = pytest.mark.filterwarnings("ignore")

CELLS = ["w", "x", "y", "z"]
DENSE = np.array([[0, 1, 0], [2, 0, 3], [0, 0, 0], [4, 5, 6]], "f4")


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    file = tmp_path_factory.mktemp("anndata") / "cells.h5ad"
    with pd.option_context("future.infer_string", False), anndata.settings.override(allow_write_nullable_strings=True):
        obs = {
            "kind": pd.Categorical(["b", None, "t", "b"], ["t", "b"], ordered=True),
            "level": pd.Categorical([1, 2, 1, 2]),
            "n": pd.array([1, None, 3, 4], "Int32"),
            "maybe": pd.array([True, None, False, True]),
            "note": pd.array(["é", None, "", "d"], "string"),
            "name": list("abcd"),
            "kept": [True, False, True, True],
            "x": np.arange(4, dtype="f4"),
        }
        uns = {"s": "é", "i": 1, "f": 2.5, "ok": True, "none": None, "texts": np.array(["a", "bc"], object)}
        uns |= {"records": np.array([("a", 1.5)], [("s", "U1"), ("x", "f4")]), "deep": {"z": np.array(1j), "empty": {}}}
        data = anndata.AnnData(sparse.csr_matrix(DENSE), pd.DataFrame(obs, pd.Index(CELLS, name="cell")), uns=uns)
        data.layers["csc"], data.obsm["pca"] = sparse.csc_matrix(DENSE), np.eye(4, 2)
        data.obsm["frame"], data.raw = data.obs[["x"]], data.copy()
        data.write_h5ad(file, convert_strings_to_categoricals=False)
    return file


@pytest.fixture
def cells(written, file):
    file.write_bytes(written.read_bytes())
    return file


def assert_element(got, want):
    if sparse.issparse(want):
        assert (type(got), got.dtype, got.toarray().tolist()) == (type(want), want.dtype, want.toarray().tolist())
    elif isinstance(want, dict):
        assert sorted(got) == sorted(want)
        for key in want:
            assert_element(got[key], want[key])
    else:
        assert_same(got, want)


def test_each_element_reads_as_in_anndata(written):
    got = h5.h5_read(written)
    with h5py.File(written) as raw:
        assert sorted(got) == sorted(raw)
        for name in set(raw) - {"raw"}:
            assert_element(got[name], anndata.io.read_elem(raw[name]))
        for name in raw["obs"]:
            assert_same(h5.h5_read(written, f"obs/{name}"), anndata.io.read_elem(raw["obs"][name]))
    assert_element(got["raw"]["X"], got["X"])


@pytest.mark.parametrize("name", ["X", "layers/csc"])
@pytest.mark.parametrize(
    "index", [np.s_[1:3, :], np.s_[::-1, 1:], np.s_[[3, 0, 3], :], np.s_[:, [2, 0]], np.s_[2:2, :]]
)
def test_parts_of_a_sparse_matrix(written, name, index):
    part = h5.h5_open(written, "r")[name][index]
    assert part.format == h5.h5_class(written, name)[:3]
    assert_same(part.toarray(), DENSE[index])


def test_describing_verbs_and_queries_see_the_values(written):
    obs = h5.h5_read(written, "obs")
    assert_same(h5.h5_read(written, "obs", where="kind == 'b'", columns=["n"]), obs.loc[["w", "z"], ["n"]])
    assert (h5.h5_dim(written, "obs"), h5.h5_names(written, "obs")) == (obs.shape, list(obs))
    assert (h5.h5_dim(written, "X"), h5.h5_typeof(written, "X"), h5.h5_attrs(written, "X")) == ((4, 3), "float32", {})
    assert h5.h5_read(written, "X", start=(1, 2)) == 3 and "X/data" not in h5.h5_ls(written)


def test_a_frame_of_version_0_7(file):
    with h5py.File(file, "w") as raw:
        obs = raw.create_group("obs")
        obs.attrs.update({"encoding-type": "dataframe", "encoding-version": "0.1.0", "_index": "_index"})
        obs.attrs["column-order"] = ["kind"]
        obs["_index"], obs["kind"], obs["__categories/kind"] = CELLS, np.array([0, -1, 1, 0], "i1"), ["b", "t"]
        obs["__categories/kind"].attrs["ordered"], obs["kind"].attrs["categories"] = True, obs["__categories/kind"].ref
        want = anndata.io.read_elem(obs)
    assert_same(h5.h5_read(file, "obs"), want)
    assert_same(h5.h5_read(file, "obs/kind"), want["kind"].array)


@pytest.mark.parametrize(
    ("part", "at", "wrong"), [("indices", 0, 3), ("indices", 0, -1), ("indptr", 1, 9), ("indptr", 4, 7)]
)
def test_indices_are_checked_before_scipy_sees_them(cells, part, at, wrong):
    with h5py.File(cells, "r+") as raw:
        raw["X"][part][at] = wrong
    with pytest.raises(h5.FormatError, match=r'anndata.*as_="stored"'):
        h5.h5_read(cells, "X")


def test_only_a_sparse_value_needs_scipy(written, monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy.sparse", None)
    assert h5.h5_read(written, as_={"X": "skip", "csc": "skip"})["obs"].shape == (4, 8)
    with pytest.raises(h5.UnsupportedError, match="scipy"):
        h5.h5_read(written, "X")


def test_columns_come_and_go(cells):
    want = anndata.read_h5ad(cells).obs.drop(columns="n").rename(columns={"x": "y"})
    want = want.assign(flag=[True, False, True, False], group=pd.Categorical(list("abab")), twice=want["y"] * 2)
    h5.h5_delete(cells, "obs/n")
    h5.h5_move(cells, "obs/x", "obs/y")
    h5.h5_write([True, False, True, False], cells, "obs/flag")
    h5.h5_write({"group": want["group"].array}, cells, "obs", if_exists="merge")
    h5.h5_write(want["twice"], cells, "obs/twice")
    pd.testing.assert_frame_equal(anndata.read_h5ad(cells).obs, want)


def test_the_table_verbs_work_on_a_frames_columns(cells):
    h5.h5_delete(cells, "obs", columns=["n", "kind"])
    h5.h5_open(cells)["obs"]["new"] = pd.Categorical(list("abab"))
    obs = anndata.read_h5ad(cells).obs
    assert list(obs) == ["level", "maybe", "note", "name", "kept", "x", "new"] and obs["new"].tolist() == list("abab")


def test_values_are_written_as_its_elements(cells):
    value = h5.h5_read(cells)
    value["obs"] = value["obs"].drop(columns="name").assign(text=pd.array(["a", None, "c", "d"], "string"))
    value["X"], value["layers"]["array"] = value["X"] * 2, sparse.csr_array(DENSE)
    value["uns"] |= {"new": {"n": 1, "x": 2.0, "list": ["a"], "frame": pd.DataFrame({"a": [1, 2]})}}
    h5.h5_write(value, cells, if_exists="merge")
    h5.h5_write(np.array([1, 2]), cells, "uns/far/down")
    value["uns"]["far"] = {"down": np.array([1, 2])}
    assert_element(h5.h5_read(cells), value)
    theirs = anndata.read_h5ad(cells)
    assert_element(theirs.X, value["X"])
    assert_same(theirs.layers["array"].toarray(), DENSE)
    pd.testing.assert_frame_equal(theirs.obs, value["obs"], check_index_type=False, check_categorical=False)
    with h5py.File(cells) as raw:
        assert raw.attrs["encoding-type"] == "anndata" and raw["uns/new/x"].dtype == float
        assert {raw[name].attrs["encoding-type"] for name in ("uns/new", "uns/far")} == {"dict"}


def test_what_anndata_could_not_open_is_refused(cells):
    for edit in (
        lambda: h5.h5_write([1, 2], cells, "obs/short"),
        lambda: h5.h5_write(pd.Series([1, 2, 3, 4]), cells, "obs/misaligned"),
        lambda: h5.h5_write(["a", None, "c", "d"], cells, "obs/gap"),
        lambda: h5.h5_write(np.eye(2), cells, "X"),
        lambda: h5.h5_write(np.eye(3), cells, "obsp/near"),
        lambda: h5.h5_write(sparse.coo_matrix(DENSE), cells, "X"),
        lambda: h5.h5_write(np.eye(4, 2), cells, "obsm/named", dimnames=[None, ["a", "b"]]),
        lambda: h5.h5_write(1, cells, "stray"),
        lambda: h5.h5_write(h5.h5_read(cells, "obs").iloc[::-1], cells, "obs"),
        lambda: h5.h5_write("array", cells, "X", "encoding-type"),
        lambda: h5.h5_append(np.eye(1, 2), cells, "obsm/pca"),
        lambda: h5.h5_append(1.5, cells, "obs/x"),
        lambda: h5.h5_append(1.5, cells, "X/data"),
        lambda: h5.h5_delete(cells, "obs/cell"),
        lambda: h5.h5_delete(cells, "obs/kind/codes"),
        lambda: h5.h5_delete(cells, "obs", where="x > 1"),
        lambda: h5.h5_move(cells, "var", "uns/var"),
    ):
        assert_refused(cells, edit)


def test_a_copy_must_not_rest_on_our_hints(cells, tmp_path):
    ours = tmp_path / "ours.h5"
    h5.h5_write(np.array([True, False, True, False]), ours, "mask")
    assert_refused(cells, lambda: h5.h5_copy(ours, "mask", "obs/mask", to_file=cells), "narrowed")
    h5.h5_write(h5.h5_open(ours)["mask"], cells, "obs/mask")
    assert anndata.read_h5ad(cells).obs["mask"].dtype == bool


def test_any_missing_or_garbled_part_is_an_error_that_names_the_way_out(cells, written):
    with h5py.File(written) as raw:
        nodes = [raw[name] for name in ("X", "obs", "obs/kind", "obs/note")]
        places = [(node.name, key, None) for node in nodes for key in node]
        places += [
            (node.name, None, key) for node in nodes for key in node.attrs if key in ("shape", "column-order", "_index")
        ]
    for path, member, attribute in places:
        cells.write_bytes(written.read_bytes())
        with h5py.File(cells, "r+") as raw:
            if member:
                del raw[path][member]
            (raw[path] if member else raw[path].attrs)[member or attribute] = np.eye(2)
        with pytest.raises(h5.FormatError, match='as_="stored"'):
            h5.h5_read(cells, path)


def test_merging_back_what_was_read_changes_nothing(cells, written):
    h5.h5_write(h5.h5_read(cells), cells, if_exists="merge")
    assert cells.read_bytes() == written.read_bytes()


def test_appended_records_with_text_are_read_by_anndata(cells):
    for note in ("a", "longer"):
        h5.h5_append({"n": 1, "note": note}, cells, "uns/log")
    assert anndata.read_h5ad(cells).uns["log"]["note"].tolist() == ["a", "longer"]


def test_a_file_is_no_anndata_for_holding_a_copy_of_obs(written, file):
    h5.h5_copy(written, "obs", "obs", to_file=file)
    h5.h5_write([1, 2], file, "mine")
    assert_same(h5.h5_read(file), {"obs": h5.h5_read(written, "obs"), "mine": [1, 2]})
