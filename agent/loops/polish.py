"""Polishing a finished proof: first with no model, and then in one conversation of h1. Each version is judged."""

from coprover.agent.journal import events
from coprover.agent.loops.definition import loop
from coprover.agent.loops.h1 import h1
from coprover.agent.loops.moves import Moves
from coprover.agent.models.catalog import TACTICS
from coprover.agent.run.halt import Halt
from coprover.agent.run.protocol import Activity, Doing
from coprover.agent.workspace import polishing
from coprover.lean.text import splices

STEPS = (
    ("Taking the suggestions of searches", polishing.with_suggestions),
    ("Dropping what is not used", polishing.without_unused),
    ("Clearing warnings", polishing.without_warnings),
)


@loop
async def polish(moves: Moves) -> None:
    state = moves.state
    if state.stage == "judging":
        await moves.judge()
    elif state.polishing.best is None:
        await _judge_as_given(moves)
    elif state.polishing.steps < len(STEPS):
        await _tidy(moves, state.polishing.steps)
    elif state.settings.model == TACTICS or (state.iteration and state.stage != "proving"):
        moves.run.record(state.polishing.conclusion())
    else:
        await h1(moves)


async def _judge_as_given(moves: Moves) -> None:
    if moves.state.start.polish is None:
        raise Halt("lean", "The `polish` loop needs a finished proof. Start it with `coprover polish`.")
    if (judged := await moves.judge(last_look=True)) and not judged.verdict.accepted:
        raise Halt("lean", f"The proof is not accepted as it is, so it cannot be polished. {judged.verdict.reason}")


async def _tidy(moves: Moves, number: int) -> None:
    state, file, (title, step) = moves.state, moves.bench.file, STEPS[number]
    if not await moves.may_edit():
        return
    moves.run.announce(Activity(kind=Doing.TOOL, detail=title))
    before, tidied = file.text, await step(moves.bench)
    if before != file.text:
        return
    if tidied != before:
        file.change([splices.narrowed(before, each) for each in splices.between(before, tidied)], "agent")
    if state.cycle.judged and state.cycle.judged.version != state.file.version:
        if not (judged := await moves.judge(last_look=True)):
            return
        last = state.file.last_edit
        if not judged.verdict.accepted and state.file.undo and last and last.author == "agent":
            file.undo(None)
    moves.run.record(events.Tidied())
