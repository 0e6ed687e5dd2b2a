"""Noticing that an edit changes one of the person's commands. Only the patch and the validator decide."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from coprover.agent.workspace.workbench import Workbench
from coprover.lean.errors import CoproverError
from coprover.lean.process.process import LeanFailure
from coprover.lean.text import splices
from coprover.lean.text.alignment import OwnFile
from coprover.lean.text.changes import changed_by
from coprover.lean.text.commands import PROOF_KEYWORDS, Command, Parsed, Range
from coprover.lean.text.lexer import without_comments
from coprover.lean.text.splices import Splice

PARSER_SECONDS = 10
"""How long to wait for Lean's parser, which comes after every definition above the edit."""
OWN_TEXT_SECONDS = 60
NAMED = 5


async def not_kept(bench: Workbench) -> str:
    """What the model is told if its last edit changed the person's text. Empty if it did not."""
    file = bench.state.file
    edit, text, own_text = file.last_edit, file.text, file.authorship.own
    if edit is None or edit.author != "agent" or edit.undoes:
        return ""
    before = splices.apply(text, file.undo[-1].splices)
    with suppress(LeanFailure, CoproverError, TimeoutError):
        validator = await bench.opened_validator()
        own = validator.original
        if _touches_later_lines(own.text, own_text, before, edit.splices):
            own = await asyncio.wait_for(validator.read_own(own_text), OWN_TEXT_SECONDS)
        _, changed = await _changed(bench, own, before, text, edit.splices)
        if titles := [own.title(index) for index in changed]:
            listed = ", ".join(titles[:NAMED]) + (" and more" if titles[NAMED:] else "")
            return (
                f"Your change to {listed} will not be kept: that is the person's text. Only proofs, answers and what "
                "they need are taken, so yours must hold without it."
            )
    return ""


def _touches_later_lines(challenge: str, own: str, before: str, edit: Sequence[Splice]) -> bool:
    """Whether the edit is next to a line that the person has typed since the run began."""
    start, stop = before.rfind("\n", 0, max(edit[0].start - 1, 0)) + 1, before.find("\n", edit[-1].stop + 1)
    touched = {line.strip() for line in before[start : stop if stop >= 0 else None].split("\n")} - {""}
    typed = (line.strip() for change in splices.between(challenge, own) for line in change.text.split("\n"))
    return challenge != own and not touched.isdisjoint(typed)


async def restated(bench: Workbench, before: str) -> tuple[str, ...]:
    """The challenge's declarations whose statement or definition the person has changed since the text `before`."""
    text, names = bench.file.text, []
    if text == before:
        return ()
    with suppress(LeanFailure, CoproverError, TimeoutError):
        own = (await asyncio.wait_for(asyncio.shield(bench.session.opening), PARSER_SECONDS)).original
        near, changed = await _changed(bench, own, before, text, splices.between(before, text))
        for index, partner in changed.items():
            command, is_open = own.commands[index], index in own.unfinished
            if command.declarations and not (
                partner and _meaning(near, partner, is_open) == _meaning(own, command, is_open)
            ):
                names.append(command.declarations[0].name)
    return tuple(filter(None, names))


def _meaning(parsed: Parsed, command: Command, is_open: bool) -> list[str]:
    """The words of a declaration, without comments, and without its proof or what is open."""
    first = command.declarations[0]
    is_statement = first.keyword in PROOF_KEYWORDS or is_open
    stop = first.body.start if first.body and is_statement else command.range.stop
    return without_comments(parsed.text, first.bare.start, stop).split()


async def _changed(
    bench: Workbench, own: OwnFile, before: str, text: str, edit: Sequence[Splice]
) -> tuple[Parsed, dict[int, Command | None]]:
    place = Range(edit[0].start, edit[-1].stop + sum(splice.growth for splice in edit))
    async with asyncio.timeout(PARSER_SECONDS):
        commands = await bench.session.checker.commands_around(text, place)
    near = Parsed(text, tuple(commands))
    return near, changed_by(own, before, edit, near)
