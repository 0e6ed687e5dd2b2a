"""Lean's “Try this” messages, as the edits that its code actions give."""

import re
from typing import TYPE_CHECKING, NamedTuple

from coprover.lean.server.check import Diagnostic
from coprover.lean.text.positions import from_lsp, offset_at, to_lsp
from coprover.lean.text.splices import Splice

if TYPE_CHECKING:
    from coprover.lean.server.worker import Worker

_OPENING = re.compile(r"Try th(?:is|ese)")


class Suggestion(NamedTuple):
    tactic: str
    goals: tuple[str, ...]
    """The targets that it leaves."""

    def __str__(self) -> str:
        return f"{self.tactic}  -- leaves {'; '.join(self.goals)}" if self.goals else self.tactic


def read_suggestion(message: str) -> Suggestion | None:
    """From the message of a library search, which offers one."""
    if not message.startswith("Try this:"):
        return None
    tactic, *remarks = re.split(r"\n\s*-- ", message.removeprefix("Try this:").replace("[apply] ", "", 1))
    goals = [remark for remark in remarks if not remark.startswith(("Remaining subgoals", "no goals"))]
    return Suggestion(" ".join(tactic.split()), tuple(" ".join(goal.removeprefix("⊢").split()) for goal in goals))


def is_suggestion(diagnostic: Diagnostic) -> bool:
    return diagnostic.severity == "info" and bool(_OPENING.match(diagnostic.text))


async def suggestions(worker: "Worker", line: int) -> list[Splice]:
    """Those of the line with any that is nearest to `line`."""
    text, found = worker.text, dict[Splice, None]()
    messages = list(filter(is_suggestion, await worker.diagnostics()))
    nearest = min((each.start.line for each in messages), key=lambda number: abs(number - line), default=0)
    for start, end in dict.fromkeys((each.start, each.end) for each in messages if each.start.line == nearest):
        place = {"start": to_lsp(text, start), "end": to_lsp(text, end)}
        for action in await worker.request("textDocument/codeAction", range=place, context={"diagnostics": []}) or ():
            for change in action.get("edit", {}).get("documentChanges", ()):
                for edit in change["edits"]:
                    first, last = (offset_at(text, from_lsp(text, edit["range"][side])) for side in ("start", "end"))
                    found[Splice(first, last, edit["newText"])] = None
    return list(found)
