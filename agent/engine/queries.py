"""Answering a viewer's questions, which leave no trace in the run."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from coprover.agent.models.conversation import ToolCall, ToolResult
from coprover.agent.run import protocol
from coprover.agent.tools.server import survey
from coprover.agent.tools.toolbox import Toolbox
from coprover.agent.workspace.feedback import without_noise
from coprover.agent.workspace.workbench import Workbench
from coprover.agent.workspace.working_file import WorkingFile
from coprover.lean.server import goals, navigation
from coprover.lean.server.completions import completions
from coprover.lean.server.suggestions import suggestions
from coprover.lean.server.worker import Worker
from coprover.lean.text.positions import Position, lines_of

T = TypeVar("T")

QUERIES = (
    protocol.GoalsAt,
    protocol.HoverAt,
    protocol.DefinitionAt,
    protocol.CompletionsAt,
    protocol.CheckDraft,
    protocol.GetSuggestions,
    protocol.GetOutline,
    protocol.Search,
    protocol.TryTool,
)


async def answer(bench: Workbench, toolbox: Toolbox, query: protocol.Request[Any]) -> object:
    match query:
        case protocol.GoalsAt():
            return await _ask(bench, query.draft, partial(_goals, position=query.position))
        case protocol.HoverAt():
            return await _ask(bench, query.draft, partial(navigation.hover, position=query.position))
        case protocol.DefinitionAt():
            question = partial(navigation.definition, project=bench.session.lean.project, position=query.position)
            if (found := await _ask(bench, query.draft, question)) and found.name_at:
                return protocol.Source(path=found.path, text=found.text if found.path else "", position=found.name_at)
            return None
        case protocol.CompletionsAt():
            return await _ask(bench, query.draft, partial(completions, position=query.position))
        case protocol.CheckDraft():
            async with bench.session.scratch.borrow_for_draft(query.draft) as checker:
                check = checker.check if query.settled else checker.check_early
                return without_noise(query.draft, await check(query.draft))
        case protocol.GetSuggestions():
            return await _ask(bench, query.draft, partial(suggestions, line=query.line))
        case protocol.GetOutline():
            return await survey(bench)
        case protocol.Search():
            bench.start_indexing()
            search = bench.session.library.loogle if query.loogle else bench.session.library.explore
            return await search(query.query, bench.imports, query.limit, opened=await bench.opened())
        case protocol.TryTool():
            bench.start_indexing()
            return await _try_tool(bench, toolbox, ToolCall(id="console", name=query.name, arguments=query.arguments))
    raise AssertionError(query)


async def _ask(bench: Workbench, draft: str | None, question: Callable[[Worker], Awaitable[T]]) -> T:
    if draft is None or draft == bench.file.text:
        return await bench.ask(question)
    async with bench.session.scratch.borrow_for_draft(draft) as checker:
        await checker.begin(draft)
        return await checker.ask(draft, question)


async def _goals(worker: Worker, position: Position) -> protocol.Goals:
    lines = lines_of(worker.text)
    line = lines[position.line - 1] if position.line <= len(lines) else ""
    line_start = Position(position.line, len(line) - len(line.lstrip(" ·")) + 1)
    here = await goals.tactic_goals(worker, position)
    before = await goals.tactic_goals(worker, line_start) if line_start < position else None
    term = await goals.term_goal(worker, position)
    return protocol.Goals.model_validate({"goals": here, "before": before, "expected_type": term and term.text})


async def _try_tool(bench: Workbench, toolbox: Toolbox, call: ToolCall) -> ToolResult:
    if not toolbox.writes(call):
        return await toolbox.call(Workbench(bench.run, bench.session, bench.file, by_hand=True), call, toolbox.tools)
    await bench.file.settled()
    copy = bench.run.copy()
    async with bench.session.scratch.borrow() as checker:
        file = WorkingFile(copy, checker)
        try:
            return await toolbox.call(
                Workbench(copy, replace(bench.session, checker=checker), file, by_hand=True), call, toolbox.tools
            )
        finally:
            await file.stop_checking()
