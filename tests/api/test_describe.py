"""The describing verbs."""

import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import pytest

import h5lite
from h5lite import h5_datatype, h5_dim, h5_exists, h5_inspect, h5_length, h5_ls, h5_names, h5_typeof, h5_write


@pytest.fixture
def sample(file):
    frame = pd.DataFrame({"b": [1, 2], "a": ["x", "y"]}, ["r", "s"])
    wide = pd.DataFrame(np.full((2, 3000), 0.5))
    h5_write({"z": {"frame": frame, "none": None, "list": [1, "a"]}, "wide": wide, "one": 1.5}, file)
    h5_write(np.ones((2, 3)), file, "m", dimnames=[None, ["p", None, "q"]], attrs={"unit": "m", "grid": np.eye(2)})
    return file


def test_listings_are_sorted_and_hide_bookkeeping(sample):
    assert h5_ls(sample, recursive=False) == ["m", "one", "wide", "z"]
    assert h5_ls(sample, "z") == ["frame", "list", "list/0", "list/1", "none"]
    assert h5_ls(sample, "z/list", full_names=True) == ["/z/list/0", "/z/list/1"]
    assert set(h5_ls(sample, scales=True)) - set(h5_ls(sample)) == {
        "m_colnames",
        "z/frame_rownames",
        "wide/columns_0",
        "wide/columns_1",
    }
    assert h5lite.h5_read(sample, "z/frame_rownames").tolist() == ["r", "s"]
    assert h5lite.h5_attr_names(sample, "m") == ["unit", "grid"]


@pytest.mark.parametrize(
    ("name", "attr", "dim", "length", "typeof", "names"),
    [
        ("z/frame", None, (2, 2), 2, "compound[2]", ["b", "a"]),
        ("wide", None, (2, 3000), 3000, "compound[3000]", [str(n) for n in range(3000)]),
        ("z/none", None, (), 0, "null", []),
        ("one", None, (), 1, "float64", []),
        ("m", None, (2, 3), 6, "uint8", ["p", None, "q"]),
        ("m", "grid", (2, 2), 4, "float64", []),
    ],
)
def test_shapes_and_names_describe_the_value(sample, name, attr, dim, length, typeof, names):
    assert [verb(sample, name, attr) for verb in (h5_dim, h5_length, h5_typeof, h5_names)] == [
        dim,
        length,
        typeof,
        names,
    ]
    assert h5lite.h5_is_dataset(sample, name, attr) and not h5lite.h5_is_group(sample, name, attr)


def test_a_group_has_members_and_no_shape(sample):
    assert (h5_names(sample, "z"), h5_length(sample, "z")) == (["frame", "none", "list"], 3)
    assert [h5lite.h5_class(sample, name) for name in ("z", "z/list")] == ["dict", "list"]
    for verb in (h5_dim, h5_typeof, h5_inspect, h5_datatype, h5lite.h5_dimnames):
        with pytest.raises(h5lite.NotADatasetError, match="/z: this is a group"):
            verb(sample, "z")


def test_an_error_names_the_path_component_at_fault(sample):
    with pytest.raises(h5lite.NotAGroupError, match="data.h5: /z/frame: this is a dataset"):
        h5_dim(sample, "z/frame/a/b")
    with pytest.raises(h5lite.NotFoundError, match="/Z: no such group, on the way to /Z/frame. Did you mean 'z'"):
        h5_dim(sample, "Z/frame")
    with pytest.raises(h5lite.NotFoundError, match="attribute as 'units'. Did you mean 'unit'"):
        h5_dim(sample, "m", "units")


def test_exists_is_false_rather_than_an_error(sample):
    sample.with_name("text.h5").write_text("no")
    absent = [
        (sample, "no"),
        (sample, "one/x"),
        (sample, "m", "no"),
        (sample.with_name("no.h5"),),
        (sample.with_name("text.h5"),),
    ]
    for arguments in absent:
        assert h5_exists(*arguments) is False
        with pytest.raises((h5lite.H5Error, FileNotFoundError)):
            h5_exists(*arguments, assert_=True)
    assert h5_exists(sample, "m", "unit", assert_=True) is True


def test_a_datatype_has_the_details_and_its_committed_name(file):
    with h5py.File(file, "w") as oracle:
        oracle["types/row"] = np.dtype([("n", ">i2"), ("s", "S3"), ("k", h5py.enum_dtype({"a": 4})), ("v", "f4", (2,))])
        oracle.create_dataset("x", (1,), oracle["types/row"]).attrs.create(
            "a", np.zeros((1, 2), oracle["types/row"].dtype), dtype=oracle["types/row"]
        )
    row = h5_datatype(file, "x")
    assert row == h5_datatype(file, "types/row") == h5_datatype(file, "x", "a")
    assert (row.committed, h5_datatype(file, "x", "a").committed, h5_dim(file, "x", "a")) == (
        "/types/row",
        "/types/row",
        (1, 2),
    )
    n, s, k, v = row.members.values()
    assert (n.byte_order, n.precision, s.padding, s.charset, s.size) == ("big", 16, "nullpad", "ascii", 3)
    assert (k.members, v.shape, v.base.name, n.members, s.byte_order) == ({"a": 4}, (2,), "float32", None, None)


def test_inspect_agrees_with_libhdf5(file):
    h5_write(np.arange(500_000) / 3, file, "x")
    info = h5_inspect(file, "x")
    with h5py.File(file, "r") as oracle:
        assert (info.chunk_dims, info.storage_size) == (oracle["x"].chunks, oracle["x"].id.get_storage_size())
    assert (info.type, info.layout, info.filters, info.uncompressed_size) == (
        "float64",
        "chunked",
        ["shuffle", "gzip-5"],
        4_000_000,
    )
    assert "Size:    4 MB" in str(info)


def test_arrays_and_listings_need_no_pandas(sample):
    script = f"""
import sys, numpy, h5lite
h5lite.h5_write({{"a": numpy.arange(3), "s": ["x", None], "n": 1}}, {str(sample)!r}, "g")
h5lite.h5_read({str(sample)!r}, "g"), h5lite.h5_ls({str(sample)!r}), h5lite.h5_str({str(sample)!r})
print(*{{"pandas", "pyarrow", "h5py", "tqdm", "zstandard", "imagecodecs", "fsspec", "dask"}} & sys.modules.keys())
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"


@pytest.mark.parametrize(
    ("name", "pattern", "found"),
    [
        ("/", "runs/*/lr", ["runs/a/lr", "runs/b/lr"]),
        ("/", "*", ["lr", "runs"]),
        ("/", "**/lr", ["lr", "runs/a/deep/lr", "runs/a/lr", "runs/b/lr"]),
        ("/", "runs/[!a]/**/?", ["runs/b/t"]),
        ("runs", "*/t*", ["b/t"]),
        ("runs", "/runs/b/l?", ["b/lr"]),
        ("/", "lr/*", []),
    ],
)
def test_ls_takes_a_glob(file, name, pattern, found):
    runs = {"a": {"lr": 1, "deep": {"lr": 2}}, "b": {"lr": 3, "t": pd.Series([1], ["p"])}}
    h5lite.h5_write({"lr": 0, "runs": runs}, file)
    assert h5lite.h5_ls(file, name, match=pattern) == found


def test_inspect_counts_variable_length_text(file):
    h5lite.h5_write(pd.DataFrame({"s": ["x" * 1001] * 100 + [None]}), file, "x")
    info = h5lite.h5_inspect(file, "x")
    assert info.uncompressed_size == 101 * 16 + 100_100
    assert 0.9 * file.stat().st_size < info.storage_size < file.stat().st_size
