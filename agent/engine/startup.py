"""Bringing a run to life: a new one from its plan, or an old one from its journal."""

import asyncio
import os
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Any

from coprover.agent.atomic import write_atomically
from coprover.agent.feedback import without_noise
from coprover.agent.fork import check_changes
from coprover.agent.journal import events
from coprover.agent.journal.state import RunState
from coprover.agent.journal.writer import JournalWriter
from coprover.agent.launch import Plan, Progress, check_models
from coprover.agent.prompts import roles_of, system_prompt
from coprover.agent.run import Run
from coprover.agent.runs import RunFolder
from coprover.agent.sandboxing import open_sandboxed
from coprover.agent.session import Session
from coprover.agent.settings import Settings
from coprover.lean.errors import EnvironmentFault
from coprover.lean.process import LeanFailure
from coprover.lean.project import starting_text
from coprover.lean.source import read_source
from coprover.lean.validator.program import build
from coprover.lean.validator.validator import Validator


async def begin(folder: RunFolder, plan: Plan, progress: Progress, stack: AsyncExitStack) -> tuple[Run, Session]:
    settings = plan.settings
    _check_prompts(settings)
    lean = await open_sandboxed(plan.file, settings, progress)
    await build(lean, progress)
    parent = RunFolder(plan.restated_from).load() if plan.restated_from else None
    if parent:
        saved = parent.start.file_text
        text, select = parent.file.text, tuple(target.name for target in parent.start.challenge.targets)
    else:
        saved = read_source(plan.file).text
        text = starting_text(lean.project, saved)
        # A line that the person names is a line of their own file.
        added = text.count("\n") - saved.count("\n")
        select = tuple(str(int(name) + added) if name.isdecimal() else name for name in plan.select)
    progress(f"Checking {plan.file.name} with Lean {lean.project.toolchain.version}")
    session = await Session.open(lean, settings, text, select, text, stack)
    challenge = (await session.validator).challenge
    try:
        check = without_noise(text, await session.checker.check(text))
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
    )
    line = events.encode(start)
    try:
        write_atomically(folder.journal, line, durable=True)
    except OSError as error:
        raise EnvironmentFault(f"{folder.journal} cannot be written: {error.strerror}.") from None
    folder.created_at()
    run = _with_journal(folder, RunState.begin(start, len(line)), stack)
    if parent:
        for number, hint in enumerate(parent.standing_hints.values(), 1):
            run.record(events.HintChanged(id=number, text=hint))
        notes = f"(These notes are from before the person changed the challenge.)\n{parent.reflection}"
        run.record(events.Reflected(text=notes if parent.reflection else "", author="person"))
    return run, session


async def revive(
    folder: RunFolder, state: RunState, changes: dict[str, Any], progress: Progress, stack: AsyncExitStack
) -> tuple[Run, Session]:
    check_changes(changes)
    settings, challenge = state.settings.changed(changes), state.start.challenge
    check_models(settings)
    _check_prompts(settings)
    lean = await open_sandboxed(state.start.file, settings, progress)
    progress(f"Checking {state.start.file.name} with Lean {lean.project.toolchain.version}")
    session = await Session.open(lean, settings, challenge.text, challenge.task.select, state.file.text, stack)
    run = _with_journal(folder, state, stack)
    if changes:
        run.record(state.change_to(settings, changes, at_once=True))
    return run, session


def stop_unstarted(folder: RunFolder, state: RunState, why: str, stack: AsyncExitStack) -> None:
    if state.accepted_text is None:
        run = _with_journal(folder, state, stack)
        run.record(events.EngineStarted(sandbox=state.sandbox, pid=os.getpid()))
        run.record(events.Ended(outcome="stopped", detail=why))


def with_new_validator(session: Session, state: RunState, stack: AsyncExitStack) -> Session:
    async def open_again() -> Validator:
        challenge, seconds = state.start.challenge, state.settings.check_timeout
        return await stack.enter_async_context(
            await Validator.open(session.lean, challenge.text, challenge.task, seconds)
        )

    opening = asyncio.create_task(open_again())
    stack.push_async_callback(lambda: asyncio.gather(opening, return_exceptions=True))
    stack.callback(opening.cancel)
    return replace(session, validator=opening)


def _check_prompts(settings: Settings) -> None:
    for role in roles_of(settings):
        system_prompt(settings, role, None)


def _with_journal(folder: RunFolder, state: RunState, stack: AsyncExitStack) -> Run:
    journal = JournalWriter(folder.journal, state.offset)
    stack.callback(journal.close)
    stack.callback(journal.checkpoint, state, every=1 << 16)
    return Run(folder, state, journal)
