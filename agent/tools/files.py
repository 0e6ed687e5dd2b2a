"""Viewing, editing and submitting the working file."""

import asyncio
from typing import Annotated

from pydantic import Field

from coprover.agent.journal import events
from coprover.agent.text.excerpts import VIEW_BYTES, page
from coprover.agent.text.matching import NoUniqueMatch, plan_edit
from coprover.agent.tools.definition import Line, ToolError, tool
from coprover.agent.workspace import feedback
from coprover.agent.workspace.overreach import not_kept
from coprover.agent.workspace.workbench import Workbench
from coprover.lean.project.imports import bad_import
from coprover.lean.text import splices
from coprover.lean.text.header import parse_header
from coprover.lean.text.positions import position_at
from coprover.lean.text.source import MAX_FILE_BYTES
from coprover.lean.text.splices import Splice

EDIT_REPLY = feedback.FEEDBACK_CHARACTERS
GUESS_SECONDS = 30
"""The model-free prover guesses blindly, so one of its guesses is not worth the whole limit of a check."""


@tool(group="file", limit=VIEW_BYTES)
async def view_working_file(
    bench: Workbench,
    offset: Annotated[int, Field(ge=0, description="The first line to show, from 1.")] = 1,
    limit: Annotated[Line | None, Field(description="How many lines to show.")] = None,
) -> str:
    """Shows the working file, with line numbers."""
    return page(bench.file.text, max(offset, 1), limit)


@tool(group="file", limit=VIEW_BYTES)
async def view_original_file(
    bench: Workbench,
    offset: Annotated[int, Field(ge=0, description="The first line to show, from 1.")] = 1,
    limit: Annotated[Line | None, Field(description="How many lines to show.")] = None,
) -> str:
    """Shows the challenge as it was given, with line numbers and Lean's first report on it."""
    start = bench.state.start
    report = feedback.render(start.challenge.text, start.first_check, limit=6_000) if offset <= 1 else ""
    lines = page(start.challenge.text, max(offset, 1), limit, VIEW_BYTES - len(report.encode()))
    return f"{lines}\n\n{report}".rstrip()


@tool(group="file", limit=EDIT_REPLY, writes=True)
async def edit_working_file(
    bench: Workbench,
    old_string: Annotated[
        str,
        Field(description="Text to replace. If its white space differs from the file's, new_string is shifted to fit."),
    ],
    new_string: str,
    replace_all: Annotated[
        bool, Field(description="Replace every occurrence. Otherwise there must be exactly one.")
    ] = False,
) -> str:
    """Replaces text in the working file and checks it. Answers with the errors and the goal at each `sorry`."""
    if not bench.state.dialogue.call_has_edited:
        try:
            await change(bench, plan_edit(bench.file.text, old_string, new_string, replace_all))
        except NoUniqueMatch as mismatch:
            raise ToolError(f"Nothing was changed: {mismatch}", "no match") from None
    shifted = new_string.replace("\r\n", "\n").strip() not in bench.file.text
    return await _outcome(bench, "Indented your text as the file is, and edited" if shifted else "Edited")


@tool(group="file", limit=EDIT_REPLY, writes=True)
async def undo_edit_working_file(bench: Workbench) -> str:
    """Takes back your last edit and checks the file. Call it again to go further back."""
    if not bench.state.dialogue.call_has_edited:
        if not bench.state.file.undo:
            raise ToolError("There is no edit to undo. An edit that the person has built on stays.")
        bench.file.undo(bench.call_id)
    return await _outcome(bench, "Undid the edit at")


@tool(group="file", limit=EDIT_REPLY, writes=True)
async def submit_working_file(
    bench: Workbench,
    reasoning: Annotated[
        str, Field(description="Why you submit now: the proof is complete, or what is done and what remains.")
    ],
    updated_file: Annotated[
        str | None, Field(description="A whole new file. Omit it to submit the file as it stands.")
    ] = None,
) -> str:
    """Hands the working file to the validator, and ends this conversation."""
    file = bench.state.file
    if updated_file and not bench.state.dialogue.call_has_edited:
        seen = file.text if bench.state.told.text is None else bench.state.told.text
        try:
            text = splices.merge(seen, file.text, updated_file.replace("\r\n", "\n"))
        except splices.Conflict:
            raise ToolError("Nothing was submitted: the person has just edited lines that you replace.") from None
        if text != file.text:
            await change(bench, splices.between(file.text, text))
    await bench.file.settled()
    if bench.state.told.reverts:
        told = (
            f" {bench.reverts('Your edit')}\n\n{await bench.report()}" if bench.state.dialogue.call_has_edited else ""
        )
        raise ToolError(f"Nothing was submitted, since the file is not as you left it.{told}", "undone")
    bench.submission = events.Submitted(by="model", reason=reasoning)
    return f"Submitted. {await not_kept(bench)}".strip() if bench.state.dialogue.call_has_edited else "Submitted."


async def change(bench: Workbench, edit: list[Splice]) -> None:
    old = bench.file.text
    if len(old) + sum(splice.growth for splice in edit) > MAX_FILE_BYTES:
        raise ToolError(f"Nothing was changed: the file would pass its limit of {MAX_FILE_BYTES >> 20} MB.")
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
    if bench.state.active.model == "tactics":
        try:
            await asyncio.wait_for(bench.file.answered(), GUESS_SECONDS)
        except TimeoutError:
            await bench.file.abandon_check(f"Lean timed out after {GUESS_SECONDS} s.")
    await bench.file.answered()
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
    first = position_at(file.text, edit.splices[0].start).line
    last = position_at(file.text, edit.splices[-1].stop + sum(splice.growth for splice in edit.splices)).line
    place = f"line {first}" if first == last else f"lines {first}-{last}"
    return " ".join(filter(None, [f"{done} {place}.", await not_kept(bench), await bench.report()]))
