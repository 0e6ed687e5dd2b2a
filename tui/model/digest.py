"""What has happened since the person last looked."""

from contextlib import suppress
from typing import Self

from pydantic import ValidationError

from coprover.agent.journal.state import RunState
from coprover.agent.run.folder import RunFolder
from coprover.agent.system.atomic import write_atomically
from coprover.agent.text.amounts import counted, dollars, duration
from coprover.lean.record import Record
from coprover.tui.model import clock

FILE_NAME = "last-look.json"
UNWATCHED_SECONDS = 60
"""A run that is younger than this when it is first seen has no past to tell of."""


class Look(Record):
    at: float
    iteration: int = 0
    turns: int = 0
    usd: float = 0
    proved: int = 0
    goals: int
    errors: int = 0

    @classmethod
    def at_state(cls, state: RunState) -> Self:
        return cls(
            at=clock.now(),
            iteration=state.iteration,
            turns=sum(chapter.turns for chapter in state.chapters),
            usd=state.cost_usd,
            proved=next((chapter.proved for chapter in reversed(state.chapters) if chapter.proved is not None), 0),
            goals=len(state.file.check.goals),
            errors=len(state.file.check.errors),
        )


def note_look(run: RunFolder, state: RunState) -> None:
    with suppress(OSError):
        write_atomically(run.path / FILE_NAME, Look.at_state(state).model_dump_json().encode())


def digest(run: RunFolder, state: RunState) -> tuple[str, str] | None:
    """A title and one sentence on what has happened since the last look. None if no turn was taken."""
    now = Look.at_state(state)
    try:
        then = Look.model_validate_json((run.path / FILE_NAME).read_bytes())
        title = f"Since you looked, {duration(now.at - then.at)} ago:"
    except (OSError, ValidationError):
        then, title = Look(at=state.start.at, goals=len(state.start.first_check.goals)), "So far:"
        if state.parent or now.at - then.at < UNWATCHED_SECONDS:
            return None
    if now.turns == then.turns:
        return None
    facts = [
        counted(now.iteration - then.iteration, "iteration") if now.iteration > then.iteration else "",
        counted(now.turns - then.turns, "turn"),
        f"{dollars(now.usd - then.usd)} spent" if now.usd > then.usd else "",
        f"proved lemmas {then.proved} → {now.proved}" if now.proved != then.proved else "",
        f"open goals {then.goals} → {now.goals}",
        f"errors {then.errors} → {now.errors}" if now.errors or then.errors else "",
    ]
    return title, ", ".join(filter(None, facts)) + "."
