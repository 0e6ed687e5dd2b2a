"""What helps with an error beyond Lean's words: the name that was meant, or where a tactic is to be had."""

import re
from collections.abc import Awaitable, Callable, Collection, Sequence

from coprover.agent.workspace.counterparts import COUNTERPARTS
from coprover.agent.workspace.feedback import hit_line
from coprover.lean.search.library import Library
from coprover.lean.server.check import Check, Diagnostic
from coprover.lean.text.header import parse_header
from coprover.lean.text.positions import Position, lines_of
from coprover.lean.text.scanner import declarations

ERRORS_ADVISED = 4
_UNKNOWN_NAME = re.compile(r"(?:[Uu]nknown (?:identifier|constant)|environment does not contain) [`'](\S+)[`']")
_WORD = re.compile(r"[\w'!?]+")


class Adviser:
    def __init__(
        self,
        library: Library,
        has_mathlib: bool,
        text: str,
        assist: Collection[str],
        searches: bool,
        opened: Callable[[], Awaitable[Sequence[str]]],
    ) -> None:
        """`text` is the working file. Unless a run `searches`, it must not get lemmas by another door."""
        self._library, self._has_mathlib, self._text = library, has_mathlib, text
        self._assist, self._searches = assist, searches
        self._opened = opened

    async def on_check(self, text: str, check: Check, known: Collection[str] = ()) -> dict[Position, str]:
        """By the place of the error. Each piece of advice is given once, and not for an error that is `known`."""
        subjects: dict[tuple[str, str], Position] = {}
        for error in check.errors:
            subject = _subject(text, error)
            if subject and (subject[0] != "name" or error.text not in known):
                subjects.setdefault(subject, error.start)
        return {
            place: await (self.on_name(word) if kind == "name" else self.on_tactic(word))
            for (kind, word), place in sorted(subjects.items(), key=lambda pair: pair[0][0] == "name")[:ERRORS_ADVISED]
        }

    async def on_name(self, name: str) -> str:
        if "names" not in self._assist or not self._searches:
            return ""
        own = [found.name for found in declarations(self._text) if found.name]
        hits = (await self._library.nearest(name, self._imports, opened=await self._opened(), own=own)).hits
        return "\n  ".join(["\nThe nearest names:", *map(hit_line, hits)]) if hits else ""

    async def on_tactic(self, word: str) -> str:
        if "tactics" not in self._assist:
            return ""
        if word == "lemma":
            return "" if self._has_mathlib else "\nWithout Mathlib, write `theorem` for `lemma`."
        if not self._has_mathlib and word in COUNTERPARTS:
            return f"\n`{word}` is Mathlib's. Use {COUNTERPARTS[word]}."
        found = await self._library.tactic_module(word, self._imports)
        return f"\n`{word}` {found.advice}." if found and found.advice else ""

    @property
    def _imports(self) -> Sequence[str]:
        return parse_header(self._text).imports


def _subject(text: str, error: Diagnostic) -> tuple[str, str] | None:
    if found := _UNKNOWN_NAME.search(error.text):
        return "name", found[1]
    line, column = lines_of(text)[error.start.line - 1], error.start.column - 1
    # Lean points one character into an unknown tactic.
    word = next((found[0] for found in _WORD.finditer(line) if found.start() <= column <= found.end()), None)
    if word and (error.text.startswith("unknown tactic") or (word == "lemma" and "unexpected" in error.text)):
        return "tactic", word
    return None
