"""Why a version of the working file failed, in the six categories of the AxProverBase paper."""

import re

from coprover.agent.journal import events
from coprover.agent.journal.state import RunState
from coprover.lean.server.check import Diagnostic
from coprover.lean.text.positions import Position, offset_at
from coprover.lean.text.scanner import declaration_at

CATEGORIES = ("bad import", "syntax error", "name error", "tactic failure", "unsolved goals", "sorry remains")
_FIRST_WORDS = {
    "bad import": r"unknown (package|module prefix)|object file .* does not exist|invalid 'import'|bad import",
    "syntax error": r"unexpected (token|end of input|identifier|syntax)|expected (token|command|term|')|unterminated"
    r"|unknown tactic|missing end of character",
    "name error": r"unknown (identifier|constant|namespace)|invalid field `|invalid field '|ambiguous (term|namespace)",
    "unsolved goals": r"unsolved goals",
}


def category_of(message: str) -> str:
    """Any other error, a type mismatch too, counts as a failure of the tactic or term that has it."""
    matching = (name for name, words in _FIRST_WORDS.items() if re.match(words, message, re.IGNORECASE))
    return next(matching, "tactic failure")


def first_error(state: RunState) -> str | None:
    """Of the present check. What was wrong or open outside the targets from the start does not count."""
    challenge, file = state.start.challenge, state.file

    def as_lean_meets_them(error: Diagnostic) -> tuple[int, bool, Position]:
        # A declaration is parsed before any of it is run, and a block's goals are unsolved only at its end.
        owner = declaration_at(file.text, at := offset_at(file.text, error.start))
        return owner.start if owner else at, category_of(error.text) != "syntax error", error.end

    if errors := [e for e in file.check.errors if challenge.new_errors(file.text, [(e.start.line, e.text)])]:
        return category_of(min(errors, key=as_lean_meets_them).text)
    elsewhere = sum(
        not any(target.first_line <= goal.start.line <= target.last_line for target in challenge.targets)
        for goal in state.start.first_check.goals
    )
    return "sorry remains" if len(file.check.goals) > elsewhere else None


def refuses_import(event: events.Event) -> bool:
    """An edit with a bad import is refused or taken back, so it leaves no check."""
    if isinstance(event, events.ToolFinished):
        return event.result.fault == "bad import"
    return isinstance(event, events.Submitted | events.Edited) and event.fault == "bad import"
