"""The person's commands to the engine: its pace, a forced submission, the reflection and the settings."""

from collections.abc import Awaitable
from functools import partial
from typing import cast

from rich.text import Text

from coprover.agent.run import protocol
from coprover.agent.settings.declarations import RULES, named
from coprover.agent.settings.rules import Flag
from coprover.agent.text.amounts import counted, dollars
from coprover.lean.errors import BadInput
from coprover.lean.server.check import Finding
from coprover.tui.controls.control import Control
from coprover.tui.dialogs.menus import Choice, LiveMenu, Menu
from coprover.tui.dialogs.text_entry import Ask, Compose
from coprover.tui.render.highlight import lean_line
from coprover.tui.render.text import fitted, gist, line

_EFFORTS = cast(Flag, RULES["effort"].flag).help
SETTINGS = {
    "budget": ("Budget", "Dollars for the whole run."),
    "model": ("Model", "PROVIDER:NAME, or `tactics`. Its key must have been set when the engine started."),
    "effort": ("Effort", f"{_EFFORTS} Leave it empty for the model's own."),
    "turns": ("Turns (T)", "The turns of an iteration, after which a submission is forced."),
    "iterations": ("Iteration limit", "Leave it empty for none."),
    "time_limit": ("Time limit", "Working time, such as 90m or 2h. Leave it empty for none."),
    "reflection_model": ("Reflection model", "PROVIDER:NAME. Leave it empty for the prover's."),
}
"""The label and the meaning of each that the app offers."""
LIMITS = named(batch="limit")
LISTED_FINDINGS = 8


class CommandControl(Control):
    why_not_continue = why_not_step = why_not_submit = Control.why_not_steer
    why_not_budget = why_not_settings = why_not_edit_reflection = Control.why_not_steer

    @property
    def why_not_pause(self) -> str:
        return "" if self.link.running else self.why_not_steer or "the run is not running"

    why_not_interrupt = why_not_stop = why_not_pause

    def action_pause(self) -> None:
        self.send(protocol.Pause(), "Paused." if not self.link.busy else "Pausing after what is under way.")

    def action_interrupt(self) -> None:
        self.send(protocol.Interrupt(), "Interrupted.")

    def action_continue(self) -> None:
        async def go_on() -> None:
            if not await self.link.wake(paused=False):
                await self.link.send(protocol.Continue())

        self.act(go_on, "Continuing." if self.link.running else "Resuming.")

    def action_step(self) -> None:
        self.send(protocol.Continue(step=True), "One turn.")

    def action_stop(self) -> None:
        stop = Choice("Stop the run", partial(self.send, protocol.Stop(), "Stopping."))
        question = [line("A reply that is under way is dropped. The run can be resumed later.")]
        self.view.open(Menu("Stop", question, [stop, Choice("Let it go on")]))

    def action_submit(self) -> None:
        submit = Choice("Submit it now", partial(self.send, protocol.Submit(), "Submitted."))
        self.view.open(LiveMenu("Force a submission", self._still_open, [submit, Choice("Not yet")]))

    def _still_open(self) -> list[Text]:
        file = self.link.state.file
        errors, goals = file.check.errors, file.check.goals
        unsaved = [line(("Your unsaved edit is not part of it.", "open"))] if self.link.has_unsaved_edit else []
        if not file.answered:
            return [line("Lean has not finished checking this version. The validator will judge it."), *unsaved]
        if not errors and not goals:
            return [line(("No error and no sorry.", "good"), " The validator decides whether it is a proof."), *unsaved]
        found: list[tuple[str, str, Finding, str]] = [("✗", "bad", error, _point(error.text)) for error in errors]
        found += [("○", "open", goal, _point(goal.text)) for goal in goals]
        counts = [counted(len(group), noun) for group, noun in ((errors, "error"), (goals, "goal")) if group]
        rows = [line((f"Still open: {' and '.join(counts)}.", "strong"))]
        for sign, tone, finding, text in found[:LISTED_FINDINGS]:
            shown = fitted(lean_line(gist(text)), 56)
            rows.append(line((f"  {sign} ", tone), (f"line {finding.start.line}  ", "muted"), shown))
        if len(found) > LISTED_FINDINGS:
            rows.append(line("  …"))
        after = "A rejection ends this iteration. The next begins afresh, from a reflection."
        return [*rows, line(), line((after, "muted")), *unsaved]

    def action_edit_reflection(self) -> None:
        note = "The next iteration reads this in place of the transcript."
        if self.link.state.stage != "opening":
            note = "This iteration has begun, so a newer reflection will follow yours. To edit each one just before "
            note += "it is used, set the breakpoint “after a reflection”."

        def take(text: str) -> Awaitable[None]:
            return self.link.send(protocol.EditReflection(text=text))

        self.view.open(Compose("Edit the reflection", note, take, self.link.state.cycle.reflection))

    def action_budget(self) -> None:
        self._ask_for("budget")

    def action_settings(self) -> None:
        choices = []
        for name, (label, _) in SETTINGS.items():
            shown = line(label.ljust(18), (self._value(name) or "–", "agent"))
            choices.append(Choice(shown, partial(self._ask_for, name), (_when(name), "muted")))
        self.view.open(Menu("Settings", [], choices))

    def _value(self, name: str) -> str:
        value = getattr(self.link.state.settings, name)
        return "" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)

    def _ask_for(self, name: str) -> None:
        (label, meaning), when = SETTINGS[name], _when(name)
        spent = f" {dollars(self.link.state.cost_usd)} is spent." if name == "budget" else ""
        resumes = not self.link.running and name in LIMITS
        note = f"{meaning}{spent} " + ("The run then resumes." if resumes else f"It applies {when}.")

        async def take(text: str) -> None:
            changes = {name: text.strip().removeprefix("$") or None}
            if self.link.state.settings.changed(changes) == self.link.state.settings:
                raise BadInput("That is what it is already.")
            if not await self.link.wake(paused=not resumes, changes=changes):
                await self.link.send(protocol.ChangeSettings(changes=changes))
            self.view.acknowledge(f"{label} changed, {when}.")

        self.view.open(Ask(label, note, take, self._value(name)))


def _when(setting: str) -> str:
    return "at once" if setting in LIMITS else "from the next iteration"


def _point(text: str) -> str:
    """A goal's target, without its hypotheses."""
    return text[max(text.rfind("⊢"), 0) :]
