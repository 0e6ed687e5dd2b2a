"""Calling a tool by hand, to see just what the model would see."""

import json
import time
from collections.abc import Iterable
from functools import partial

from rich.text import Text
from textual.containers import Horizontal, Vertical
from textual.widget import Widget

from coprover.agent.journal.state import RunState
from coprover.agent.models.conversation import ToolSpec
from coprover.agent.run import protocol
from coprover.agent.system.blocking import in_thread
from coprover.agent.text.amounts import latency
from coprover.keymaps.actions import Mode
from coprover.lean.errors import CoproverError
from coprover.tui.dialogs.dialog import Dialog
from coprover.tui.model.link import Link
from coprover.tui.render.text import heading, line, lines
from coprover.tui.widgets.keyboard import Offer
from coprover.tui.widgets.lines import Reader, RowList
from coprover.tui.widgets.text_box import TextBox

_EXAMPLES = {"string": "", "integer": 1, "number": 1, "boolean": False}


class ToolConsole(Dialog):
    def __init__(self, link: Link) -> None:
        super().__init__("Tool console · edits are made on a copy")
        self._link = link
        self._specs: list[ToolSpec] = []
        self._tools = RowList(lambda index, _: line(self._specs[index].name), id="tools")
        self._tools.moved = self._choose
        # A backslash begins an escape in JSON, not an abbreviation.
        self._arguments = TextBox(Mode.BOX, abbreviates=False)
        self._result = Reader(id="result")
        self._result_text = ""

    def contents(self) -> Iterable[Widget]:
        yield Horizontal(self._tools, Vertical(self._arguments, self._result))

    def begin(self) -> None:
        super().begin()
        self.spawn(self._load_tools)

    async def _load_tools(self) -> None:
        self._specs = await in_thread(lambda: _all_specs(self._link.state))
        self._tools.set_count(len(self._specs))
        self._choose()

    def _choose(self) -> None:
        if self._specs:
            spec = self._specs[self._tools.cursor]
            fields = spec.parameters.get("properties", {})
            required = {name: _EXAMPLES.get(fields[name].get("type")) for name in spec.parameters.get("required", [])}
            self._arguments.set_value(json.dumps(required))
            # The cursor waits at the first value.
            self._arguments.move_cursor((0, len(next(iter(required), "")) + 6 if required else 1))
            self._result.show(_described(spec))

    def offers(self) -> list[Offer]:
        return [("save", "Call it"), ("accept", "Fill in the arguments"), "next_pane", ("yank", "Copy the result")]

    def action_accept(self) -> None:
        self.set_focus(self._arguments)

    def action_save(self) -> None:
        if self._specs:
            request = protocol.TryTool(name=self._specs[self._tools.cursor].name, arguments=self._arguments.value)
            self._result.show([line(("Running…", "muted"))])
            self.spawn(partial(self._call, request), only_latest="call")

    async def _call(self, request: protocol.TryTool) -> None:
        began = time.monotonic()
        try:
            result = await self._link.send(request)
        except CoproverError as error:
            self._result.show(lines(str(error), "bad"))
            return
        self._result_text = result.text
        took = latency(time.monotonic() - began)
        note = f"{'failed · ' if result.failed else ''}{len(result.text):,} characters · {took}"
        self._result.show([heading("The model would see", note), *lines(result.text)])

    @property
    def can_yank(self) -> bool:
        return bool(self._result_text)

    def action_yank(self) -> None:
        self.copy(self._result_text)


def _all_specs(state: RunState) -> list[ToolSpec]:
    from coprover.agent.tools.toolbox import specs_in

    return specs_in(state)


def _described(spec: ToolSpec) -> list[Text]:
    rows = [*lines(spec.description), line()]
    for name, schema in spec.parameters.get("properties", {}).items():
        optional = "" if name in spec.parameters.get("required", []) else " (optional)"
        rows.append(line((name, "symbol"), (optional, "muted"), "  ", schema.get("description", "")))
    return rows
