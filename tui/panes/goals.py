"""Goals and messages, nearest first. While newer ones are awaited, the old stay on screen, dimmed."""

from dataclasses import dataclass

from rich.text import Text

from coprover.agent.run.protocol import Goals
from coprover.agent.text.amounts import counted
from coprover.agent.text.casts import without_cast_types
from coprover.agent.text.excerpts import cut_middle
from coprover.lean.server.check import Check, Diagnostic, Finding, OpenGoal
from coprover.lean.server.suggestions import is_suggestion
from coprover.lean.text.positions import Position
from coprover.tui.panes.file import SIGNS
from coprover.tui.render.highlight import goal_lines, lean_lines
from coprover.tui.render.text import line, lines, plain, wrapped
from coprover.tui.widgets.lines import Reader

LISTED_FINDINGS = 12
ERRORS_FIRST_WITHIN_LINES = 20
FINDING_CHARACTERS = 8000


@dataclass(frozen=True)
class GoalsView:
    check: Check
    position: Position
    at_cursor: Goals | None = None
    """Lean's answer for the person's cursor."""
    stale: bool = False
    trouble: str | None = None
    accepted: bool = False
    suggestion_key: str = ""
    shows_cast_types: bool = False


class GoalsPane(Reader):
    def __init__(self) -> None:
        super().__init__()
        self.view: GoalsView | None = None
        self.goal = ""
        """The first on screen, for quoting."""
        self._changed_from: dict[str, str] = {}

    def show_view(self, view: GoalsView) -> None:
        if view == self.view:
            return
        if self.view and view.check.goals != self.view.check.goals:
            self._changed_from = _changed_goal(self.view.check.goals, view.check.goals, view.position)
        same_place = self.view is not None and (self.view.position, self.view.check) == (view.position, view.check)
        self._draw(view, same_place)

    def _draw(self, view: GoalsView, keep_place: bool) -> None:
        self.view, self.goal = view, ""
        rows = [*self._at_cursor(view), *self._findings(view)] or [_nothing_open(view)]
        if view.stale:
            rows = [line((row.plain, "muted")) for row in rows]
        self.show([*(lines(view.trouble, "bad") if view.trouble else []), *rows], keep_place)

    def _at_cursor(self, view: GoalsView) -> list[Text]:
        answer, place = view.at_cursor, f"  at {view.position.line}:{view.position.column}"
        if answer is None or (answer.goals is None and answer.expected_type is None):
            return []
        goals = (answer.expected_type or "",) if answer.goals is None else answer.goals
        title = "Expected type" if answer.goals is None else counted(len(goals), "goal") if goals else "No goals"
        closed = len(answer.before) - len(goals) if answer.before and set(goals) <= set(answer.before) else 0
        note = f" · this line closed {counted(closed, 'goal')}" if answer.goals is not None and closed > 0 else ""
        rows = [line(("▸ " + title, "heading" if goals else "good.strong"), (place + note, "muted"))]
        for goal in goals[:LISTED_FINDINGS]:
            changed = answer.goals and closed <= 0 and goal not in (answer.before or ())
            before = answer.before[0] if answer.before and changed else None
            rows += [*self._goal_lines(cut_middle(goal, FINDING_CHARACTERS), before), line()]
        self.goal = goals[0] if goals else ""
        return rows if goals else [*rows, line()]

    def _findings(self, view: GoalsView) -> list[Text]:
        found: list[Finding] = [*view.check.diagnostics, *(goal for goal in view.check.goals if goal.text != self.goal)]
        found.sort(key=lambda finding: _rank(finding, view))
        rows = []
        for finding in found[:LISTED_FINDINGS]:
            kind = finding.severity if isinstance(finding, Diagnostic) else "sorry"
            sign, style = SIGNS[kind]
            title = line((f"{sign} {kind}", style), (f"  line {finding.start.line}", "muted"))
            text = cut_middle(finding.text, FINDING_CHARACTERS)
            if isinstance(finding, Diagnostic) and is_suggestion(finding) and view.suggestion_key:
                title = line(title, "  ", (view.suggestion_key, "key"), " accepts it")
            rows += [title, *self._body(text, kind), line()]
            if "⊢" in finding.text:
                self.goal = self.goal or finding.text
        if len(found) > LISTED_FINDINGS:
            rows.append(line((f"and {len(found) - LISTED_FINDINGS} more, further from here", "muted")))
        return rows

    def _body(self, text: str, kind: str) -> list[Text]:
        if kind == "sorry":
            return self._goal_lines(text, self._changed_from.get(text))
        words, _, code = self._as_shown(text).partition("\n")
        if "\n⊢" in text and not code.startswith(" "):
            # `grind` follows its goal with a long trace.
            code, bracket, trace = code.partition("\n[")
            goals = [row for goal in code.split("\n\n") for row in (line(), *self._goal_lines(goal, None))]
            return [line("  ", words), *goals[1:], *(lines(f"[{trace}", "muted", "  ") if bracket else [])]
        return [line("  ", words), *(lean_lines(code, "  ") if code else [])]

    def _goal_lines(self, goal: str, before: str | None) -> list[Text]:
        """A goal's lines. What is to be shown goes first if the hypotheses would push it out of sight."""
        goal, before = self._as_shown(goal), before and self._as_shown(before)
        rows = goal_lines(goal, before)
        needed = sum(len(wrapped(row, self.scrollable_content_region.width)) for row in rows[: self.size.height])
        return rows if needed + 2 <= self.size.height else goal_lines(goal, before, target_first=True)

    def _as_shown(self, text: str) -> str:
        return text if self.view and self.view.shows_cast_types else without_cast_types(text)

    def on_resize(self) -> None:
        if self.view:
            self._draw(self.view, keep_place=True)

    @property
    def copied(self) -> str:
        return self.goal or plain(self.rows)


def _distance(finding: Finding, position: Position) -> int:
    return max(finding.start.line - position.line, position.line - finding.end.line, 0)


def _rank(finding: Finding, view: GoalsView) -> tuple[bool, int, bool]:
    """A finding's sort key. What is on this line, and what stands in the way of a proof, come before remarks."""
    remark = isinstance(finding, Diagnostic) and finding.severity != "error"
    distance = _distance(finding, view.position)
    if view.at_cursor is None and isinstance(finding, Diagnostic) and not remark:
        distance -= ERRORS_FIRST_WITHIN_LINES
    return remark and distance > 0, distance, isinstance(finding, OpenGoal)


def _changed_goal(old: tuple[OpenGoal, ...], new: tuple[OpenGoal, ...], position: Position) -> dict[str, str]:
    """The goals that an edit made, each with the one that it took away."""
    old_texts, new_texts = {goal.text for goal in old}, {goal.text for goal in new}
    gone = [goal for goal in old if goal.text not in new_texts]
    if not gone:
        return {}
    return dict.fromkeys(new_texts - old_texts, min(gone, key=lambda goal: _distance(goal, position)).text)


def _nothing_open(view: GoalsView) -> Text:
    if view.accepted:
        return line(("✓ No goals. The validator accepted the proof.", "good"))
    return line("No error and no sorry. ", ("Only the validator can call it proved.", "muted"))
