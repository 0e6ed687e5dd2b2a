"""What Lean says about one version of a text."""

from typing import Literal, Self

from coprover.lean.record import Record
from coprover.lean.text.positions import Position

Severity = Literal["error", "warning", "info"]


class Finding(Record):
    start: Position
    end: Position
    text: str

    def moved(self, lines: int) -> Self:
        if not lines:
            return self
        start, end = (Position(line + lines, column) for line, column in (self.start, self.end))
        return self.model_copy(update={"start": start, "end": end})


class Diagnostic(Finding):
    severity: Severity


class OpenGoal(Finding):
    """A `sorry`, with the goal that it stands for as its text."""


class Check(Record):
    diagnostics: tuple[Diagnostic, ...] = ()
    goals: tuple[OpenGoal, ...] = ()
    known_from: int | None = None
    """From this line on, the findings are those known before the edit. None once the check has settled."""

    @property
    def settled(self) -> bool:
        return self.known_from is None

    @property
    def is_sketch(self) -> bool:
        """Whether it was made on the skeleton, so that no line of it is sure."""
        return self.known_from == 1

    @property
    def errors(self) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.diagnostics if diagnostic.severity == "error"]


class Entry(Record):
    """One declaration in an outline."""

    kind: str
    name: str
    first_line: int
    last_line: int
    state: Literal["proved", "has sorry", "depends on sorry", "has error"]
    extra_axioms: tuple[str, ...] = ()
    """Axioms beyond Lean's standard three."""

    @property
    def finished(self) -> bool:
        return self.state == "proved" and not self.extra_axioms
