"""One document open in one Lean process."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from coprover.lean.process.process import Lean, LeanFailure, LeanProcess
from coprover.lean.program.build import spawn
from coprover.lean.server.check import Diagnostic, Severity
from coprover.lean.server.connection import Connection
from coprover.lean.text.commands import Command, Range
from coprover.lean.text.header import parse_header
from coprover.lean.text.positions import Position, changed_span, from_lsp, offset_at, position_at, to_lsp

# Lean asks Lake how to set up the file. Lake may not run in the sandbox, so this repeats what it said outside.
LAKE_STAND_IN = "#!/bin/sh\nread -r header\nexec cat setup.json\n"
_SEVERITIES: dict[int, Severity] = {1: "error", 2: "warning"}


def _future() -> "asyncio.Future[None]":
    return asyncio.get_running_loop().create_future()


@dataclass
class _Report:
    """What has arrived for one version of the document."""

    version: int
    publications_due: int = 1
    idle_notices_due: int = 2
    published: bool = False
    diagnostics: list[dict[str, Any]] = field(default_factory=list)
    complete: "asyncio.Future[None]" = field(default_factory=_future)

    def review(self) -> None:
        # `waitForDiagnostics` also waits for the whole file's references, so progress is watched too. The first
        # "nothing in progress" can overtake a message of a task that ended just then. It does show that all tasks
        # have ended, so the reporter's next pass, which sends the second, misses nothing. If the reporter never
        # had to wait, its only publication comes after both. The kernel's tasks never show as in progress, but each
        # command's linter does, and it waits for them.
        if self.publications_due <= 0 and self.idle_notices_due <= 0 and not self.complete.done():
            self.complete.set_result(None)


def diagnostics_of(text: str, published: Iterable[dict[str, Any]]) -> list[Diagnostic]:
    """From the protocol's form, in the order of their places."""
    found = [
        Diagnostic(
            severity=_SEVERITIES.get(raw.get("severity", 1), "info"),
            start=from_lsp(text, raw["range"]["start"]),
            end=from_lsp(text, raw.get("fullRange", raw["range"])["end"]),
            text=raw["message"],
        )
        for raw in published
    ]
    return sorted(found, key=lambda diagnostic: (diagnostic.start, diagnostic.end, diagnostic.text))


