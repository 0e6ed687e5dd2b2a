"""Questions to Lean about the working file."""

import asyncio
import re
from functools import partial
from itertools import islice
from typing import Annotated

from pydantic import Field

from coprover.agent.text.amounts import counted
from coprover.agent.text.excerpts import around, cut_middle, page
from coprover.agent.tools.definition import Line, ToolError, tool
from coprover.agent.workspace import feedback
from coprover.agent.workspace.workbench import Workbench
from coprover.lean.server import goals, navigation
from coprover.lean.server.check import Check, Entry
from coprover.lean.server.outline import outline
from coprover.lean.server.scratch import in_context
from coprover.lean.text.lexer import NAME, code_only
from coprover.lean.text.positions import Position, lines_of, position_at
from coprover.lean.text.scanner import PROOF_KINDS

LIMIT = 4_000
LIBRARY_USES = 25


@tool(group="server", limit=LIMIT)
async def lean_goal(
    bench: Workbench,
    line: Line,
    column: Annotated[Line | None, Field(description="In characters, from 1. Omit it for the line as a whole.")] = None,
) -> str:
    """The goals at a place in a tactic proof. Without a column, those before and after the line."""
    first, last = _ends(bench, line)
    places = {"": _position(bench, line, column)} if column else {"Before:\n": first, "After:\n": last}
    # To Lean a `sorry` closes its goal, and a term is no tactic proof. But that goal is the one that is meant.
    meant = places.get("", last)
    if left := [goal.text for goal in (await bench.file.answered()).goals if goal.start <= meant <= goal.end]:
        return cut_middle("\n\n".join(left), LIMIT)
    answers = [await bench.ask(partial(goals.tactic_goals, position=place)) for place in places.values()]
    if all(answer is None for answer in answers):
        raise ToolError(f"Line {line} is not inside a tactic proof there: {_quoted(bench, line)}")
    shown = {label: answer for label, answer in zip(places, answers, strict=True) if answer is not None}
    size = LIMIT // len(shown) - 20
    return "\n\n".join(label + cut_middle("\n\n".join(answer) or "no goals", size) for label, answer in shown.items())


@tool(group="server", limit=LIMIT)
async def lean_term_goal(
    bench: Workbench,
    line: Line,
    column: Annotated[Line | None, Field(description="In characters, from 1. Omit it for the line as a whole.")] = None,
) -> str:
    """The expected type of the term at a place. Without a column, of the term that ends the line."""
    position = _position(bench, line, column) if column else _ends(bench, line)[1]
    goal = await bench.ask(partial(goals.term_goal, position=position))
    if goal is None:
        raise ToolError(f"There is no term there: {_quoted(bench, line)}")
    return cut_middle(goal.text, LIMIT)


@tool(group="server", limit=LIMIT)
async def lean_diagnostic_messages(bench: Workbench, start_line: Line = 1, end_line: Line | None = None) -> str:
    """Lean's messages and open goals for the working file, or for a range of its lines."""
    check = await bench.settled()
    wanted = range(start_line, (end_line or len(lines_of(bench.file.text))) + 1)
    part = Check(
        diagnostics=tuple(found for found in check.diagnostics if found.start.line in wanted),
        goals=tuple(found for found in check.goals if found.start.line in wanted),
    )
    return feedback.render(bench.file.text, part, advice=await bench.advice(part), limit=LIMIT)


@tool(group="server", limit=LIMIT)
async def lean_hover_info(
    bench: Workbench, line: Line, column: Annotated[Line, Field(description="In characters, from 1.")]
) -> str:
    """The type and documentation of what is at a place."""
    found = await bench.ask(partial(navigation.hover, position=_position(bench, line, column)))
    if found is None:
        raise ToolError(f"Lean has nothing to say about column {column} of: {_quoted(bench, line)}")
    return found


