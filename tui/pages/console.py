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
from coprover.lean.errors import CoproverError
from coprover.tui.dialogs.dialog import Dialog
from coprover.tui.model.link import Link
from coprover.tui.render.text import heading, line, lines
from coprover.tui.widgets.form import EMPTY, Form
from coprover.tui.widgets.keyboard import Offer
from coprover.tui.widgets.lines import Reader, RowList
from coprover.tui.widgets.text_box import TextBox


class ToolConsole(Dialog):
    def __init__(self, link: Link) -> None:
        super().__init__("Tool console · edits are made on a copy")
        self._link = link
        self._specs: list[ToolSpec] = []
        self._tools = RowList(lambda index, _: line(self._specs[index].name), id="tools")
        self._tools.moved = self._choose
        self._forms: dict[str, Form] = {}
        """Each keeps what was typed while another tool is chosen."""
        self._result = Reader(id="result")
        self._side = Vertical(self._result)
        self._result_text = ""

    def contents(self) -> Iterable[Widget]:
        yield Horizontal(self._tools, self._side)

    def begin(self) -> None:
        super().begin()
        self.spawn(self._load_tools)

    async def _load_tools(self) -> None:
        self._specs = await in_thread(lambda: _all_specs(self._link.state))
        self._tools.set_count(len(self._specs))
        self._choose()

    def _choose(self) -> None:
        if self._specs:
            spec = self._spec
            if spec.name not in self._forms:
                self._side.mount(self._forms.setdefault(spec.name, Form(spec.parameters)), before=self._result)
            for name, form in self._forms.items():
                form.display = name == spec.name and bool(form.boxes)
            self._result.show(_described(spec))
            self.redraw()

    @property
    def _spec(self) -> ToolSpec:
        return self._specs[self._tools.cursor]

    @property
    def _boxes(self) -> list[TextBox]:
        return self._forms[self._spec.name].boxes if self._specs else []

    @property
    def _leads_to_form(self) -> bool:
        return self.focused is self._tools and bool(self._boxes)

    def offers(self) -> list[Offer]:
        accept = ("accept", "Fill it in" if self._leads_to_form else "Call it")
        return [("save", "Call it") if self.box else accept, ("next_pane", "Next field"), ("yank", "Copy the result")]

    def action_accept(self) -> None:
        if self._leads_to_form:
            self.action_next_pane()
        else:
            self.action_save()

    def action_next_pane(self) -> None:
        self._focus_neighbour(1)

    def action_previous_pane(self) -> None:
        self._focus_neighbour(-1)

    def _focus_neighbour(self, step: int) -> None:
        # Textual goes by places on screen, and a box that has just been added has none yet.
        stops: list[Widget] = [self._tools, *self._boxes, self._result]
        here = stops.index(self.focused) if self.focused in stops else 0
        self.set_focus(stops[(here + step) % len(stops)])

    def action_save(self) -> None:
        if self._specs:
            arguments = json.dumps(self._forms[self._spec.name].value, ensure_ascii=False)
            request = protocol.TryTool(name=self._spec.name, arguments=arguments)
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
    def why_not_yank(self) -> str:
        return "" if self._result_text else "no tool has been called yet"

    def action_yank(self) -> None:
        self.copy(self._result_text)


def _all_specs(state: RunState) -> list[ToolSpec]:
    from coprover.agent.tools.toolbox import specs_in

    return specs_in(state)


def _described(spec: ToolSpec) -> list[Text]:
    rows = [*lines(spec.description), line()]
    for name, schema in spec.parameters.get("properties", {}).items():
        choices = f"One of {', '.join(map(str, schema['enum']))}." if "enum" in schema else ""
        if meaning := f"{schema.get('description', '')} {choices}".strip():
            rows += [line((name, "symbol"), "  ", meaning), line()]
    return [*rows, line((f"An empty field is left out. Write {EMPTY} for an empty text.", "muted"))]
