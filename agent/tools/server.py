"""Questions to Lean about the working file."""

import asyncio
import re
from functools import partial
from itertools import islice

from coprover.agent.text.amounts import counted
from coprover.agent.text.excerpts import around, page
from coprover.agent.tools.definition import Line, ToolError, tool
from coprover.agent.tools.places import position, quoted
from coprover.agent.workspace import feedback
from coprover.agent.workspace.workbench import Workbench
from coprover.lean.server import navigation
from coprover.lean.server.check import Check, Entry
from coprover.lean.server.outline import outline
from coprover.lean.text.lexer import NAME, code_only
from coprover.lean.text.positions import lines_of, position_at
from coprover.lean.text.scanner import PROOF_KINDS

LIMIT = 4_000
WHOLE_LIMIT = 24_000
LIBRARY_USES = 25


@tool(group="server", limit=WHOLE_LIMIT)
async def lean_diagnostic_messages(bench: Workbench, start_line: Line = 1, end_line: Line | None = None) -> str:
    """Messages and goals, uncut."""
    check = await bench.settled()
    wanted = range(start_line, (end_line or len(lines_of(bench.file.text))) + 1)
    part = Check(
        diagnostics=tuple(found for found in check.diagnostics if found.start.line in wanted),
        goals=tuple(found for found in check.goals if found.start.line in wanted),
    )
    advice = await bench.adviser.on_check(text := bench.file.text, part)
    return feedback.render(text, part, bench.assist, advice=advice, limit=WHOLE_LIMIT, whole=True)


@tool(group="server", limit=LIMIT)
async def lean_hover_info(bench: Workbench, line: Line, column: Line) -> str:
    """A name's type and documentation."""
    found = await bench.ask(partial(navigation.hover, position=position(bench, line, column)))
    if found is None:
        raise ToolError(f"Lean has nothing to say about column {column} of: {quoted(bench, line)}")
    return found


@tool(group="server", limit=LIMIT)
async def lean_declaration_file(bench: Workbench, symbol: str) -> str:
    """A declaration's source."""
    if not re.fullmatch(NAME, symbol):
        raise ToolError(f"`{symbol}` is not a name.")
    text, project = bench.file.text, bench.session.lean.project
    found = navigation.own_definition(text, symbol)
    mention = re.search(rf"(?<![\w.]){re.escape(symbol)}(?![\w.'!?])", code_only(text))
    if found is None and mention:
        found = await bench.ask(
            partial(navigation.definition, project=project, position=position_at(text, mention.end() - 1))
        )
    if found is None:
        probe = bench.snippet(f"#check @{symbol}").text
        question = partial(navigation.definition, project=project, position=position_at(probe, len(probe) - 1))
        async with bench.session.scratch.borrow() as checker:
            await checker.check(probe)
            found = await checker.ask(probe, question)
    if found is None:
        # Such as the twin that `@[to_additive]` makes.
        made = (entry for entry in await survey(bench) if f".{entry.name}".endswith(f".{symbol}"))
        found = next((navigation.Definition(None, text, entry.first_line, entry.last_line) for entry in made), None)
    if found is None:
        nearest = await bench.adviser.on_name(symbol)
        raise ToolError(f"`{symbol}` is neither in the working file nor in its imports.{nearest}")
    shown = page(found.text, found.first_line, found.last_line - found.first_line + 16, LIMIT - 300)
    return f"{found.path or 'The working file'}:\n{shown.rpartition(chr(10) + '[')[0] or shown}"


@tool(group="server", limit=LIMIT)
async def lean_references(bench: Workbench, line: Line, column: Line) -> str:
    """Where a name is used."""
    await bench.settled()
    uses = await bench.ask(partial(navigation.uses, position=position(bench, line, column)))
    if uses is None:
        raise ToolError(f"There is no name at column {column} of: {quoted(bench, line)}")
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
    """Which declarations are finished."""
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
