"""Serves the page and its data on 127.0.0.1. No request ever names a file."""

from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import quote

from rlexp.analysis.live import LiveData
from rlexp.analysis.views.page import render_page
from rlexp.errors import Refusal

# Any port passes, as a tunnel may change it. Another name would be a site posing as this one.
_OWN_HOSTS = ("127.0.0.1", "localhost")


class Dashboard(ThreadingHTTPServer):
    def __init__(self, live: LiveData, port: int) -> None:
        self.live = live
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise Refusal(f"Cannot serve on --port {port}: {error.strerror}.") from None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/"


class _Handler(BaseHTTPRequestHandler):
    server: Dashboard

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if self.headers.get("Host", "").lower().partition(":")[0] not in _OWN_HOSTS:
            self.send_error(HTTPStatus.FORBIDDEN, explain=f"Open {self.server.url}")
        elif path == "/":
            page = render_page(self.server.live.latest().data, is_live=True)
            self._send(HTTPStatus.OK, page, {"Content-Type": "text/html; charset=utf-8"})
        elif path == "/data.json":
            snapshot = self.server.live.latest()
            headers = {
                "Content-Type": "application/json",
                "ETag": f'"{snapshot.version}"',
                "X-Problem": quote(snapshot.problem, errors="backslashreplace"),
            }
            if self.headers.get("If-None-Match") == headers["ETag"]:
                self._send(HTTPStatus.NOT_MODIFIED, "", headers)
            else:
                self._send(HTTPStatus.OK, snapshot.data, headers)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _send(self, status: HTTPStatus, body: str, headers: dict[str, str]) -> None:
        guards = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
        self.send_response(status)
        for name, value in (headers | guards).items():
            self.send_header(name, value)
        with suppress(ConnectionError):  # The tab was closed.
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, format: str, *args: Any) -> None:
        """A line for each poll would bury the address."""
