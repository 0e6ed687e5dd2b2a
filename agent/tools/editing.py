"""Changing the working file."""

import asyncio
from contextlib import suppress
from itertools import filterfalse
from typing import Annotated

from pydantic import Field, Json
from pydantic.json_schema import SkipJsonSchema

from coprover.agent.text.matching import NoUniqueMatch, plan_edit
from coprover.agent.text.placement import Given, has_commands, named, names_lines, plan_placed
from coprover.agent.text.proposals import place
from coprover.agent.tools.definition import Arguments, ToolError, tool
from coprover.agent.workspace import feedback
from coprover.agent.workspace.overreach import not_kept
from coprover.agent.workspace.review import review_edit
from coprover.agent.workspace.workbench import Workbench
from coprover.lean.process.process import LeanFailure
from coprover.lean.project.imports import bad_import
from coprover.lean.text import splices
from coprover.lean.text.commands import Parsed, Range
from coprover.lean.text.header import parse_header
from coprover.lean.text.lexer import skip_blank
from coprover.lean.text.positions import position_at
from coprover.lean.text.source import MAX_FILE_BYTES
from coprover.lean.text.splices import Splice

EDIT_REPLY = feedback.FEEDBACK_CHARACTERS
MAX_EDITS = 100
PARSER_SECONDS = 0.5
GUESS_SECONDS = 30
_AT = (
    "A declaration's name, a line, or lines (5-9). Without old_string, new_string replaces that proof (after `:=`), "
    "that line's `sorry`, or else the lines. Whole declarations need no `at`: they "
    "replace their namesakes, and new ones go above."
)

Place = Annotated[str, Field(coerce_numbers_to_str=True)]


class Edit(Arguments):
    at: Place | None = None
    old_string: str | None = None
    new_string: str
    replace_all: SkipJsonSchema[bool] = False


@tool(group="file", limit=EDIT_REPLY, writes=True, assisted={"at": "edits", "edits": "edits"})
async def edit_working_file(
    bench: Workbench,
    at: Annotated[Place | None, Field(description=_AT)] = None,
    old_string: str | None = None,
    new_string: str | None = None,
    replace_all: bool = False,
    edits: Annotated[
        list[Edit] | Json[list[Edit]] | None,
        Field(description="Several in order, all or none, with one check. Lines are as before the call."),
    ] = None,
) -> str:
    """Replaces text, and answers with the errors and the goal at each `sorry`."""
    wanted = (
        []
        if new_string is None
        else [Edit(at=at, old_string=old_string, new_string=new_string, replace_all=replace_all)]
    )
    wanted += edits or ()
    if not 1 <= len(wanted) <= MAX_EDITS or (new_string is None and (old_string or at)):
        raise ToolError(f"Bad arguments. Give new_string, or 1 to {MAX_EDITS} edits that each have it.", "bad call")
    if not bench.state.dialogue.call_has_edited:
        bodies = await _bodies(bench, [edit.at for edit in wanted if edit.at and edit.old_string is None])
        await change(bench, _planned(bench, wanted, bodies))
    quoted = [edit.new_string.replace("\r\n", "\n").strip() for edit in wanted if edit.old_string]
    shifted = len(wanted) == 1 and any(new not in bench.file.text for new in quoted)
    return await _outcome(bench, "Indented your text as the file is, and edited" if shifted else "Edited")


@tool(group="file", limit=EDIT_REPLY, writes=True)
async def undo_edit_working_file(bench: Workbench) -> str:
    """Takes back your last edit."""
    if not bench.state.dialogue.call_has_edited:
        if not bench.state.file.undo:
            raise ToolError("There is no edit to undo. An edit that the person has built on stays.")
        bench.file.undo(bench.call_id)
    return await _outcome(bench, "Undid the edit at")


