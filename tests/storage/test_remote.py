"""Reading URLs: few requests, and never wrong bytes, whatever the server does."""

import io
import re
import sys
import tracemalloc
import uuid
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import h5py
import numpy as np
import pandas as pd
import pytest

import h5lite as h5
from h5lite._storage.location import locate
from h5lite._storage.remote import RemoteStore
from tests.storage.web import image
from tests.support import assert_same

fsspec = pytest.importorskip("fsspec")
pytest.importorskip("aiohttp")

VALUE = {"x": np.arange(12.5, 100_000).reshape(-1, 4), "t": pd.DataFrame({"a": [1, 2], "b": ["u", None]}), "s": "hi"}


@pytest.fixture(scope="module")
def bucket():
    moto, s3fs = pytest.importorskip("moto.server"), pytest.importorskip("s3fs")
    server = moto.ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        settings = {"key": "test", "secret": "test", "endpoint_url": endpoint}
        patch.setitem(fsspec.config.conf, "s3", settings | {"client_kwargs": {"region_name": "eu-west-1"}})
        system = s3fs.S3FileSystem()
        system.mkdir("bucket")
        yield system
    server.stop()


@pytest.fixture(scope="module")
def big():
    return np.random.default_rng(0).random((7500, 1000))


def linking(target):
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as oracle:
        oracle["link"] = h5py.ExternalLink(str(target), "/s")
    return buffer.getvalue()


@pytest.mark.parametrize("writer", ["gzip", "none", "h5py"])
def test_ten_rows_of_60_mb_take_few_requests_and_bytes(server, big, writer):
    buffer = io.BytesIO()
    if writer == "h5py":
        with h5py.File(buffer, "w") as oracle:
            oracle.create_dataset("x", data=big, chunks=(100, 100))
    else:
        h5.h5_write(big, buffer, "x", compress=writer)
    url = server.put("a.h5", buffer.getvalue())
    assert_same(h5.h5_read(url, "x", start=4000, count=10), big[4000:4010])
    assert len(server.requests) <= 8
    assert server.sent < buffer.getbuffer().nbytes / 10


def test_a_whole_file_is_fetched_once_in_merged_ranges(server, big):
    value = {"x": big[:1000], **{f"n{number}": np.arange(number + 0.5) for number in range(300)}}
    data = image(value, compress=h5.h5_compression(chunk_size=20_000))
    assert_same(h5.h5_read(server.put("a.h5", data)), value)
    assert len(server.requests) < 20
    assert server.sent < 1.05 * len(data)


@pytest.mark.parametrize("fault", [None, "no ranges"])
def test_memory_is_bounded_however_much_is_announced(server, fault, monkeypatch):
    monkeypatch.setattr("h5lite._storage.remote._WINDOW", 64)
    monkeypatch.setattr("h5lite._storage.remote._KEPT", 128)
    data, server.fault, checksum = np.random.default_rng(0).bytes(40 << 20), fault, 0
    with closing(RemoteStore(server.put("a", data))) as store:
        tracemalloc.start()
        store.begin_call(False)
        store.prefetch([(0, len(data))])
        for offset in range(0, len(data), 300_000):
            checksum = zlib.crc32(store.read(offset, 300_000), checksum)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert checksum == zlib.crc32(data)
    assert peak < len(data) / 3


def test_threads_share_a_store_and_reads_are_short_only_at_the_end(server):
    random = np.random.default_rng(1)
    data = random.bytes(1_000_003)
    wanted = [(len(data), 5), (len(data) - 1, 5), (7, 0), *random.integers(0, (1_100_000, 90_000), (200, 2)).tolist()]
    with closing(RemoteStore(server.put("a", data))) as store, ThreadPoolExecutor(4) as pool:
        store.begin_call(False)
        store.prefetch(wanted[::7])
        assert list(pool.map(store.read, *zip(*wanted))) == [data[at : at + size] for at, size in wanted]


