"""Optuna's dashboard, on loopback."""

from collections.abc import Iterable
from socketserver import ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

from optuna.storages import BaseStorage


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class _Quiet(WSGIRequestHandler):
    def log_request(self, *_: Any) -> None:
        """The page asks for new trials every few seconds."""


def server(storage: BaseStorage, port: int) -> WSGIServer:
    """A server that is listening; `serve_forever` runs it."""
    from optuna_dashboard import wsgi

    dashboard = wsgi(storage)

    def guarded(request: dict[str, Any], respond: Any) -> Iterable[bytes]:
        """It can delete studies, so a web page that points its own name here gets no answer."""
        if request.get("HTTP_HOST", "").partition(":")[0] in ("127.0.0.1", "localhost"):
            return dashboard(request, respond)
        respond("403 Forbidden", [("Content-Type", "text/plain")])
        return [b"Open the dashboard at 127.0.0.1."]

    return make_server("127.0.0.1", port, guarded, _Server, _Quiet)
