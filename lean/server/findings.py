"""Putting a check together from what a worker says now, and from what is known of the text before."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from coprover.lean.server.check import Check, Finding, OpenGoal
from coprover.lean.server.early_cut import Reach
from coprover.lean.server.goals import admitted_goals, merged, written_goals
from coprover.lean.server.sketch import USES_SORRY
from coprover.lean.server.worker import Worker
from coprover.lean.tasks import call_off
from coprover.lean.text.positions import Position, changed_span, offset_at, position_at
from coprover.lean.text.scanner import declarations

F = TypeVar("F", bound=Finding)


class Known(NamedTuple):
    text: str
    check: Check


async def read_document(worker: Worker, known: Known | None) -> Check:
    """The settled check of the worker's text."""
    start, kept = _goals_above_edit(worker.text, known) if known else (0, [])
    # Lean answers about goals while it is still collecting its messages.
    asking = asyncio.create_task(written_goals(worker, start))
    try:
        diagnostics = tuple(await worker.diagnostics())
        # Lean warns of each declaration that rests on a `sorry`, written or not.
        warned = (offset_at(worker.text, found.start) for found in diagnostics if USES_SORRY.match(found.text))
        admitted = await asyncio.gather(*(admitted_goals(worker, offset) for offset in warned if offset >= start))
        goals = merged([*kept, *await asking], (goal for some in admitted for goal in some))
        return Check(diagnostics=diagnostics, goals=goals)
    finally:
        await call_off(asking)


def with_known(fresh: Check, text: str, reach: Reach, known: Known) -> Check:
    """A provisional check: what is fresh as far as an edit reaches, and elsewhere what was known."""
    start = Position(1, 1) if fresh.settled else position_at(text, reach.start)
    # What Lean says at the cut is about the keyword that it finds dangling there.
    cut = position_at(text, reach.cut) if reach.cut < len(text) else Position(text.count("\n") + 2, 1)
    shift = text.count("\n") - known.text.count("\n")

    def joined(findings: Callable[[Check], tuple[F, ...]]) -> tuple[F, ...]:
        return (
            *(found for found in findings(known.check) if found.start < start),
            *(found for found in findings(fresh) if start <= found.start < cut),
            *(found.moved(shift) for found in findings(known.check) if found.start >= (cut.line - shift, cut.column)),
        )

    diagnostics, goals = joined(lambda check: check.diagnostics), joined(lambda check: check.goals)
    return Check(diagnostics=diagnostics, goals=goals, known_from=fresh.known_from or cut.line)


def _goals_above_edit(text: str, known: Known) -> tuple[int, list[OpenGoal]]:
    """The offset of the first declaration whose goals may have changed, and the goals before it."""
    start = changed_span(known.text, text)[0]
    if known.check.known_from is not None:
        start = min(start, offset_at(known.text, Position(known.check.known_from, 1)))
    start = max((found.start for found in declarations(known.text) if found.keyword_end < start), default=0)
    first_stale = position_at(known.text, start)
    return start, [goal for goal in known.check.goals if goal.start < first_stale]