@pytest.mark.parametrize(("fault", "sound"), [("no ranges", 0), ("no ranges", 1), ("capped", 0), ("no size", 0)])
def test_a_server_that_ignores_or_shortens_ranges_gives_the_same_values(server, fault, sound):
    server.fault, server.sound = fault, sound
    assert_same(h5.h5_read(server.put("a.h5", image(VALUE, compress="none"))), VALUE)
    assert fault != "no ranges" or len(server.requests) == 1 + sound


@pytest.mark.parametrize("sound", [1, 2])
@pytest.mark.parametrize("fault", [500, "cut", "shifted", "replaced"])
def test_a_failure_midway_is_an_error_that_names_the_url_without_secrets(server, fault, sound):
    server.fault, server.sound = fault, sound
    url = server.put("a.h5", image(VALUE, compress="none"))
    with pytest.raises(OSError, match=r"a\.h5: the transfer failed") as caught:
        h5.h5_read(url + "?token=secret")
    assert "secret" not in str(caught.value)


def test_a_handle_recovers_after_a_failure(server):
    with h5.h5_open(server.put("a.h5", image(VALUE, compress="none"))) as file:
        server.fault = "cut"
        with pytest.raises(OSError, match="transfer failed"):
            file.read()
        server.fault = None
        assert_same(file.read(), VALUE)


def test_only_a_missing_or_foreign_file_does_not_exist(server):
    url = server.put("a.h5", image(VALUE))
    with pytest.raises(FileNotFoundError, match=r"a\.h5x"):
        h5.h5_read(url + "x")
    assert not any(map(h5.h5_exists, [url + "x", server.put("empty", b""), server.put("text", b"a,b")]))
    server.fault = 403
    with pytest.raises(PermissionError, match="credentials"):
        h5.h5_exists(url)
    server.fault = 503
    with pytest.raises(OSError, match="503"):
        h5.h5_exists(url)


@pytest.mark.parametrize("has_tags", [True, False])
@pytest.mark.parametrize("fault", [None, "no ranges"])
def test_a_block_sees_a_file_that_was_replaced_between_calls(server, has_tags, fault):
    server.has_tags, server.fault = has_tags, fault
    old, new = (image({"x": VALUE["x"] + shift}, compress="none") for shift in (0, 1))
    with h5.h5_open(server.put("a.h5", old)) as file:
        assert_same(file["x"][...], VALUE["x"])
        server.put("a.h5", new)
        assert_same(file["x"][...], VALUE["x"] + 1)


def test_a_block_keeps_what_it_fetched_while_the_tag_stays(server):
    with h5.h5_open(server.put("a.h5", image(VALUE, compress="none"))) as file:
        file.read()
        server.requests.clear()
        assert_same(file.read(), VALUE)
    assert len(server.requests) == 1


@pytest.mark.parametrize("scheme", ["http", "memory", "file", "zip", "s3"])
def test_every_reading_verb_takes_a_url(request, server, file, scheme):
    h5.h5_write(VALUE, file, attrs={"by": "me"})
    url = {"file": file.as_uri(), "memory": f"memory://{uuid.uuid4()}/a.h5", "s3": "s3://bucket/verbs.h5"}.get(scheme)
    if scheme == "s3":
        request.getfixturevalue("bucket")
    if scheme in ("memory", "s3"):
        with fsspec.open(url, "wb") as remote:
            remote.write(file.read_bytes())
    if scheme == "zip":
        with zipfile.ZipFile(file.with_suffix(".zip"), "w") as archive:
            archive.write(file, "a.h5")
        url = f"zip://a.h5::{file.with_suffix('.zip').as_uri()}"
    url = url or server.put("a.h5", file.read_bytes())
    for verb in (h5.h5_read, h5.h5_ls, h5.h5_str, h5.h5_attrs, h5.h5_exists, h5.h5_names, h5.h5_check):
        assert_same(verb(url), verb(file))
    for verb in (h5.h5_dim, h5.h5_length, h5.h5_typeof, h5.h5_class, h5.h5_dimnames, h5.h5_inspect, h5.h5_is_dataset):
        assert verb(url, "t") == verb(file, "t")
    assert h5.h5_dump(url, "t").splitlines()[1:] == h5.h5_dump(file, "t").splitlines()[1:]
    assert_same(h5.h5_open(url, "r")["x"][5:9], VALUE["x"][5:9])
    assert not h5.h5_exists(url.replace(".h5", ".missing"))
    h5.h5_copy(url, "t", "copy", to_file=file)
    assert_same(h5.h5_read(file, "copy"), VALUE["t"])


