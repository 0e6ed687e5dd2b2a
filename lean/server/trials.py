"""Asking what a proof leans on, and what tactics would make of a goal. `Trials.lean` describes the fields."""

from collections.abc import Sequence
from typing import Literal

from coprover.lean.record import Record
from coprover.lean.server.worker import Worker
from coprover.lean.text.commands import Range
from coprover.lean.text.scanner import declaration_at, patience


class Leaning(Record):
    name: str
    kind: Literal["open", "axiom", "native"]
    is_imported: bool


class Review(Record):
    name: str
    leanings: tuple[Leaning, ...]
    refutes: bool | None


class Trial(Record):
    error: str | None = None
    goals: tuple[str, ...]
    messages: tuple[str, ...]
    leanings: tuple[Leaning, ...]

    @property
    def closes(self) -> bool:
        return self.error is None and not self.goals


async def reviews(worker: Worker, place: Range) -> list[Review]:
    """Of the declarations that touch `place`. It waits for all proofs as far as those."""
    return list(map(Review.model_validate, await worker.ask_about_commands("review", *place)))


class Limits(Record):
    """For each tactic."""

    milliseconds: int
    heartbeats: int | None = None
    until_closed_without: tuple[str, ...] | None = None


async def try_tactics(worker: Worker, offset: int, tactics: Sequence[str], limits: Limits) -> list[Trial] | None:
    """Each on the first goal at `offset`. None if there is no goal."""
    text, owner, place = worker.text, declaration_at(worker.text, offset), len(worker.text[:offset].encode())
    request = {"place": place, "tactics": tactics, **limits.model_dump()}
    if owner and worker.done_until() < owner.start and not patience(text):
        focus = [{"start": place, "stop": place + 1}]
        sketch = await worker.ask_program("sketch", text=text, stop=place, focus=focus, is_aside=True, trials=request)
        answer = sketch and sketch["trials"]
        # On the skeleton, every theorem above looks open.
        if answer and not any(each["leanings"] for each in answer):
            return list(map(Trial.model_validate, answer))
    answer = await worker.ask_program("trials", **request)
    return None if answer is None else list(map(Trial.model_validate, answer))
