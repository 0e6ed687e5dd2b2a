"""Making a run's challenge of the person's text, where the one that it has no longer serves."""

import asyncio
from contextlib import AsyncExitStack

from coprover.agent.engine.renewal import news_of_assumptions
from coprover.agent.journal import events
from coprover.agent.journal.state import RunState
from coprover.agent.run.run import Run
from coprover.agent.workspace.feedback import without_noise
from coprover.agent.workspace.patcher import open_patcher
from coprover.agent.workspace.session import Session
from coprover.lean.errors import BadInput, EnvironmentFault
from coprover.lean.process.process import Lean, LeanFailure
from coprover.lean.text import splices
from coprover.lean.text.source import read_source, reads_as


async def restated_challenge(lean: Lean, state: RunState) -> str:
    """The person's text with all that they have typed in the run, and with no proof of the model's."""
    if state.file.text == state.file.authorship.own:
        return state.file.text
    try:
        async with AsyncExitStack() as stack:
            return await (await open_patcher(lean, state, state.file.authorship.own, stack)).patched([])
    except LeanFailure as failure:
        raise EnvironmentFault(f"Lean cannot check the working file. {failure}") from None


async def rebase_if_needed(run: Run, session: Session, assume: tuple[str, ...], stack: AsyncExitStack) -> Session:
    """The session that goes on with the run.

    Its challenge stays while it compiles. It no longer does if, say, the person has moved a lemma of it to an import.
    """
    state, start = run.state, run.state.start
    saved, text, own = start.file_text, state.file.text, state.file.authorship.own
    challenge = start.challenge.text
    if start.has_models_text:
        challenge = await restated_challenge(session.lean, state)
    elif not (state.settings.sealed_file or reads_as(start.file, saved)):
        try:
            await asyncio.shield(session.validator)
        except BadInput as refusal:
            saved = read_source(start.file).text
            try:
                challenge, text, own = (
                    splices.merge(start.file_text, saved, t) for t in (start.challenge.text, text, own)
                )
            except splices.Conflict:
                raise BadInput(f"{refusal}\n{start.file} has changed in lines that the run changed too.") from None
    if (challenge, assume) == (start.challenge.text, start.challenge.task.assume) and not start.has_models_text:
        return session
    targets = tuple(target.name for target in start.challenge.targets)
    task = start.challenge.task.model_copy(update={"select": targets, "assume": assume})
    session = await session.with_validator(challenge, task, trusted=challenge == own, stack=stack)
    opened = (await session.validator).challenge
    first_check = without_noise(challenge, await session.checker.check(challenge))
    if edit := splices.between(state.file.text, text):
        run.record(events.Edited(version=state.file.version + 1, author="person", splices=tuple(edit)))
    news = news_of_assumptions(start.challenge.task, task)
    run.record(events.Rebased(saved_text=saved, own_text=own, challenge=opened, first_check=first_check, news=news))
    return session
