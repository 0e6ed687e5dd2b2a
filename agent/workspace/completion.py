"""Guessing whether the working file is finished, and so worth a verdict. Only the validator decides."""

import re

from coprover.lean.server.check import Check
from coprover.lean.text.lexer import code_only
from coprover.lean.text.positions import offset_at
from coprover.lean.text.scanner import Declaration, declaration_at, declarations
from coprover.lean.validator.records import Challenge


def looks_finished(challenge: Challenge, text: str, check: Check) -> bool:
    """There is no new error, and no target has a `sorry` or names a declaration that comes to one."""
    if challenge.new_errors(text, [(error.start.line, error.text) for error in check.errors]):
        return False
    owners = {declaration_at(text, offset_at(text, goal.start)) for goal in check.goals}
    unfinished = {owner for owner in owners if owner and owner.name not in challenge.assumed}
    by_name = _by_name(text)
    settling = {each for target in challenge.targets for each in _settling(challenge, target.name, by_name)}
    if not unfinished.isdisjoint(settling):
        return False
    leaning, code = set(unfinished), code_only(text)
    words = {owner.name.rpartition(".")[2] for owner in unfinished}
    for found in declarations(text) if unfinished else ():
        if found.name not in challenge.assumed and not words.isdisjoint(
            re.findall(r"[\w'!?]+", code[found.keyword_end : found.stop])[1:]
        ):
            leaning.add(found)
            words.add(found.name.rpartition(".")[2])
    return leaning.isdisjoint(settling)


def open_target(challenge: Challenge, text: str, check: Check) -> Declaration | None:
    """The first target with a `sorry` or an error, or else the last."""
    by_name = _by_name(text)
    targets = [each for target in challenge.targets for each in by_name.get(target.name) or by_name.get("", [])]
    marked = {declaration_at(text, offset_at(text, found.start)) for found in (*check.goals, *check.errors)}
    return next((each for each in targets if each in marked), targets[-1] if targets else None)


def _by_name(text: str) -> dict[str, list[Declaration]]:
    found: dict[str, list[Declaration]] = {}
    for each in declarations(text):
        found.setdefault(each.name, []).append(each)
    return found


def _settling(challenge: Challenge, target: str, by_name: dict[str, list[Declaration]]) -> list[Declaration]:
    """Lean names what has no name, so any such declaration may be the target."""
    disproof = by_name.get(f"{target}.disproof") if challenge.task.allow_disproof else None
    return disproof or by_name.get(target) or by_name.get("", [])