async def _bodies(bench: Workbench, places: list[str]) -> dict[str, tuple[str, str]]:
    """Where Lean's parser cannot tell at once, the scanner's guess serves, and Lean checks what comes of it."""
    text, bodies = bench.file.text, dict[str, tuple[str, str]]()
    with suppress(TimeoutError, LeanFailure):
        async with asyncio.timeout(PARSER_SECONDS):
            for at in filterfalse(names_lines, places):
                with suppress(NoUniqueMatch):
                    found = named(text, at)
                    around = Range(found.keyword_end, skip_blank(text, found.stop))
                    commands = await bench.session.checker.commands_around(text, around)
                    # The last gets all that follows it, as if Lean could not parse that.
                    known = Parsed.of(text, commands).commands[: None if around.stop == len(text) else -1]
                    bodies |= {
                        each.name: (text[each.bare.start : each.body.start], each.body.of(text))
                        for command in known
                        for each in command.declarations
                        if each.body
                    }
    return bodies


def _planned(bench: Workbench, edits: list[Edit], bodies: dict[str, tuple[str, str]]) -> list[Splice]:
    """Each edit is made on the result of those before it."""
    text = first = bench.file.text
    given = Given(first, [target.name for target in bench.state.start.challenge.targets], bodies)
    if bench.state.told.text not in (None, text) and any(names_lines(edit.at) for edit in edits):
        raise ToolError("Nothing was changed: the person has just edited the file, so its lines may have moved.")
    for number, edit in enumerate(edits, 1):
        try:
            planned = _plan(bench, text, edit, given)
        except NoUniqueMatch as mismatch:
            which = f"in edit {number}, " if len(edits) > 1 else ""
            raise ToolError(f"Nothing was changed: {which}{mismatch}", "no match") from None
        _require_room(text, planned)
        text = splices.apply(text, planned)
    return [splices.narrowed(first, each) for each in (planned if len(edits) == 1 else splices.between(first, text))]


def _plan(bench: Workbench, text: str, edit: Edit, given: Given) -> list[Splice]:
    if edit.at:
        return plan_placed(text, edit.at, edit.old_string, edit.new_string, edit.replace_all, given)
    if edit.old_string is None and "edits" in bench.assist and has_commands(edit.new_string):
        return splices.between(text, place(text, edit.new_string.replace("\r\n", "\n"), given.targets))
    return plan_edit(text, edit.old_string or "", edit.new_string, edit.replace_all)


def _require_room(text: str, edit: list[Splice]) -> None:
    if len(text) + sum(splice.growth for splice in edit) > MAX_FILE_BYTES:
        raise ToolError(f"Nothing was changed: the file would pass its limit of {MAX_FILE_BYTES >> 20} MB.")


async def change(bench: Workbench, edit: list[Splice]) -> None:
    old = bench.file.text
    _require_room(old, edit)
    new = splices.apply(old, edit)
    if new == old:
        raise ToolError("Nothing was changed: the new text is the same as the old.")
    header = parse_header(new)
    if header.imports != bench.imports:
        if problem := await bad_import(bench.session.lean.project, header):
            raise ToolError(f"Your edit was undone, because of a bad import. {problem}", "bad import")
        if bench.file.text != old:
            raise ToolError("Nothing was changed: the person edited the file just then. Make the call again.")
    bench.file.change(edit, "agent", bench.call_id)


async def _outcome(bench: Workbench, done: str) -> str:
    if bench.is_guessing:
        try:
            await asyncio.wait_for(bench.file.answered(), GUESS_SECONDS)
        except TimeoutError:
            await bench.file.abandon_check(f"Lean timed out after {GUESS_SECONDS} s.")
    await bench.checked()
    file = bench.state.file
    edit = file.last_edit
    assert edit
    if edit.author == "harness":
        raise ToolError(f"{bench.reverts('Your edit')}\n\nThe file is restored. {await bench.report()}", "undone")
    if bench.state.told.reverts:
        done = f"{bench.reverts('An edit of yours')}\n\n{done}"
    if edit.author == "person":
        return f"{done} the place you named, and then the person edited the file. {await bench.report()}"
    if not edit.splices:
        return f"The person had already taken that edit back, so nothing changed. {await bench.report()}"
    changed = Range(edit.splices[0].start, edit.splices[-1].stop + sum(splice.growth for splice in edit.splices))
    first, last = (position_at(file.text, offset).line for offset in changed)
    lines = f"line {first}" if first == last else f"lines {first}-{last}"
    answer = " ".join(filter(None, [f"{done} {lines}.", await not_kept(bench), await bench.report()]))
    remarks = await review_edit(bench, changed) if "warnings" in bench.assist else ""
    return f"{answer}\n\n{remarks}".rstrip()
