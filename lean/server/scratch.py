"""A second document, for code that must not disturb the working file."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from coprover.lean.errors import CoproverError
from coprover.lean.process.process import Lean
from coprover.lean.server.check import Check
from coprover.lean.server.checker import Checker, searches_library
from coprover.lean.text.header import parse_header
from coprover.lean.text.lexer import code_only, skip_blank
from coprover.lean.text.positions import Position, lines_of, offset_at, position_at
from coprover.lean.text.scanner import Declaration, declarations, end_of_code_before, patience

IDLE_SECONDS = 900
_OPEN_IN = re.compile(r"^ *(open .*) in *$", re.MULTILINE)


@dataclass(frozen=True)
class Snippet:
    """Code in the context that it is to be checked in."""

    context: str
    code: str

    @property
    def text(self) -> str:
        return self.context + self.code

    def own_findings(self, check: Check) -> Check:
        """Those in the code, with lines counted from its start."""
        above = self.context.count("\n")
        return Check(
            diagnostics=tuple(found.moved(-above) for found in check.diagnostics if found.start.line > above),
            goals=tuple(found.moved(-above) for found in check.goals if found.start.line > above),
        )


def in_context(working: str, code: str, after_line: int | None = None) -> Snippet:
    """Under the imports of `working`, or after those of its declarations that end by `after_line`."""
    header, own = parse_header(working), parse_header(code)
    # The code's own imports move to the header. Blanks take their place, so that its positions stay.
    code = "".join(c if c == "\n" else " " for c in code[: own.end]) + code[own.end :]
    added = "".join(f"\nimport {module}" for module in own.imports if module not in header.imports)
    stop = header.end
    if after_line is not None:
        stop = max(stop, _boundary(working, after_line))
    context = working[: header.end] + added + ("\n" if added else "") + working[header.end : stop]
    return Snippet(context if context.endswith("\n") else context + "\n", code)


def at_declaration(working: str, code: str, found: Declaration) -> Snippet:
    """Where names resolve as they do in `found`. If the code declares a name of the text again, it goes above that."""
    own = {each.name.rpartition(".")[2] for each in declarations(code) if each.name}
    found = next(each for each in declarations(working) if each == found or each.name.rpartition(".")[2] in own)
    snippet = in_context(working, code, position_at(working, found.start).line - 1)
    prefixes = code_only(working)[end_of_code_before(working, found.start) : found.start]
    return Snippet(snippet.context + "".join(f"{line}\n" for line in _OPEN_IN.findall(prefixes)), snippet.code)


def _boundary(text: str, line: int) -> int:
    """The end of `line`, or of the last command before it if the line is within a declaration."""
    if line >= len(lines_of(text)):
        return len(text)
    stop, code = offset_at(text, Position(line + 1, 1)), code_only(text)
    for declaration in declarations(text):
        if declaration.start < stop < declaration.stop and code[stop : declaration.stop].strip():
            stop = declaration.start
    # Lean reuses a command only if the white space after it is the same.
    return skip_blank(text, end_of_code_before(text, stop))


class Superseded(CoproverError):
    pass


class Scratch:
    """Its process starts on demand, and ends when it has not been used for a while."""

    def __init__(self, lean: Lean, seconds: float) -> None:
        self.checker = Checker(lean, seconds)
        self._turn = asyncio.Lock()
        self._drafts: list[tuple[str, asyncio.Timeout]] = []
        self._expiry: asyncio.Task[None] | None = None

    async def run(self, snippet: Snippet, beside: Checker) -> Check:
        """The snippet's check. `beside` is the working file's, whose index a search of the library shares."""
        text, start, seconds = snippet.text, len(snippet.context), self.checker.seconds
        shares = searches_library(snippet.code) and beside.is_running_on(text)
        if shares and (found := await beside.sketch_end(text, start, seconds, is_aside=True)):
            return found.check
        async with self.borrow() as checker:
            skips = not (shares or patience(snippet.context))
            found = await checker.sketch_end(text, start, seconds, is_aside=False) if skips else None
            return found.check if found else await checker.check(text)

    @asynccontextmanager
    async def borrow(self) -> AsyncIterator[Checker]:
        async with self._turn:
            if self._expiry:
                self._expiry.cancel()
            try:
                yield self.checker
            finally:
                self._expiry = asyncio.create_task(self._expire())

    @asynccontextmanager
    async def borrow_for_draft(self, draft: str) -> AsyncIterator[Checker]:
        """Someone who is typing wants nothing more about their earlier drafts. Those raise `Superseded`."""
        for earlier, limit in self._drafts:
            if earlier != draft and not limit.expired():
                limit.reschedule(0)
        try:
            async with asyncio.timeout(None) as limit:
                self._drafts.append((draft, limit))
                try:
                    async with self.borrow() as checker:
                        yield checker
                finally:
                    self._drafts.remove((draft, limit))
        except TimeoutError:
            raise Superseded("A newer draft has taken the place of this one.") from None

    async def close(self) -> None:
        if self._expiry:
            self._expiry.cancel()
        await self.checker.close()

    async def _expire(self) -> None:
        await asyncio.sleep(IDLE_SECONDS)
        await self.checker.close()
