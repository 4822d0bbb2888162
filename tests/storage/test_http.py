"""Real servers sign URLs, redirect, sit behind proxies and fail now and then. Credentials never show."""

import io
import pickle
import time
import traceback
import zipfile
from email.utils import formatdate
from types import SimpleNamespace

import h5py
import numpy as np
import pytest

from h5lite import UnsupportedError, h5_exists, h5_open, h5_read
from h5lite._storage.urls import url_label
from tests.storage.web import image

VALUES = np.arange(60_000) + 0.5
DATA = image({"x": VALUES}, compress="none")
SIGNED = "?Credential=key%2f2026%7Es3&id=lab::7&Signature=a+b%3D"
BEARER = {"headers": {"Authorization": "Bearer sesame"}}


def assert_reads(url, values=VALUES, **options):
    assert np.array_equal(h5_open(url, **options).read("x"), values)


def sent(server, header):
    return {headers[header] for headers in server.headers}


@pytest.mark.parametrize("chain", ["", "simplecache::", "filecache::", "blockcache::"])
@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_a_url_arrives_as_given(serve, host, chain):
    server = serve(host)
    assert_reads(chain + server.put("a%2Fb.h5", DATA) + SIGNED)
    assert set(server.requests) == {"/a%2Fb.h5" + SIGNED}


def test_only_what_no_request_can_hold_is_escaped(server):
    server.put("%C3%A9%20100%25.h5", DATA)
    assert_reads(server.root + "/é 100%.h5#part")
    server.put("a%20b.h5", DATA)
    server.rule = lambda request: request.path == "/old" and (301, {"Location": "/a b.h5"})
    assert_reads(server.root + "/old")


@pytest.mark.parametrize("cache", ["filecache", "blockcache"])
def test_a_cache_saves_transfers_holds_no_secret_and_notices_a_new_file(server, tmp_path, cache):
    url = f"{cache}::{server.put('a.h5', DATA)}?token=sesame"
    options = {cache: {"cache_storage": str(tmp_path)}}
    assert_reads(url, storage_options=options)
    server.sent = 0
    assert_reads(url, storage_options=options)
    assert server.sent < len(DATA)
    assert not any(b"sesame" in path.read_bytes() for path in tmp_path.iterdir())
    server.put("a.h5", image({"x": -VALUES}, compress="none"))
    assert_reads(url, -VALUES, storage_options=options)


def test_an_archive_on_a_server_gets_that_servers_options(server):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("a.h5", DATA)
    url = server.put("all.zip", archive.getvalue()) + SIGNED
    assert_reads(f"zip://a.h5::{url}", storage_options={"http": BEARER})
    assert sent(server, "Authorization") == {"Bearer sesame"}
    assert not h5_exists(f"zip://b.h5::{url}")


@pytest.mark.parametrize("way", ["headers", "session", "login"])
def test_a_redirect_is_followed_once_a_call_and_credentials_stay_behind(serve, way):
    portal, store = serve(), serve()
    portal.rule = lambda request: (302, {"Location": store.put("a.h5", DATA) + SIGNED})
    url = portal.root.replace("//", "//me:s%40me@") if way == "login" else portal.root
    with h5_open(url, storage_options={"headers": BEARER, "session": {"client_kwargs": BEARER}}.get(way)) as file:
        portal.requests.clear()
        assert np.array_equal(file.read("x"), VALUES)
    assert (len(portal.requests), set(store.requests)) == (1, {"/a.h5" + SIGNED})
    assert sent(portal, "Authorization") == {"Basic bWU6c0BtZQ==" if way == "login" else "Bearer sesame"}
    assert sent(store, "Authorization") == {None}


def test_a_redirect_that_has_run_out_is_asked_for_again(server):
    def sign_for_one_use(request):
        if request.path == "/latest":
            return 302, {"Location": f"/a.h5?{len(server.requests)}"}
        return server.requests.count(request.path) > 1 and (403, {})

    server.put("a.h5", DATA)
    server.rule = sign_for_one_use
    assert_reads(server.root + "/latest")


