"""LeanExplore, LeanSearch and Loogle on loopback."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

SERVICES = ("leanexplore", "leansearch", "loogle")


class Request(NamedTuple):
    service: str
    method: str
    arguments: dict
    agent: str
    time: float


class Services(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.hits = []
        """The name and module of each hit that every service gives."""
        self.fault = None
        """A status, headers and body to give in their place, or "stall"."""
        self.requests = []
        self.closing = threading.Event()
        self.urls = {service: f"http://127.0.0.1:{self.server_port}/{service}" for service in SERVICES}

    def reply(self, service):
        if service == "leansearch":
            return [[{"result": {"name": n.split("."), "module_name": m.split(".")}} for n, m in self.hits]]
        hits = [{"name": name, "module": module, "doc": None} for name, module in self.hits]
        return {"count": len(hits), "hits": hits} if service == "loogle" else {"results": hits}


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        server, url = self.server, urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        arguments = json.loads(sent) if sent else dict(parse_qsl(url.query))
        server.requests.append(
            Request(url.path[1:], self.command, arguments, self.headers["User-Agent"], time.monotonic())
        )
        if server.fault == "stall":
            server.closing.wait()
            return
        status, headers, body = server.fault or (200, {}, json.dumps(server.reply(url.path[1:])))
        with suppress(OSError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

    do_GET = do_POST = answer  # noqa: N815

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with Services() as services:
        threading.Thread(target=services.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield services
        finally:
            services.closing.set()
            services.shutdown()