def test_s3_reads_ranges_and_notices_a_replacement(bucket, big):
    old, new = (image({"x": big[:500] + shift}, compress="none") for shift in (0, 1))
    bucket.pipe("bucket/a.h5", old)
    with pytest.raises(FileNotFoundError):
        h5.h5_read("s3://bucket/missing.h5")
    with h5.h5_open("s3://bucket/a.h5") as file:
        assert_same(file["x"][200:210], big[200:210])
        bucket.pipe("bucket/a.h5", new)
        assert_same(file["x"][200:210], big[200:210] + 1)
    with closing(RemoteStore("s3://bucket/a.h5")) as store:
        store.begin_call(False)
        store.read(0, 10)
        bucket.pipe("bucket/a.h5", old)
        with pytest.raises(OSError, match="replaced while"):
            store.read(1_000_000, 10)


def test_writing_to_a_url_is_refused(server):
    url = server.put("a.h5", image(VALUE))
    for change in (lambda: h5.h5_write(1, url, "y"), lambda: h5.h5_delete(url, "x"), lambda: h5.h5_open(url, "a")):
        with pytest.raises(h5.UnsupportedError, match="can only be read"):
            change()


def test_a_missing_package_gives_the_install_command(monkeypatch):
    with pytest.raises(h5.UnsupportedError, match="spelling"):
        h5.h5_read("nonesuch://a.h5")
    monkeypatch.setitem(sys.modules, "fsspec.core", None)
    with pytest.raises(h5.UnsupportedError, match=re.escape("pip install fsspec")):
        h5.h5_read("memory://a.h5")


def test_links_lead_to_the_same_server_and_never_to_local_files(server, file):
    h5.h5_write({"s": "local"}, file)
    anywhere = h5.Access(external="any")
    with pytest.raises(h5.NotFoundError):
        h5.h5_open(server.put("in/a.h5", linking(file)), access=anywhere).read("link")
    server.put(f"in/{file.name}", image({"s": "remote"}))
    assert h5.h5_read(server.put("in/a.h5", linking(file)), "link") == "remote"
    with pytest.raises(h5.UnsupportedError, match="own server"):
        h5.h5_open(server.put("in/a.h5", linking(file.as_uri())), access=anywhere).read("link")


@pytest.mark.parametrize(
    ("url", "name", "wanted"),
    [
        ("http://127.0.0.1/d/a.h5?key=1/2", "sub/b c.h5", "http://127.0.0.1/d/sub/b%20c.h5"),
        ("http://127.0.0.1?id=1", "b.h5", "http://127.0.0.1/b.h5"),
        ("http://127.0.0.1/d/a.h5", "../b.h5", "http://127.0.0.1/b.h5"),
        ("http://127.0.0.1/a.h5", "../other/b.h5", None),
        ("http://[::1]:80/d/a.h5?id=a::b", "sub\\b.h5", "http://[::1]:80/d/sub/b.h5"),
        ("s3://bucket/a.h5", "\\\\far.invalid\\share\\b.h5", "s3://bucket/b.h5"),
        ("s3://bucket/a.h5", "../other/b.h5", None),
        ("simplecache::zip://a.h5::memory://all.zip", "b.h5", "simplecache::zip://b.h5::memory://all.zip"),
        ("zip://a.h5::memory://all.zip", "b:", None),
        ("memory://a.h5", "b.h5::file", None),
        ("file://a.h5", "~/b.h5", None),
    ],
)
def test_a_linked_name_changes_only_the_path(url, name, wanted):
    if wanted:
        assert locate(url).neighbour(name, h5.Access(external="any")).url == wanted
    else:
        with pytest.raises(h5.UnsupportedError, match="own server"):
            locate(url).neighbour(name, h5.Access(external="any"))