class Worker:
    def __init__(self, process: LeanProcess, uri: str, text: str) -> None:
        self.process = process
        self.uri = uri
        self.text = text
        self._header = text[: parse_header(text).end]
        self._imported = _future()
        self._done_until = 0
        # Setting up the imports adds one empty publication of its own.
        self._report = _Report(version=1, publications_due=2)
        self._connection = Connection(
            process,
            {
                "textDocument/publishDiagnostics": self._on_diagnostics,
                "$/lean/fileProgress": self._on_idle,
                "$/lean/importClosure": self._on_imported,
            },
        )
        # A worker takes `initialize` as given and never answers it.
        capabilities = {"lean": {"incrementalDiagnosticSupport": True}}
        self._connection.send("initialize", {"processId": None, "capabilities": capabilities})
        document = {"uri": uri, "languageId": "lean4", "version": 1, "text": text}
        self._connection.notify("textDocument/didOpen", {"textDocument": document, "dependencyBuildMode": "never"})

    @classmethod
    async def open(cls, lean: Lean, text: str) -> Self:
        uri = lean.project.file.as_uri()
        # What `#guard_msgs` expects is printed as Lean does it elsewhere.
        role = ["serve", uri] if "#guard_msgs" in text else ["serve", "casts", uri]
        process = await spawn(lean, *role, files={"lake": LAKE_STAND_IN}, environment={"LAKE": "./lake"})
        return cls(process, uri, text)

    def can_take(self, text: str) -> bool:
        """A process loads imports once, so another header needs another process."""
        return not self._connection.lost.done() and text[: parse_header(text).end] == self._header

    def update(self, text: str) -> None:
        if text == self.text:
            return
        start, old_stop, new_stop = changed_span(self.text, text)
        first, last = (to_lsp(self.text, position_at(self.text, offset)) for offset in (start, old_stop))
        self._done_until = min(self.done_until(), start)
        self.text, self._report = text, _Report(self._report.version + 1)
        change = {"range": {"start": first, "end": last}, "text": text[start:new_stop]}
        document = {"uri": self.uri, "version": self._report.version}
        self._connection.notify("textDocument/didChange", {"textDocument": document, "contentChanges": [change]})

    async def imported(self) -> None:
        await self._connection.until(self._imported)

    async def diagnostics(self) -> list[Diagnostic]:
        """All messages of the current text, in the order of their places."""
        report, text = self._report, self.text
        if not report.complete.done():
            indexed = asyncio.ensure_future(self.indexed())
            try:
                signs: list[asyncio.Future[Any]] = [report.complete, indexed]
                await asyncio.wait(signs, return_when=asyncio.FIRST_COMPLETED)
                if indexed.done() and not (indexed.result() and report.published):
                    # Silence must not pass for a text without errors.
                    raise LeanFailure("crash", "Lean's server did not report on the text")
            finally:
                indexed.cancel()
        if report is self._report:
            self._done_until = len(text)
        return diagnostics_of(text, report.diagnostics)

    async def indexed(self) -> bool:
        """Waits until Lean has nothing left to do for the current text. False if Lean declines."""
        parameters = {"uri": self.uri, "version": self._report.version}
        return await self._connection.request("textDocument/waitForDiagnostics", parameters) is not None

    async def ask(self, method: str, position: Position) -> Any:
        return await self.request(method, position=to_lsp(self.text, position))

    async def request(self, method: str, **parameters: object) -> Any:
        return await self._connection.request(method, {"textDocument": {"uri": self.uri}, **parameters})

    async def ask_about_commands(self, question: str, start: int = 0, stop: int | None = None) -> Any:
        """The answer of `Serve.lean` about the commands that touch these offsets."""
        window = {"start": len(self.text[:start].encode()), "stop": len(self.text[:stop].encode())}
        if (answer := await self.ask_program(question, **window)) is None:
            raise LeanFailure("crash", "Lean's server did not answer about the text")
        return answer

    async def commands_around(self, place: Range) -> list[Command]:
        """Those that touch `place`. It waits for no proof."""
        return list(map(Command.model_validate, await self.ask_about_commands("commands", *place)))

    async def ask_program(self, question: str, **parameters: object) -> Any:
        """The answer of `Serve.lean`, or None."""
        return await self._connection.request(f"$/coprover/{question}", parameters)

    def tell_program(self, question: str, **parameters: object) -> None:
        self._connection.send(f"$/coprover/{question}", parameters)

    async def references(self) -> dict[str, Any]:
        """Each name that the text mentions, with its places, as in an `.ilean` file."""
        await self.indexed()
        index = self._connection.latest("$/lean/ileanInfoFinal")
        return dict(index["references"]) if index else {}

    def busy_spans(self) -> list[tuple[Position, Position]]:
        progress = self._connection.latest("$/lean/fileProgress")
        if not progress or progress["textDocument"]["version"] != self._report.version:
            return []
        spans = [task["range"] for task in progress["processing"]]
        return [(from_lsp(self.text, span["start"]), from_lsp(self.text, span["end"])) for span in spans]

    def done_until(self) -> int:
        """The offset before which Lean has nothing left to do."""
        if self._done_until < len(self.text):
            if self._report.idle_notices_due < 2:
                self._done_until = len(self.text)
            elif spans := self.busy_spans():
                self._done_until = max(self._done_until, offset_at(self.text, min(start for start, _ in spans)))
        return self._done_until

    async def pause(self) -> None:
        """Lets Lean work for a moment. Raises `LeanFailure` if it has ended."""
        await self._connection.until(asyncio.ensure_future(asyncio.sleep(0.01)))

    async def close(self) -> None:
        await self.process.close()

    def _on_imported(self, _: object) -> None:
        if not self._imported.done():
            self._imported.set_result(None)

    def _on_diagnostics(self, notice: dict[str, Any]) -> None:
        report = self._report
        if notice.get("version") == report.version:
            if not notice.get("isIncremental"):
                report.diagnostics = []
            report.diagnostics += notice["diagnostics"]
            report.published = True
            report.publications_due -= 1
            report.review()

    def _on_idle(self, notice: dict[str, Any]) -> None:
        # `importClosure` is meant for Lean's own watchdog, so no release has to keep it.
        self._on_imported(notice)
        if notice["textDocument"].get("version") == self._report.version:
            self._report.idle_notices_due -= 1
            self._report.review()
