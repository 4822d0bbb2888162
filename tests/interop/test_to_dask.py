"""Datasets as Dask collections, and Dask collections on a cluster of worker processes."""

import datetime
import os
import sys
import time

import numpy as np
import pandas as pd
import pytest

import h5lite as h5
from tests.support import assert_same

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

GRID = np.arange(60 * 8).reshape(60, 8)
FRAME = pd.DataFrame({"a": np.arange(60), "b": ["x", None, "z"] * 20, 3: [datetime.date(2020, 1, 1)] * 60})
ROWS = 2048 if os.name == "nt" else 1024  # of 1 MiB. Under Wine, a worker's imports alone take 267 MiB
WORKER_BYTES = (ROWS << 20) * 300 // 1024


@pytest.fixture
def small_blocks():
    with dask.config.set({"array.chunk-size": "1500B"}):
        yield


def stored(value, file, **options):
    h5.h5_write(value, file, "x", compress=h5.h5_compression(chunk_size=100), **options)
    with h5.h5_open(file, "r") as handle:
        return handle["x"].to_dask()


@pytest.mark.parametrize(
    "value",
    [GRID, GRID.astype(str).astype(object), np.ma.array(GRID, mask=GRID > 9), GRID.astype("M8[s]"), GRID[:0]],
)
def test_an_array_is_aligned_to_the_chunks_and_outlives_its_handle(file, value, small_blocks):
    lazy = stored(value, file)
    assert_same(lazy.compute(), value)
    assert_same(lazy[50:3:-4, 2].compute(), value[50:3:-4, 2])
    if value.size:
        assert lazy.npartitions > 1
        assert all(
            size % step == 0 for sizes, step in zip(lazy.chunks, h5.h5_open(file)["x"].chunks) for size in sizes[:-1]
        )


@pytest.mark.parametrize("value", [2.5, [1, 2], [["a", "b"]], pd.Categorical(["a", "b"])])
def test_other_values_become_arrays(file, value):
    assert np.asarray(stored(value, file).compute()).tolist() == np.asarray(value).tolist()


@pytest.mark.parametrize("index", [pd.RangeIndex(60), pd.RangeIndex(7, 187, 3), pd.Index(map("r{}".format, range(60)))])
def test_a_table_is_a_frame(file, index, small_blocks):
    frame = FRAME.set_axis(index)
    lazy = stored(frame, file)
    assert lazy.npartitions > 1
    assert lazy.known_divisions == isinstance(index, pd.RangeIndex)
    assert_same(lazy.compute(), frame)
    assert_same(lazy[["b", "a"]].compute(), frame[["b", "a"]])
    assert (len(lazy), lazy["a"].sum().compute()) == (60, 1770)
    assert_same(stored(frame["a"], file).compute(), frame["a"])
    assert_same(stored(frame.iloc[:0], file).compute(), frame.iloc[:0])


@pytest.mark.parametrize("value", [GRID, FRAME])
def test_rows_that_come_later_are_left_out_and_rows_that_go_are_an_error(file, value):
    lazy = stored(value, file)
    h5.h5_append(value, file, "x")
    assert_same(lazy.compute(), value)
    h5.h5_write(value[:5], file, "x")
    with pytest.raises(h5.UnsupportedError, match="changed its shape"):
        lazy.compute()


def test_a_missing_extra_gives_the_install_command(file, monkeypatch):
    monkeypatch.setitem(sys.modules, "dask.array", None)
    with pytest.raises(h5.UnsupportedError, match=r"pip install 'dask\[array,dataframe\]'"):
        stored(GRID, file)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    with (
        dask.config.set({"temporary-directory": str(tmp_path_factory.mktemp("dask"))}),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=WORKER_BYTES,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def cluster(client):
    with dask.config.set(scheduler=client):
        yield client


def test_a_cluster_writes_and_reads_an_array_several_times_its_memory(file, cluster):
    workers = cluster.run(os.getpid)
    rows = da.arange(ROWS, chunks=4, dtype="f8")
    lazy = rows[:, None].map_blocks(lambda block: block + np.zeros(131072), chunks=(4, 131072))
    assert lazy.nbytes > 3 * WORKER_BYTES
    h5.h5_write(lazy, file, "x", compress="zstd-1")
    with dask.config.set({"array.chunk-size": "8MiB"}):
        assert_same(h5.h5_open(file)["x"].to_dask().mean(axis=1).compute(), np.arange(float(ROWS)))
    assert cluster.run(os.getpid) == workers


def test_a_cluster_writes_and_reads_a_frame(file, cluster, small_blocks):
    h5.h5_write(stored(FRAME, file).query("a % 7 > 1"), file, "y")
    assert_same(h5.h5_read(file, "y"), FRAME.query("a % 7 > 1"))


def test_a_cluster_computes_each_block_once_and_survives_a_failed_task(file, cluster, tmp_path):
    def noted(block):
        with open(tmp_path / "calls", "ab") as calls:
            calls.write(b".")
        return block

    lazy, compress = da.from_array(GRID, (2, -1)).map_blocks(noted, meta=GRID[:0]), h5.h5_compression(chunk_size=128)
    h5.h5_write(lazy - lazy.max(), file, "x", compress=compress)
    assert len((tmp_path / "calls").read_bytes()) == 30
    before = file.read_bytes()
    with pytest.raises(h5.ConversionError, match=r"data\.h5: /x: \d+ does not fit uint8"):
        h5.h5_write(lazy, file, "x", as_="uint8", compress=compress)
    assert file.read_bytes() == before
    assert_same(h5.h5_open(file)["x"].to_dask().compute(), GRID - GRID.max())


def test_workers_wait_for_a_caller_that_is_behind(cluster, tmp_path):
    from h5lite._interop.lazy.dask_graph import compute_each

    def note(block):
        with open(tmp_path / "done", "ab") as done:
            done.write(b".")

    def take(number, result):
        time.sleep(0 if done_by else 1.5)  # a disk that stalls
        done_by.append((tmp_path / "done").stat().st_size)

    lazy, done_by = da.zeros(100, chunks=1), []
    compute_each(lazy, list(lazy.to_delayed()), note, take)
    assert done_by[0] < done_by[-1] == len(done_by) == 100


def test_a_sparse_matrix_gives_sparse_blocks(file):
    sparse = pytest.importorskip("scipy.sparse")
    dense = np.eye(6, 4)
    h5.h5_write(sparse.csr_matrix(dense), file, "x")
    matrix = h5.h5_open(file)["x"]
    with dask.config.set({"array.chunk-size": "64B"}):
        blocks = matrix.to_dask()
    assert blocks.numblocks[0] > 1 and (blocks.compute().toarray() == dense).all()
    assert (np.asarray(matrix) == dense).all() and [row.sum() for row in matrix] == dense.sum(axis=1).tolist()
