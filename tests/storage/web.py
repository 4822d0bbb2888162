"""A web server on loopback, which can misbehave."""

import io
import socket
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from h5lite import h5_write


def image(value, **options):
    buffer = io.BytesIO()
    h5_write(value, buffer, **options)
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    """It has no HEAD. The server's `fault` applies from request number `sound` on. Its `rule` may answer first."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        server.headers.append(self.headers)
        if instead := server.rule(self):
            return self.answer(instead[0], b"", instead[1])
        fault = server.fault if len(server.requests) > server.sound else None
        data = server.files.get(urlsplit(self.path).path)
        if data is None or isinstance(fault, int):
            return self.answer(fault or 404, b"", {})
        headers = {"ETag": f'"{id(data)}{fault == "replaced"}"'} if server.has_tags else {}
        if fault == "no ranges":
            return self.answer(200, data, headers)
        start, last = self.headers["Range"].removeprefix("bytes=").split("-")
        start, last = (int(start), int(last)) if start else (len(data) - int(last), len(data))
        if start >= len(data):
            return self.answer(416, b"", {})
        start += fault == "shifted"
        body = memoryview(data)[start : last + 1][: 5000 if fault == "capped" else None]
        headers["Content-Range"] = f"bytes {start}-{start + len(body) - 1}/{'*' if fault == 'no size' else len(data)}"
        self.answer(206, body, headers, is_cut=fault == "cut")

    def answer(self, status, body, headers, is_cut=False):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.server.sent += len(body)
        self.close_connection = is_cut
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if is_cut else body)

    def handle(self):
        with suppress(ConnectionError):  # the client hangs up on an answer that it doesn't want
            super().handle()

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64
    fault, sound, sent, has_tags = None, 0, 0, True

    def __init__(self, host):
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, 0), Handler)
        self.files, self.requests, self.headers = {}, [], []
        self.rule = lambda request: None
        self.root = f"http://[{host}]:{self.server_port}" if ":" in host else f"http://{host}:{self.server_port}"

    def put(self, name, data):
        self.files["/" + name] = data
        return f"{self.root}/{name}"
