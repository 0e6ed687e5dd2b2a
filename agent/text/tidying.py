"""Guesses at what a proof can do without. Lean tries each."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from coprover.lean.server.check import Diagnostic
from coprover.lean.text.commands import CLOSERS, OPENERS, Range
from coprover.lean.text.lexer import code_only
from coprover.lean.text.positions import offset_at
from coprover.lean.text.splices import Splice

_FACT = re.compile(r"^(?P<lead>[ ·]*)(?:have|obtain)\b(?P<binds>[^:\n]*)", re.MULTILINE)
_HINT_LIST = re.compile(r"\b(?:simp|simp_all|simpa|dsimp|norm_num|field_simp|grind|n?linarith)\b(?: \+\w+| only)* \[")
_RESPELT = {"<;>": ";", "$": "<|", "λ": "fun"}


def without_facts(text: str, place: Range) -> Iterator[Splice]:
    """Each `have` or `obtain` whose names its block does not spell out again. It may still be used unnamed."""
    code = code_only(text)
    for found in _FACT.finditer(code, *place):
        start, column = found.end("lead"), len(found["lead"])
        stop = _end_of_lines(code, start, place.stop, deeper_than=column)
        rest = code[stop : _end_of_lines(code, start, place.stop, deeper_than=column - 1)]
        names = set(re.findall(r"[\w']+", found["binds"])) - {"rfl", "_"}
        # A name of the next `have` hides this one, but its proof may use it.
        if rest.strip() and names.isdisjoint(re.findall(r"[\w']+", rest)):
            following = text.index("\n", stop) + 1
            yield Splice(start, following + len(text[following:]) - len(text[following:].lstrip()), "")


def without_hints(text: str, place: Range) -> Iterator[Splice]:
    """Each argument of `simp` and of the like."""
    code = code_only(text)
    for found in _HINT_LIST.finditer(code, *place):
        commas, depth = [found.end() - 1], 0
        for offset in range(found.end(), place.stop):
            depth += (code[offset] in OPENERS) - (code[offset] in CLOSERS)
            if depth < 0 or (depth, code[offset]) == (0, ","):
                commas.append(offset)
            if depth < 0:
                break
        if len(commas) == 2:
            yield Splice(commas[0] - 1, commas[1] + 1, "")
        elif len(commas) > 2:
            yield Splice(commas[0] + 1, len(code) - len(code[commas[1] + 1 :].lstrip()), "")
            yield from (Splice(start, stop, "") for start, stop in pairwise(commas[1:]))


def without_warnings(text: str, place: Range, warnings: Sequence[Diagnostic]) -> Iterator[Splice]:
    """For each warning, the edits that may clear it."""
    hints = list(without_hints(text, place))
    for warning in warnings:
        marked = Range(offset_at(text, warning.start), offset_at(text, warning.end))
        if not place.holds(marked):
            continue
        old = marked.of(text)
        if successor := re.search(r"deprecated.*[Uu]se `([^`\s]+)`", warning.text, re.DOTALL):
            yield from (Splice(*marked, new) for new in dict.fromkeys([successor[1], successor[1].rpartition(".")[2]]))
        elif holding := [hint for hint in hints if Range(hint.start, hint.stop).holds(marked)]:
            yield holding[-1]
        elif old in _RESPELT:
            yield Splice(marked.start - (old == "<;>" and text[marked.start - 1] == " "), marked.stop, _RESPELT[old])
        elif simpa := re.fullmatch(r"simpa(.*?)(?:\s+using\s+(.*))?", old, re.DOTALL):
            yield from (Splice(*marked, new) for new in (f"simp{simpa[1]}", f"simp{simpa[1]} at {simpa[2]}"))
        else:
            before = re.search(r"(?:\s*<;>\s*|\s*;\s*|\s*\|\s*|\n *)(?:try +)?\Z", text[: marked.start])
            yield from [Splice(before.start(), marked.stop, "")] if before else []
            yield from (Splice(*marked, new) for new in ("_", f"_{old}") if re.fullmatch(r"[\w']+", old))


def _end_of_lines(code: str, start: int, stop: int, deeper_than: int) -> int:
    """The end of the line at `start`, and of the lines after it that are indented further."""
    following = re.compile(rf"\n(?! {{{deeper_than + 1}}}|\s*\n| {{{max(deeper_than, 0)}}}\|)").search(
        code, start, stop
    )
    return len(code[: following.start() if following else stop].rstrip())
