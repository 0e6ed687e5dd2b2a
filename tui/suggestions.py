"""Lean's “Try this” messages, as edits."""

import re
from dataclasses import dataclass

from coprover.agent.splices import Splice
from coprover.lean.check import Check, Diagnostic
from coprover.lean.lexer import code_only
from coprover.lean.positions import offset_at

_OPENING = re.compile(r"Try th(?:is|ese):")
_ITEM = re.compile(r"\n? *\[apply\] ")
_BOUNDARY = re.compile(r"[(\[{⟨‹]|[)\]}⟩›]|<;>|[;,|\n]")


@dataclass(frozen=True)
class Suggestion:
    line: int
    splice: Splice


def is_suggestion(diagnostic: Diagnostic) -> bool:
    return diagnostic.severity == "info" and bool(_OPENING.match(diagnostic.text))


def suggestions(text: str, check: Check) -> list[Suggestion]:
    """`check` must be that of `text`."""
    found = []
    for diagnostic in filter(is_suggestion, check.diagnostics):
        start, stop = offset_at(text, diagnostic.start), offset_at(text, diagnostic.end)
        stop = _tactic_end(text, stop) if text[start:stop].endswith("?") else stop
        body = _OPENING.sub("", diagnostic.text, count=1)
        for item in filter(str.strip, _ITEM.split(body)):
            # Further lines are indented by two, and comments list the goals that would remain.
            rows = [row.removeprefix("  ") for row in item.strip().split("\n") if not row.lstrip().startswith("--")]
            tactic = ("\n" + " " * (diagnostic.start.column - 1)).join(rows)
            found.append(Suggestion(diagnostic.start.line, Splice(start, stop, tactic)))
    return found


def _tactic_end(text: str, start: int) -> int:
    """Lean marks only the `simp?` of `simp? [f] at h`, but suggests a replacement for all of it."""
    code, depth, stop = code_only(text), 0, len(text)
    for mark in _BOUNDARY.finditer(code, start):
        depth += (mark[0] in "([{⟨‹") - (mark[0] in ")]}⟩›")
        if depth < 0 or (depth == 0 and mark[0] in ("<;>", ";", ",", "|", "\n")):
            stop = mark.start()
            break
    return start + len(code[start:stop].rstrip())
