"""What the validator is asked, and what it answers."""

from collections.abc import Collection, Iterable, Iterator
from typing import Literal

from pydantic import Field

from coprover.lean.record import Record

VerdictKind = Literal["proved", "disproved", "conditional", "rejected", "unjudged"]
Cause = Literal[
    "errors", "errors in the patch", "own text", "open", "missing", "imports", "sabotage", "strict", "ruling"
]
"""`own text` is a fault that only the person can mend. `ruling` is whatever the judge finds, such as an axiom."""
HAS_ERRORS = "The file has errors. Fix them."
ASSUME_OPEN = "open"
"""Stands for every open theorem that the file can see. It is a keyword, and so no theorem's name."""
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
    meaning: str = ""
    """A digest of the statement, and of the project's definitions under it."""


class Task(Record):
    select: tuple[str, ...] = ()
    """Full names, unambiguous suffixes or line numbers. Empty means every open declaration."""
    assume: tuple[str, ...] = ()
    """Open theorems and axioms of the challenge that a proof may use, or `ASSUME_OPEN`."""
    allow_disproof: bool = False
    strict: bool = False
    """Also reject what would be a warning: an unused `sorry` or axiom, a changed command, or code."""
    is_renewed: bool = False
    """The names are those of an earlier text. What has since been proved or deleted is passed over."""
    left_open: tuple[str, ...] = ()
    """What was open in that text, and no target. Anything else that a target now leans on takes its place."""


class Code(Record):
    """Lines of a model's that can run something of their own when the file is built."""

    what: str
    first_line: int
    last_line: int
    text: str

    @property
    def listing(self) -> str:
        lines = (f"{number:>6} | {line}" for number, line in enumerate(self.text.split("\n"), self.first_line))
        return "\n".join([f"Code ({self.what}):", *lines])

    def __str__(self) -> str:
        lines = (
            f"Line {self.first_line} runs"
            if self.first_line == self.last_line
            else (f"Lines {self.first_line}-{self.last_line} run")
        )
        return f"{lines} code when the file is built ({self.what}): {self.text.strip()[:ERROR_CHARACTERS]}"


def refusal_of(code: Iterable[Code], danger: str) -> str:
    return "\n".join([danger, *(piece.listing for piece in code), "Read these lines. To take them, pass --allow-code."])


class Verdict(Record):
    outcome: VerdictKind
    reason: str
    cause: Cause | None = None
    """What kind of thing the reason for a rejection is."""
    axioms: tuple[str, ...] = ()
    answers: dict[str, str] = Field(default_factory=dict)
    """What each hole was filled with. No check can tell every restatement from an answer, so a person must look."""
    assumed: tuple[str, ...] = ()
    """The assumptions that the proof really uses."""
    warnings: tuple[str, ...] = ()
    code: tuple[Code, ...] = ()
    """Each is among the warnings too."""
    seconds: float = 0
    imports: dict[str, str] = Field(default_factory=dict)
    """The SHA-256 of the source of each of the project's own modules that it was judged on."""
    basis: str = ""
    """A digest of all that it depends on beside the two texts. While that is the same, so is the verdict."""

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

    @property
    def assumes_open(self) -> bool:
        return ASSUME_OPEN in self.task.assume

    def new_errors(self, submission: str, errors: Iterable[tuple[int, str]]) -> list[tuple[int, str]]:
        """Those, each a line and a message, that are in no command which was broken already."""
        tolerated = list(lines_of_commands(self.broken, submission))
        return [(line, text) for line, text in errors if not any(line in lines for lines in tolerated)]


def unjudged(why: str, cause: Cause | None = None) -> Verdict:
    return Verdict(
        outcome="unjudged", cause=cause, reason=f"Could not judge, so the proof may be right or wrong. {why}"
    )


def rejected_for_errors(errors: Collection[tuple[int, str]]) -> Verdict:
    listed = [f"line {line}: {text[:ERROR_CHARACTERS]}" for line, text in sorted(errors)[:ERRORS_SHOWN]]
    if len(errors) > ERRORS_SHOWN:
        listed.append(f"(and {len(errors) - ERRORS_SHOWN} more)")
    return Verdict(outcome="rejected", cause="errors", reason="\n".join([HAS_ERRORS, *listed]))


def lines_of_commands(commands: Iterable[str], text: str) -> Iterator[range]:
    """The lines of each place at which `text` has one of these sources."""
    for command in commands:
        start = text.find(command)
        while start >= 0:
            stop = start + len(command)
            # Lean reports an unfinished last command at the end of the file.
            stop = stop if text[stop:].strip() else len(text)
            yield range(text.count("\n", 0, start) + 1, text.count("\n", 0, stop) + 2)
            start = text.find(command, stop)
