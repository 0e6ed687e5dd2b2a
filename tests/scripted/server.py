"""The server itself: threads in the test's process, so that an engine in any process can call it."""

import json
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pydantic_core import from_json

from coprover.agent.models.base import ModelChoice
from coprover.agent.models.providers import OTHER_KEY, PROVIDERS
from tests.scripted import chat, messages, responses
from tests.scripted.cache import PrefixCache
from tests.scripted.request import Request, Violation, require
from tests.scripted.steps import fail

APIS = ("anthropic", "openai", "compatible")
"""One dialect for each of the three APIs."""
DIALECTS = (*PROVIDERS, "ollama", "llamacpp", "strict")
"""`compatible` speaks as vLLM does. `strict` is an older server: no unknown fields, and roles must alternate."""
KEY = "sk-scripted-0123456789abcdef"
KINDS = ("uncached", "cache_read", "cache_write", "cache_write_long", "output", "reasoning")
MOST_VIOLATIONS = 100


class ScriptedServer:
    def __init__(self, script=(), *, context_tokens=None, keep_requests=True, strict=True):
        """`strict=False` leaves `violations` to the test. Past `context_tokens`, a request is too long."""
        self._script = script if callable(script) else iter(script)
        self._context_tokens = context_tokens
        self._keep_requests = keep_requests
        self._strict = strict
        self._cache = PrefixCache()
        self._changed = threading.Condition()
        self.closing = threading.Event()
        self.connections = set()
        self.requests = []
        self.request_count = 0
        self.last_request = None
        self.violations = []
        self._http = _Listener(("127.0.0.1", 0), _Handler)
        self._http.scripted = self

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, kind, error, traceback):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        if error and self.violations:
            error.add_note(f"The scripted server objected: {self.violations}")
        assert error or not (self._strict and self.violations), self.violations

    def url(self, dialect="compatible"):
        return f"http://127.0.0.1:{self._http.server_port}/{dialect}" + ("" if dialect == "anthropic" else "/v1")

    def choice(self, dialect="compatible", model=None, **settings):
        """A provider's default model at its published price; a free one for `compatible` and the local servers."""
        provider = PROVIDERS.get(dialect, PROVIDERS["compatible"])
        name = f"{provider.name}:{model or provider.default_model or 'scripted'}"
        return ModelChoice(name=name, base_url=self.url(dialect), **settings)

    def flags(self, dialect="compatible"):
        return ["--model", self.choice(dialect).name, "--base-url", self.url(dialect)]

    def environment(self, dialect="compatible"):
        """Variables that send `KEY` here. For anthropic and openai they also make this the default model."""
        provider = PROVIDERS.get(dialect)
        if provider and provider.url_variable:
            return {provider.key_variable: KEY, provider.url_variable: self.url(dialect)}
        return {OTHER_KEY: KEY}

    def wait_for_request(self, number, timeout=120):
        """Blocks until that many requests have come, and returns the one with that number, from 1.

        From a coroutine that shares its loop with the model, call it through `asyncio.to_thread`.
        """
        with self._changed:
            arrived = self._changed.wait_for(lambda: self.request_count >= number, timeout)
            assert arrived, f"only {self.request_count} of {number} requests came; violations: {self.violations}"
            return self.requests[number - 1] if self._keep_requests else self.last_request

    def skip_time(self, seconds):
        """Ages the prefix cache."""
        self._cache.skipped_seconds += seconds

    def object(self, rule):
        if len(self.violations) < MOST_VIOLATIONS:
            self.violations.append(rule)
        return fail(400, rule)

    def answer(self, api, request):
        try:
            require(request.body.get("stream") is True, "only streaming is scripted")
            api.read(request)
            step = self._overflow(api, request)
        except Violation as violation:
            step = self.object(str(violation))
        except (LookupError, TypeError) as error:
            step = self.object(f"malformed request: {error!r}")
        with self._changed:
            self.request_count = request.number = self.request_count + 1
            self.last_request = request
            if self._keep_requests:
                self.requests.append(request)
            step = step or (self._script if callable(self._script) else next(self._script, None))
            self._changed.notify_all()
        # A script's function may block, so it runs outside the lock.
        step = (step(request) if callable(step) else step) or self.object(f"no step for request {request.number}")
        if not _is_plain_failure(step):
            with self._changed:
                request.usage = dict.fromkeys(KINDS, 0) | (step.tokens or self._count(api, request, step))
        return step

    def _overflow(self, api, request):
        if request.dialect == "ollama" or request.tokens <= (self._context_tokens or request.tokens):
            return None
        message, code = api.overflow(request, self._context_tokens)
        return fail(400, message, code=code)

    def _count(self, api, request, step):
        reasoning = len(step.thinking) // 4
        output = reasoning + (len(step.text) + sum(len(name + arguments) for name, arguments in step.calls)) // 4 + 1
        if request.dialect == "ollama":
            return {"uncached": min(request.tokens, self._context_tokens or request.tokens), "output": output}
        return api.bill(request, self._cache) | {"output": output, "reasoning": reasoning}


def _is_plain_failure(step):
    return step.failure is not None and not (step.text or step.thinking or step.calls)


class _Listener(ThreadingHTTPServer):
    request_queue_size = 64

    def server_bind(self):
        # The base class looks the host's name up, which can take seconds.
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.scripted = self.server.scripted
        self.scripted.connections.add(self.connection)
        try:
            with suppress(ConnectionError):  # The client was interrupted or killed.
                super().handle()
        finally:
            self.scripted.connections.discard(self.connection)

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        if len(data := self.rfile.read(size)) < size:
            raise ConnectionResetError
        dialect = self.path.split("/")[1]
        api = {"anthropic": messages, "openai": responses}.get(dialect, chat)
        if dialect not in DIALECTS or self.path != f"/{dialect}{api.PATH}":
            self.scripted.object(f"no such path: {self.path}")
            return self._send(404, {}, "Not Found")
        request = Request(dialect, from_json(data), {name.lower(): value for name, value in self.headers.items()})
        step = self.scripted.answer(api, request)
        self._pause(step.delay, None if step.gate_midway else step.gate)
        if _is_plain_failure(step):
            failure = step.failure
            return self._send(failure.status, failure.headers, failure.body or api.error(request, failure))
        if step.breaks == "at once":
            raise ConnectionAbortedError
        return self._stream(api, request, step) if step.streams else self._send(200, {}, api.whole(request, step))

    def _stream(self, api, request, step):
        content, ending = api.stream(request, step) if step.raw_events is None else (step.raw_events, [])
        if step.failure or step.breaks:
            ending = [api.error_event(request, step.failure)] if step.failure else []
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for batch in [[event] for event in content] if step.pace else [content]:
            self._write(batch)
            self._pause(step.pace, None)
        self._pause(0, step.gate)
        self._write(ending)
        if step.breaks == "dropped":
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    def _write(self, events):
        if data := "".join(map(_frame, events)).encode():
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def _send(self, status, headers, body):
        kind, text = ("text/html", body) if isinstance(body, str) else ("application/json", json.dumps(body))
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(text.encode()), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def _pause(self, seconds, gate):
        closing = self.scripted.closing
        if seconds:
            closing.wait(seconds)
        while gate and not closing.is_set() and not gate.wait(0.05):
            pass
        if closing.is_set():
            raise ConnectionAbortedError

    def log_message(self, *_):
        pass


def _frame(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
