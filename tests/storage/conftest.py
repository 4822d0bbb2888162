import os
import threading
from contextlib import ExitStack

import pytest

from tests.storage.web import Server


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    monkeypatch.delenv("HDF5_USE_FILE_LOCKING", raising=False)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def serve(monkeypatch):
    """Starts servers. Requests to them are tried three times, with no pause."""
    pytest.importorskip("fsspec"), pytest.importorskip("aiohttp")
    monkeypatch.setattr("h5lite._storage.http_client._PAUSES", (0, 0))

    def start(host="127.0.0.1"):
        try:
            server = stack.enter_context(Server(host))
        except OSError:
            pytest.skip(f"can't listen on {host}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(server.shutdown)
        return server

    with ExitStack() as stack:
        yield start


@pytest.fixture
def server(serve):
    return serve()
