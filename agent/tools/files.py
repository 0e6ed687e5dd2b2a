"""Viewing, editing and submitting the working file."""

import asyncio

from pydantic import Field

from coprover.agent import feedback
from coprover.agent.excerpts import VIEW_BYTES, page
from coprover.agent.matching import NoUniqueMatch, plan_edit
from coprover.agent.overreach import not_kept
from coprover.agent.tools.base import Arguments, Line, ToolError, tool
from coprover.agent.workbench import Workbench
from coprover.lean import splices
from coprover.lean.header import parse_header
from coprover.lean.imports import bad_import
from coprover.lean.positions import position_at
from coprover.lean.source import MAX_FILE_BYTES
from coprover.lean.splices import Splice

EDIT_REPLY = feedback.FEEDBACK_CHARACTERS
GUESS_SECONDS = 30
"""The model-free prover guesses blindly, so one of its guesses is not worth the whole limit of a check."""


class View(Arguments):
    offset: int = Field(1, ge=0, description="The first line to show, from 1.")
    limit: Line | None = Field(None, description="How many lines to show.")


class Edit(Arguments):
    old_string: str = Field(
        description="Text to replace. If its white space differs from the file's, new_string is shifted to fit."
    )
    new_string: str
    replace_all: bool = Field(False, description="Replace every occurrence. Otherwise there must be exactly one.")


class Submission(Arguments):
    reasoning: str = Field(description="Why you submit now: the proof is complete, or what is done and what remains.")
    updated_file: str | None = Field(None, description="A whole new file. Omit it to submit the file as it stands.")


@tool(limit=VIEW_BYTES)
async def view_working_file(bench: Workbench, view: View) -> str:
    """Shows the working file, with line numbers."""
    return page(bench.file.text, max(view.offset, 1), view.limit)


@tool(limit=VIEW_BYTES)
async def view_original_file(bench: Workbench, view: View) -> str:
    """Shows the challenge as it was given, with line numbers and Lean's first report on it."""
    start = bench.state.start
    report = feedback.render(start.challenge.text, start.first_check, limit=6_000) if view.offset <= 1 else ""
    lines = page(start.challenge.text, max(view.offset, 1), view.limit, VIEW_BYTES - len(report.encode()))
    return f"{lines}\n\n{report}".rstrip()


@tool(limit=EDIT_REPLY, writes=True)
async def edit_working_file(bench: Workbench, edit: Edit) -> str:
    """Replaces text in the working file and checks it. Answers with the errors and the goal at each `sorry`."""
    if not bench.state.call_has_edited:
        try:
            await change(bench, plan_edit(bench.file.text, edit.old_string, edit.new_string, edit.replace_all))
        except NoUniqueMatch as mismatch:
            raise ToolError(f"Nothing was changed: {mismatch}") from None
    shifted = edit.new_string.replace("\r\n", "\n").strip() not in bench.file.text
    return await _outcome(bench, "Indented your text as the file is, and edited" if shifted else "Edited")


@tool(limit=EDIT_REPLY, writes=True)
async def undo_edit_working_file(bench: Workbench, _: Arguments) -> str:
    """Takes back your last edit and checks the file. Call it again to go further back."""
    if not bench.state.call_has_edited:
        if not bench.state.file.undo:
            raise ToolError("There is no edit to undo. An edit that the person has built on stays.")
        bench.file.undo("agent", bench.call_id)
    return await _outcome(bench, "Undid the edit at")


@tool(limit=EDIT_REPLY, writes=True)
async def submit_working_file(bench: Workbench, submission: Submission) -> str:
    """Hands the working file to the validator, and ends this conversation."""
    file = bench.state.file
    if submission.updated_file and not bench.state.call_has_edited:
        seen = file.text if file.text_told is None else file.text_told
        try:
            text = splices.merge(seen, file.text, submission.updated_file.replace("\r\n", "\n"))
        except splices.Conflict:
            raise ToolError("Nothing was submitted: the person has just edited lines that you replace.") from None
        if text != file.text:
            await change(bench, splices.between(file.text, text))
    await bench.file.settled()
    if file.reverts_untold:
        told = f" {bench.reverts('Your edit')}\n\n{await bench.report()}" if bench.state.call_has_edited else ""
        raise ToolError(f"Nothing was submitted, since the file is not as you left it.{told}")
    bench.submission_reason = submission.reasoning
    return f"Submitted. {await not_kept(bench)}".strip() if bench.state.call_has_edited else "Submitted."


async def change(bench: Workbench, edit: list[Splice]) -> None:
    old = bench.file.text
    if len(old) + sum(splice.growth for splice in edit) > MAX_FILE_BYTES:
        raise ToolError(f"Nothing was changed: the file would pass its limit of {MAX_FILE_BYTES >> 20} MB.")
    new = splices.apply(old, edit)
    if new == old:
        raise ToolError("Nothing was changed: the new text is the same as the old.")
    header = parse_header(new)
    if header.imports != bench.imports:
        if problem := await asyncio.to_thread(bad_import, bench.session.lean.project, header):
            raise ToolError(f"Your edit was undone, because of a bad import. {problem}")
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
        raise ToolError(f"{bench.reverts('Your edit')}\n\nThe file is restored. {await bench.report()}")
    if file.reverts_untold:
        done = f"{bench.reverts('An edit of yours')}\n\n{done}"
    if edit.author == "person":
        return f"{done} the place you named, and then the person edited the file. {await bench.report()}"
    if not edit.splices:
        return f"The person had already taken that edit back, so nothing changed. {await bench.report()}"
    first = position_at(file.text, edit.splices[0].start).line
    last = position_at(file.text, edit.splices[-1].stop + sum(splice.growth for splice in edit.splices)).line
    place = f"line {first}" if first == last else f"lines {first}-{last}"
    return " ".join(filter(None, [f"{done} {place}.", await not_kept(bench), await bench.report()]))
