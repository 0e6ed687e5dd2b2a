"""Goals and messages, nearest first. While newer ones are awaited, the old stay on screen, dimmed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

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
from coprover.tui.widgets.keyboard import button
from coprover.tui.widgets.lines import Reader

LISTED_FINDINGS = 12
ERRORS_FIRST_WITHIN_LINES = 20
FINDING_CHARACTERS = 8000
UNFOLDED_CHARACTERS = 100_000
FOLDED_LINES = 6
FOLDED_BEYOND_LINES = 3
"""Hiding fewer would save nothing."""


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
    unfold_key: str = ""
    is_unfolded: bool = False


@dataclass(frozen=True)
class _Block:
    rows: list[Text]
    goal: str = ""
    """The text to quote, if these rows show a goal."""


class GoalsPane(Reader):
    def __init__(self) -> None:
        super().__init__()
        self.view = GoalsView(Check(), Position(0, 0))
        self.has_long_message = False
        self._blocks: list[_Block] = []
        self._changed_from: dict[str, str] = {}

    @property
    def goal(self) -> str:
        """The first that is in view, as it is shown. Empty if none is."""
        top = -self.scroll_offset.y
        for block in self._blocks:
            # A pane behind a tab has no size, and counts as showing all.
            if 0 < self.size.height <= top:
                break
            top += self.height_of(block.rows)
            # The last row of a block is empty.
            if block.goal and top > 1:
                return self._as_shown(block.goal)
        return ""

    @property
    def copied(self) -> str:
        return self.goal or "\n\n".join(found.text for found in self.view.check.diagnostics) or plain(self.rows)

    def show_view(self, view: GoalsView) -> None:
        if view == self.view:
            return
        if view.check.goals != self.view.check.goals:
            self._changed_from = _changed_goal(self.view.check.goals, view.check.goals, view.position)
        self._draw(view, keep_place=(self.view.position, self.view.check) == (view.position, view.check))

    def on_resize(self) -> None:
        self._draw(self.view, keep_place=True)

    def _draw(self, view: GoalsView, keep_place: bool) -> None:
        self.view, self.has_long_message = view, False
        blocks = list(self._at_cursor(view))
        blocks = [*blocks, *self._findings(view, {block.goal for block in blocks})] or [_Block([_nothing_open(view)])]
        if view.stale:
            blocks = [replace(block, rows=[line((row.plain, "muted")) for row in block.rows]) for block in blocks]
        self._blocks = [_Block(lines(view.trouble, "bad")), *blocks] if view.trouble else blocks
        self.show([row for block in self._blocks for row in block.rows], keep_place)

    def _at_cursor(self, view: GoalsView) -> Iterator[_Block]:
        answer, place = view.at_cursor, f"  at {view.position.line}:{view.position.column}"
        if answer is None or (answer.goals is None and answer.expected_type is None):
            return
        goals = (answer.expected_type or "",) if answer.goals is None else answer.goals
        title = "Expected type" if answer.goals is None else counted(len(goals), "goal") if goals else "No goals"
        closed = len(answer.before) - len(goals) if answer.before and set(goals) <= set(answer.before) else 0
        note = f" · this line closed {counted(closed, 'goal')}" if answer.goals is not None and closed > 0 else ""
        heading = line(("▸ " + title, "heading" if goals else "good.strong"), (place + note, "muted"))
        yield _Block([heading] if goals else [heading, line()])
        for goal in goals[:LISTED_FINDINGS]:
            changed = answer.goals and closed <= 0 and goal not in (answer.before or ())
            before = answer.before[0] if answer.before and changed else None
            yield _Block([*self._goal_lines(self._cut(goal), before), line()], goal)

    def _findings(self, view: GoalsView, shown: set[str]) -> Iterator[_Block]:
        found: list[Finding] = [*view.check.diagnostics, *(goal for goal in view.check.goals if goal.text not in shown)]
        found.sort(key=lambda finding: _rank(finding, view))
        for finding in found[:LISTED_FINDINGS]:
            kind = finding.severity if isinstance(finding, Diagnostic) else "sorry"
            sign, style = SIGNS[kind]
            title = line((f"{sign} {kind}", style), (f"  line {finding.start.line}", "muted"))
            if isinstance(finding, Diagnostic) and is_suggestion(finding) and view.suggestion_key:
                title = line(title, "  ", (view.suggestion_key, "key"), " accepts it")
            text = self._cut(finding.text)
            body = self._goal_lines(text, self._changed_from.get(text)) if kind == "sorry" else self._message(text)
            yield _Block([title, *body, line()], finding.text.partition("\n[")[0] if "⊢" in finding.text else "")
        if len(found) > LISTED_FINDINGS:
            yield _Block([line((f"and {len(found) - LISTED_FINDINGS} more, further from here", "muted"))])

    def _message(self, text: str) -> list[Text]:
        words, _, code = self._as_shown(text).partition("\n")
        if "\n⊢" not in text or code.startswith(" "):
            return self._folded([], [line("  ", words), *(lean_lines(code, "  ") if code else [])])
        # `grind` follows its goal with a long trace.
        code, bracket, trace = code.partition("\n[")
        goals = code.split("\n\n")
        first = next((number for number, goal in enumerate(goals, 1) if "⊢" in goal), 0)
        kept, rest = (
            [row for goal in part for row in (line(), *self._goal_lines(goal, None))]
            for part in (goals[:first], goals[first:])
        )
        return self._folded(
            [line("  ", words), *kept[1:]], rest + (lines(f"[{trace}", "muted", "  ") if bracket else [])
        )

    def _folded(self, kept: list[Text], rest: list[Text]) -> list[Text]:
        """`kept`, and of a long `rest` only the beginning."""
        room = max(FOLDED_LINES - len(kept), 0)
        hidden = self.height_of(rest) - room
        self.has_long_message |= hidden > FOLDED_BEYOND_LINES
        if self.view.is_unfolded or hidden <= FOLDED_BEYOND_LINES:
            return kept + rest
        shown = [part for row in rest[:room] for part in wrapped(row, self.scrollable_content_region.width)][:room]
        more = line((f"  … {hidden} more lines  ", "muted"), button(self.view.unfold_key, "Unfold", "unfold"))
        return [*kept, *shown, more]

    def _goal_lines(self, goal: str, before: str | None) -> list[Text]:
        """A goal's lines. What is to be shown goes first if the hypotheses would push it out of sight."""
        goal, before = self._as_shown(goal), before and self._as_shown(before)
        rows = goal_lines(goal, before)
        fits = self.height_of(rows[: self.size.height]) + 2 <= self.size.height
        return rows if fits else goal_lines(goal, before, target_first=True)

    def _cut(self, text: str) -> str:
        return cut_middle(text, UNFOLDED_CHARACTERS if self.view.is_unfolded else FINDING_CHARACTERS)

    def _as_shown(self, text: str) -> str:
        return text if self.view.shows_cast_types else without_cast_types(text)


def _distance(finding: Finding, position: Position) -> int:
    return max(finding.start.line - position.line, position.line - finding.end.line, 0)


def _rank(finding: Finding, view: GoalsView) -> tuple[bool, int, bool]:
    """A finding's sort key. What is on this line, and what stands in the way of a proof, come before remarks."""
    remark = isinstance(finding, Diagnostic) and finding.severity != "error"
    distance = _distance(finding, view.position)
    if view.at_cursor is None and isinstance(finding, Diagnostic) and not remark:
        distance -= ERRORS_FIRST_WITHIN_LINES
    elif view.at_cursor is None and finding.start == view.position and not remark:
        # The app opens on the target's `sorry`, and another theorem's error must not push that aside.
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
