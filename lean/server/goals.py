"""Asking Lean for goals."""

import asyncio
import re
from collections.abc import Sequence

from coprover.lean.server.check import OpenGoal
from coprover.lean.server.worker import Worker
from coprover.lean.text.positions import Position, from_lsp, position_at

_FOR_EVERY_GOAL = re.compile(r"(?:<;>|all_goals|any_goals|repeat'?)\s*\Z")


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


async def goals_at_sorries(worker: Worker, offsets: Sequence[int]) -> list[OpenGoal]:
    """A `sorry` that Lean never reached, after an error or in a macro, has no goal and is left out."""
    goals = await asyncio.gather(*(_goal_at_sorry(worker, offset) for offset in offsets))
    return [goal for goal in goals if goal]


async def admitted_goals(worker: Worker, start: int, known: Sequence[OpenGoal]) -> list[OpenGoal]:
    """The goals left open in the command at `start`, beside the `known` ones. `stop` and `apply?` leave no `sorry`."""
    text, answer = worker.text, await worker.ask_about_commands("admitted", start, start)
    places = {goal.start for goal in known}
    found = await goals_at_sorries(worker, [at for at, _ in answer["holes"] if position_at(text, at) not in places])
    places.update(goal.start for goal in found)
    for place, goal in answer["goals"]:
        first, last = (position_at(text, offset) for offset in place)
        if not any(first <= other < last for other in places):
            found.append(OpenGoal(start=first, end=last, text=goal))
    return found


async def _goal_at_sorry(worker: Worker, offset: int) -> OpenGoal | None:
    start = position_at(worker.text, offset)
    end = Position(start.line, start.column + len("sorry"))
    closes_all = _FOR_EVERY_GOAL.search(worker.text, max(offset - 200, 0), offset)
    term, goals = await asyncio.gather(term_goal(worker, start), tactic_goals(worker, start))
    if term and (term.start, term.end) == (start, end):
        return term
    return OpenGoal(start=start, end=end, text="\n\n".join(goals if closes_all else goals[:1])) if goals else None
