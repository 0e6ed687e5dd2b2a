"""What the validator is asked, and what it answers."""

from collections.abc import Iterable, Iterator
from typing import Literal

from pydantic import Field

from coprover.lean.record import Record

Outcome = Literal["proved", "disproved", "conditional", "rejected", "unjudged"]
HAS_ERRORS = "The file has errors. Fix them."
ERRORS_SHOWN = 5
ERROR_CHARACTERS = 2000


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


class Verdict(Record):
    outcome: Outcome
    reason: str
    axioms: tuple[str, ...] = ()
    answers: dict[str, str] = Field(default_factory=dict)
    """What each hole was filled with. No check can tell every restatement from an answer, so a person must look."""
    assumed: tuple[str, ...] = ()
    """The assumptions that the proof really uses."""
    warnings: tuple[str, ...] = ()
    seconds: float = 0

    @property
    def accepted(self) -> bool:
        return self.outcome in ("proved", "disproved", "conditional")


class Challenge(Record):
    text: str
    task: Task
    targets: tuple[Target, ...]
    assumed: tuple[str, ...] = ()
    others_open: tuple[str, ...] = ()
    """Declarations that may stay open, and that a proof may not use."""
    own_axioms: tuple[str, ...] = ()
    """Axioms that the challenge declares and that were not assumed, so a proof may not use them either."""
    broken: tuple[str, ...] = ()
    """The source of each command that has an error already, and may keep it."""

    def tolerates_error_at(self, line: int, submission: str) -> bool:
        return any(line in lines for lines in self._broken_lines(submission))

    def reject_early(
        self, submission: str, errors: Iterable[tuple[int, str]], with_sorry: Iterable[str] = ()
    ) -> Verdict | None:
        """A rejection that needs no judge, given the `(line, message)` of each error and the full names of the
        declarations that hold a `sorry`. It rejects nothing that the judge would accept."""
        tolerated = list(self._broken_lines(submission))
        new = sorted((line, text) for line, text in errors if not any(line in lines for lines in tolerated))
        if new:
            listed = [f"line {line}: {text[:ERROR_CHARACTERS]}" for line, text in new[:ERRORS_SHOWN]]
            more = [f"(and {len(new) - ERRORS_SHOWN} more)"] * (len(new) > ERRORS_SHOWN)
            return Verdict(outcome="rejected", reason="\n".join([HAS_ERRORS, *listed, *more]))
        # A disproved target may stay open.
        unfinished = set() if self.task.allow_disproof else set(with_sorry)
        if names := [f"`{target.name}`" for target in self.targets if target.name in unfinished]:
            return Verdict(outcome="rejected", reason=f"There is still a `sorry` in {', '.join(names)}. Finish it.")
        return None

    def _broken_lines(self, submission: str) -> Iterator[range]:
        for command in self.broken:
            start = submission.find(command)
            while start >= 0:
                stop = start + len(command)
                # Lean reports an unfinished last command at the end of the file.
                stop = stop if submission[stop:].strip() else len(submission)
                yield range(submission.count("\n", 0, start) + 1, submission.count("\n", 0, stop) + 2)
                start = submission.find(command, stop)
