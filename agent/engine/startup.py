"""Bringing a run to life: a new one from its plan, or an old one from its journal."""

import asyncio
import os
from contextlib import AsyncExitStack
from typing import Any

from coprover.agent.engine.beginning import beginning_of
from coprover.agent.engine.rebase import rebase_if_needed
from coprover.agent.journal import events
from coprover.agent.journal.state import RunState
from coprover.agent.journal.writer import JournalWriter
from coprover.agent.loops.registry import pinned
from coprover.agent.run.folder import RunFolder
from coprover.agent.run.orders import Plan, Progress
from coprover.agent.run.run import Run
from coprover.agent.settings.checks import check_changes, check_models
from coprover.agent.system.atomic import write_atomically
from coprover.agent.workspace.feedback import without_noise
from coprover.agent.workspace.sandbox import open_sandboxed
from coprover.agent.workspace.session import Session, import_ahead
from coprover.lean.errors import EnvironmentFault
from coprover.lean.process.process import LeanFailure
from coprover.lean.program.build import build
from coprover.lean.tasks import call_off


async def begin(folder: RunFolder, plan: Plan, progress: Progress, stack: AsyncExitStack) -> tuple[Run, Session]:
    settings = pinned(plan.settings)
    import_ahead(settings, stack)
    lean = await open_sandboxed(plan.file, settings, progress)
    await build(lean, progress)
    parent = RunFolder(plan.restated_from).load() if plan.restated_from else None
    saved, own, text, select, inherited = await beginning_of(lean, plan, parent)
    progress(f"Checking {plan.file.name} with Lean {lean.project.toolchain.version}")
    session = await Session.open(lean, settings, text, settings.task(select), text == own, text, stack)
    first_check = session.checker.check_first if "early" in settings.assist else session.checker.check
    checking = asyncio.create_task(first_check(text))
    stack.push_async_callback(call_off, checking)
    challenge = (await session.opening).challenge
    try:
        check = without_noise(text, await checking)
    except LeanFailure as failure:
        raise EnvironmentFault(f"Lean cannot check {plan.file.name}. {failure} See --check-timeout.") from None

    start = events.RunStarted(
        file=lean.project.file,
        home=folder.path.resolve().parent,
        saved_text=None if saved == text else saved,
        challenge=challenge,
        first_check=check,
        settings=settings,
        lean_version=lean.project.toolchain.version,
        restated_from=plan.restated_from.name if plan.restated_from else None,
        own_text=None if own == text else own,
        inherited=inherited,
        polish=plan.polish,
    )
    line = events.encode(start)
    try:
        write_atomically(folder.journal, line, durable=True)
    except OSError as error:
        raise EnvironmentFault(f"{folder.journal} cannot be written: {error.strerror}.") from None
    folder.created_at()
    run = _with_journal(folder, RunState.begin(start, len(line)), stack)
    if parent:
        for number, hint in enumerate(parent.hints.standing.values(), 1):
            run.record(events.HintChanged(id=number, text=hint))
        notes = f"(These notes are from before the person changed the challenge.)\n{parent.cycle.reflection}"
        run.record(events.Reflected(text=notes if parent.cycle.reflection else "", author="person"))
    return run, session


async def revive(
    folder: RunFolder, state: RunState, changes: dict[str, Any], progress: Progress, stack: AsyncExitStack
) -> tuple[Run, Session]:
    check_changes(changes)
    settings, challenge = pinned(state.settings.changed(changes), state.settings), state.start.challenge
    check_models(settings)
    import_ahead(settings, stack)
    lean = await open_sandboxed(state.start.file, settings, progress)
    progress(f"Checking {state.start.file.name} with Lean {lean.project.toolchain.version}")
    session = await Session.open(
        lean, settings, challenge.text, challenge.task, state.start.is_trusted, state.file.text, stack
    )
    run = _with_journal(folder, state, stack)
    # A name that cannot be assumed is refused before it is recorded.
    session = await rebase_if_needed(run, session, settings.assume, stack)
    if changes:
        run.record(state.change_to(settings, changes, at_once=True))
    return run, session


def stop_unstarted(folder: RunFolder, state: RunState, why: str, stack: AsyncExitStack) -> None:
    if state.accepted_text is None:
        run = _with_journal(folder, state, stack)
        run.record(events.EngineStarted(sandbox=state.steering.sandbox, pid=os.getpid()))
        run.record(events.Ended(outcome="stopped", detail=why))


async def with_new_validator(session: Session, state: RunState, stack: AsyncExitStack) -> Session:
    start = state.start
    return await session.with_validator(start.challenge.text, start.challenge.task, start.is_trusted, stack)


def _with_journal(folder: RunFolder, state: RunState, stack: AsyncExitStack) -> Run:
    journal = JournalWriter(folder.journal, state.offset)
    stack.callback(journal.close)
    stack.callback(journal.checkpoint, state, every=1 << 16)
    return Run(folder, state, journal)