@tool(group="server", limit=LIMIT)
async def lean_declaration_file(
    bench: Workbench,
    symbol: Annotated[str, Field(description="A name as the working file writes it, or a full name from its imports.")],
) -> str:
    """The source of a declaration, and what follows it in its file."""
    if not re.fullmatch(NAME, symbol):
        raise ToolError(f"`{symbol}` is not a name.")
    text, project = bench.file.text, bench.session.lean.project
    found = navigation.own_definition(text, symbol)
    mention = re.search(rf"(?<![\w.]){re.escape(symbol)}(?![\w.'!?])", code_only(text))
    if found is None and mention:
        position = position_at(text, mention.end() - 1)
        found = await bench.ask(partial(navigation.definition, project=project, position=position))
    if found is None:
        probe = in_context(text, f"#check @{symbol}").text
        question = partial(navigation.definition, project=project, position=position_at(probe, len(probe) - 1))
        async with bench.session.scratch.borrow() as checker:
            await checker.check(probe)
            found = await checker.ask(probe, question)
    if found is None:
        nearest = await bench.nearest_names(symbol)
        raise ToolError(f"`{symbol}` is neither in the working file nor in its imports.{nearest}")
    shown = page(found.text, found.first_line, found.last_line - found.first_line + 16, LIMIT - 300)
    return f"{found.path or 'The working file'}:\n{shown.rpartition(chr(10) + '[')[0] or shown}"


@tool(group="server", limit=LIMIT)
async def lean_references(
    bench: Workbench, line: Line, column: Annotated[Line, Field(description="In characters, from 1.")]
) -> str:
    """Where the name at a place is used: in the working file, and in the libraries."""
    await bench.settled()
    uses = await bench.ask(partial(navigation.uses, position=_position(bench, line, column)))
    if uses is None:
        raise ToolError(f"There is no name at column {column} of: {_quoted(bench, line)}")
    shown = around(bench.file.text, [(line, line) for line in uses.lines], LIMIT // 2).replace("…\n", "")
    parts = [f"In the working file, on {counted(len(uses.lines), 'line')}:\n{shown}"]
    if uses.imported_name:
        found = islice(navigation.library_uses(bench.session.lean.project, uses.imported_name), LIBRARY_USES + 1)
        rows = [f"{module}:{line} {owner}" for module, line, owner in await asyncio.to_thread(list, found)]
        more = ["[Cut: there are more.]"] if len(rows) > LIBRARY_USES else []
        parts.append("\n".join(["In the libraries:", *rows[:LIBRARY_USES], *more]))
    return "\n\n".join(parts)


@tool(group="server", limit=LIMIT)
async def lean_file_outline(bench: Workbench) -> str:
    """Each declaration of the working file: proved, has sorry, depends on sorry, or has error."""
    return describe_outline(await survey(bench), LIMIT)


async def survey(bench: Workbench) -> list[Entry]:
    check = await bench.settled()
    return outline(await bench.session.reader.read(bench.file.text), check)


def describe_outline(entries: list[Entry], limit: int) -> str:
    """Where not all fit, the unfinished ones are kept, and then the finished ones nearest the file's end."""

    def row(entry: Entry) -> str:
        axioms = f", using the axioms {', '.join(entry.extra_axioms)}" if entry.extra_axioms else ""
        state = "complete" if entry.state == "proved" and entry.kind not in PROOF_KINDS else entry.state
        return f"{entry.first_line}-{entry.last_line} {f'{entry.kind} {entry.name}'.strip()}: {state}{axioms}"

    kept, room = [], limit - 100
    for entry in sorted(entries, key=lambda entry: (entry.finished, -entry.first_line)):
        room -= len(row(entry)) + 1
        if room >= 0:
            kept.append(entry)
    rows = [row(entry) for entry in sorted(kept, key=lambda entry: entry.first_line)]
    if left_out := len(entries) - len(kept):
        proved = sum(entry.finished for entry in entries) - sum(entry.finished for entry in kept)
        rows.append(f"[Cut: {left_out} more, of which {proved} are proved.]")
    return "\n".join(rows) or "The file has no declarations."


def _position(bench: Workbench, line: int, column: int) -> Position:
    return min(Position(line, column), Position(line, len(_line(bench, line)) + 1))


def _ends(bench: Workbench, line: int) -> tuple[Position, Position]:
    text = _line(bench, line)
    return Position(line, len(text) - len(text.lstrip(" \t·")) + 1), Position(line, len(text.rstrip()) + 1)


def _line(bench: Workbench, number: int) -> str:
    lines = lines_of(bench.file.text)
    if number > len(lines):
        raise ToolError(f"The working file has no line {number}.")
    return lines[number - 1]


def _quoted(bench: Workbench, line: int) -> str:
    return f"`{cut_middle(_line(bench, line), 200)}`"
