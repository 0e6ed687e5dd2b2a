"""A run's patch, made outside its engine."""

from contextlib import AsyncExitStack

from coprover.agent.journal.state import RunState
from coprover.lean.patch.patcher import Patcher
from coprover.lean.patch.selection import Trials
from coprover.lean.process.process import Lean
from coprover.lean.server.checker import Checker
from coprover.lean.server.reading import CommandReader
from coprover.lean.validator.reading import read_own


async def open_patcher(lean: Lean, state: RunState, own: str, stack: AsyncExitStack) -> Patcher:
    """A patcher for the person's text `own`, which may have changed since the run. Its Lean is closed with `stack`."""
    seconds, (text, marks) = state.settings.check_timeout, state.result
    checker = Checker(lean, seconds)
    stack.push_async_callback(checker.close)
    await checker.begin(text)
    own_file, check = await read_own(lean, own, seconds), await checker.check(text)
    reading = await CommandReader(checker).read(text)
    return Patcher(
        state.start.challenge, own_file, reading, check, marks, Trials(lean, checker), state.file.authorship.own
    )
