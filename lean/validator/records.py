"""What the validator is asked, and what it answers."""

from typing import Literal

from coprover.lean.record import Record

Outcome = Literal["proved", "disproved", "conditional", "rejected", "unjudged"]


class Target(Record):
    """An open declaration of the challenge, with its auxiliaries. Lines start at 1."""

    name: str
    """As a person would write it. An `example` has a generated one."""
    kind: Literal["proof", "hole"]
    first_line: int
    last_line: int
    statement: str


class Task(Record):
    select: tuple[str, ...] = ()
    """Full names, unambiguous suffixes or line numbers. Empty means every open declaration."""
    assume: tuple[str, ...] = ()
    """Open theorems and axioms of the challenge that a proof may use."""
    allow_disproof: bool = False
    strict: bool = False
    """Also reject an added declaration that no target uses, if it rests on a `sorry` or another axiom."""


class Challenge(Record):
    text: str
    task: Task
    targets: tuple[Target, ...]
    assumed: tuple[str, ...] = ()
    others_open: tuple[str, ...] = ()
    """Declarations that may stay open, and that a proof may not use."""


class Verdict(Record):
    outcome: Outcome
    reason: str
    axioms: tuple[str, ...] = ()
    answers: dict[str, str] = {}
    """What each hole was filled with. No check can tell every restatement from an answer, so a person must look."""
    assumed: tuple[str, ...] = ()
    """The assumptions that the proof really uses."""
    warnings: tuple[str, ...] = ()
    seconds: float = 0

    @property
    def accepted(self) -> bool:
        return self.outcome in ("proved", "disproved", "conditional")
