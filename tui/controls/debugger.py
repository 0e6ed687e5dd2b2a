"""The inspector, the tool console and breakpoints."""

from collections.abc import Awaitable
from functools import partial

from rich.text import Text

from coprover.agent.journal import events
from coprover.agent.models.conversation import ToolCall
from coprover.agent.run import protocol
from coprover.lean.errors import BadInput
from coprover.lean.text import splices
from coprover.tui.controls.control import Control
from coprover.tui.dialogs.menus import Choice, Menu
from coprover.tui.dialogs.text_entry import Ask
from coprover.tui.model.transcript import EDIT
from coprover.tui.pages.breakpoints import BreakpointList
from coprover.tui.pages.console import ToolConsole
from coprover.tui.pages.inspector import Inspector
from coprover.tui.render.highlight import diff_lines
from coprover.tui.render.rows import arguments_of, call_lines
from coprover.tui.render.text import line


class DebugControl(Control):
    def hear(self, update: events.Event | protocol.Live) -> None:
        if isinstance(update, events.Paused) and not self.why_not_review_call and self.undisturbed:
            self.action_review_call()

    @property
    def why_not_inspect(self) -> str:
        return "" if any(chapter.turns for chapter in self.link.state.chapters) else "the model has taken no turn yet"

    def action_inspect(self) -> None:
        row = self.calls.selected
        place = (row.iteration, max(row.turn, 1)) if row else (self.link.state.iteration, self.link.state.turn)
        self.view.open(Inspector(self.link, place))

    why_not_console = why_not_breakpoints = Control.why_not_steer

    def action_console(self) -> None:
        self.view.open(ToolConsole(self.link))

    def action_breakpoints(self) -> None:
        self.view.open(BreakpointList(self.link, self.view.spawn))

    @property
    def why_not_review_call(self) -> str:
        paused, calls = self.link.state.paused, self.link.state.dialogue.pending_calls
        waits = self.link.running and paused and paused.reason == "tool" and calls
        return "" if waits else "no call waits at a breakpoint"

    def action_review_call(self) -> None:
        call = self.link.state.dialogue.pending_calls[0]

        async def answer(command: protocol.Request[None]) -> None:
            if self.why_not_review_call or self.link.state.dialogue.pending_calls[0] is not call:
                raise BadInput("Someone else has answered that call meanwhile.")
            await self.link.send(command)

        def refuse(reason: str) -> Awaitable[None]:
            if not reason.strip():
                raise BadInput("Give a reason. It is all that the model will hear.")
            return answer(protocol.RefuseCall(reason=reason))

        why = Ask("Refuse the call", "The model gets your reason in place of a result.", refuse)
        choices = [
            Choice("Let it run", partial(self.act, partial(answer, protocol.Continue()), "Continuing.")),
            Choice("Refuse it, with a reason", partial(self.view.open, why)),
        ]
        self.view.open(Menu(f"The model calls {call.name}", preview(call, self.link.state.file.text), choices))


def preview(call: ToolCall, text: str) -> list[Text]:
    """An edit as the diff that it would make."""
    from coprover.agent.text.matching import NoUniqueMatch, plan_edit

    match call.name, arguments_of(call):
        case name, {"old_string": str(old), "new_string": str(new), **rest} if name == EDIT and not {"at", "edits"} & {
            *rest
        }:
            try:
                edit = plan_edit(text, old, new, bool(rest.get("replace_all")))
            except NoUniqueMatch:
                return [line(("It does not match the file in one place, so it would fail.", "bad")), *call_lines(call)]
            return diff_lines(text, splices.apply(text, edit)) or [line("It would change nothing.")]
        case _, {"updated_file": str(whole)} if whole:
            return diff_lines(text, whole) or call_lines(call)
    return call_lines(call)