def test_proxy_variables_are_honoured(serve, monkeypatch):
    origin, proxy = serve(), serve()
    url = origin.put("a.h5", DATA)
    proxy.put("a.h5", image({"x": -VALUES}))
    monkeypatch.setenv("http_proxy", proxy.root)
    assert_reads(url, -VALUES)
    assert (set(proxy.requests), origin.requests) == ({url}, [])
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert_reads(url)


def test_given_credentials_win_over_netrc(server, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password other")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert_reads(server.put("a.h5", DATA), storage_options=BEARER)
    assert sent(server, "Authorization") == {"Bearer sesame"}


def test_options_reach_linked_files_and_other_processes(server, file):
    with h5py.File(file, "w") as oracle:
        oracle["x"] = h5py.ExternalLink("b.h5", "/x")
    server.put("b.h5", DATA)
    dataset = h5_open(server.put("a.h5", file.read_bytes()), storage_options=BEARER)["x"]
    assert pickle.loads(pickle.dumps(dataset))[-1] == VALUES[-1]
    assert sent(server, "Authorization") == {"Bearer sesame"}
    with pytest.raises(UnsupportedError, match="for URLs"):
        h5_open(file, storage_options=BEARER)


@pytest.mark.parametrize("fault", [429, 500, 503, "cut"])
def test_a_passing_fault_is_retried_and_a_lasting_one_is_an_error(server, fault):
    def fail_twice(request):
        server.fault = fault if len(server.requests) in (2, 3) else None

    url, server.rule = server.put("a.h5", DATA), fail_twice
    assert_reads(url)
    server.rule, server.fault, server.requests = lambda request: None, fault, []
    with pytest.raises(OSError, match="transfer failed"):
        h5_read(url)
    assert len(server.requests) == 3


def test_retry_after_is_heeded_up_to_a_minute(server, monkeypatch):
    pauses, wishes = [], ["7", formatdate(time.time() + 50, usegmt=True)]

    async def sleep(seconds):
        pauses.append(seconds)

    monkeypatch.setattr("h5lite._storage.http_client.asyncio", SimpleNamespace(sleep=sleep))
    server.rule = lambda request: wishes and (429, {"Retry-After": wishes.pop(0)})
    assert_reads(server.put("a.h5", DATA))
    assert pauses[0] == 7 < pauses[1] <= 50
    wishes.append("3600")
    with pytest.raises(OSError, match="pause of 3600 s"):
        h5_read(server.root + "/a.h5")


@pytest.mark.parametrize("chain", ["", "filecache::"])
@pytest.mark.parametrize("status", [302, 400, 403, 404, 503])
def test_no_error_holds_a_secret(server, status, chain):
    secret = "hush" + "hush"
    server.rule = lambda request: (status, {"Location": f"/again?signature={secret}2"})
    url = f"{chain}{server.root.replace('//', f'//me:{secret}@')}/a.h5?token={secret}"
    handle = h5_open(url)
    with pytest.raises(OSError, match=r"a\.h5") as caught:
        handle.read()
    error = caught.value
    assert (error.__cause__, error.__context__) == (None, None)
    assert secret not in "".join([*traceback.format_exception(error), repr(error), repr(handle._session.location)])


@pytest.mark.parametrize(
    ("url", "label"),
    [
        ("s3://key:se/cret@bucket/a.h5", "s3://bucket/a.h5"),
        ("http://me:a?b@127.0.0.1/a.h5?x=y z", "http://127.0.0.1/a.h5"),
        ("http://127.0.0.1:80/a@b.h5", "http://127.0.0.1:80/a@b.h5"),
        ("zip://a.h5::http://me:p@[::1]/all.zip?x", "zip://a.h5::http://[::1]/all.zip"),
    ],
)
def test_a_label_keeps_all_but_the_credentials(url, label):
    assert url_label(url) == label
