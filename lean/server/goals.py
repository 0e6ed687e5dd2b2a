"""Asking Lean for goals."""

from collections.abc import Iterable, Sequence

from coprover.lean.server.check import OpenGoal
from coprover.lean.server.worker import Worker
from coprover.lean.text.positions import Position, from_lsp, position_at


async def tactic_goals(worker: Worker, position: Position) -> list[str] | None:
    """The goals at a place. None outside a tactic proof."""
    answer = await worker.ask("$/lean/plainGoal", position)
    return list(answer["goals"]) if answer else None


async def term_goal(worker: Worker, position: Position) -> OpenGoal | None:
    text = worker.text
    answer = await worker.ask("$/lean/plainTermGoal", position)
    if not answer:
        return None
    start, end = (from_lsp(text, answer["range"][side]) for side in ("start", "end"))
    return OpenGoal(start=start, end=end, text=answer["goal"])


async def opened_namespaces(worker: Worker, offset: int) -> tuple[str, ...]:
    """Those that are entered or open in the command there."""
    return tuple(".".join(map(str, parts)) for parts in await worker.ask_about_commands("opened", offset, offset))


async def written_goals(worker: Worker, start: int) -> list[OpenGoal]:
    """The goal at each `sorry` from `start` on. One that Lean never reached, as after an error, has none."""
    text, answer = worker.text, await worker.ask_about_commands("goals", start)
    return goals_of(text, [(place, goal) for place, goal in answer if place[0] >= start])


async def admitted_goals(worker: Worker, start: int) -> list[OpenGoal]:
    """The goals that tactics gave up in the command at `start`. `stop` and `apply?` leave no `sorry` to see."""
    return goals_of(worker.text, await worker.ask_about_commands("admitted", start, start))


def goals_of(text: str, answer: Iterable[tuple[Sequence[int], str]]) -> list[OpenGoal]:
    """From the pairs of `Goals.lean`."""
    return [OpenGoal(start=position_at(text, at), end=position_at(text, end), text=goal) for (at, end), goal in answer]


def merged(written: Sequence[OpenGoal], admitted: Iterable[OpenGoal]) -> tuple[OpenGoal, ...]:
    """In the order of the text. A tactic that holds a `sorry` with a goal adds nothing."""
    more = (goal for goal in admitted if not any(goal.start <= other.start < goal.end for other in written))
    return tuple(sorted([*written, *more], key=lambda goal: goal.start))
