"""Any turn's figures, its conversation, and its exact request and reply."""

import re
from collections.abc import Iterable
from functools import partial

from rich.style import Style
from rich.text import Text
from textual import events
from textual.widget import Widget

from coprover.agent.models.conversation import Reply, ToolResult
from coprover.agent.system.blocking import in_thread
from coprover.agent.text.amounts import dollars, latency
from coprover.tui.dialogs.dialog import Page
from coprover.tui.model import clock
from coprover.tui.model.link import Link
from coprover.tui.model.turns import Place, Turn, as_json, cache_story, load_turn, request_body
from coprover.tui.render.rows import call_lines
from coprover.tui.render.text import heading, line, lines, table
from coprover.tui.widgets.keyboard import Offer
from coprover.tui.widgets.lines import Bar

_KINDS = {
    "uncached": "Input, uncached",
    "cache_read": "Read from the cache",
    "cache_write": "Written to the cache",
    "cache_write_long": "Written for an hour",
    "output": "Output",
    "reasoning": "  of it, reasoning",
}


class Inspector(Page):
    def __init__(self, link: Link, near: Place) -> None:
        super().__init__("Inspector")
        self._link = link
        chapters = enumerate(link.state.chapters)
        self._places = [(iteration, turn + 1) for iteration, chapter in chapters for turn in range(chapter.turns)]
        self._index = max(sum(place <= near for place in self._places) - 1, 0)
        self._views = [("Summary", self._summary_lines), ("Conversation", _conversation_lines)]
        self._views += [("Request", _request_lines), ("Reply", _reply_lines)]
        self._view = 0
        self._tabs = Bar("views")

    def contents(self) -> Iterable[Widget]:
        return self._tabs, self.reader

    def begin(self) -> None:
        super().begin()
        self._load()

    def offers(self) -> list[Offer]:
        return [("next_pane", "Next view"), ("previous", "Earlier turn"), ("next", "Later turn"), "yank"]

    def _load(self) -> None:
        self.retitle("Inspector · iteration {}, turn {}".format(*self._places[self._index]))
        tabs = []
        for number, (title, _) in enumerate(self._views):
            tabs.append(line((f" {title} ", "selected" if number == self._view else "muted")))
            tabs[-1].stylize(Style(meta={"view": number}))
        self._tabs.show(line(*tabs), line())
        self.reader.show([line(("Rebuilding it from the journal…", "muted"))])
        self.spawn(partial(self._show, self._index, self._view), only_latest="turn")

    async def _show(self, index: int, view: int) -> None:
        load, (_, draw) = partial(load_turn, self._link.run, self._link.state), self._views[view]
        self.reader.show(await in_thread(lambda: draw(load(self._places[index]))))

    def _summary_lines(self, turn: Turn) -> list[Text]:
        index = self._places.index(turn.place)
        previous = load_turn(self._link.run, self._link.state, self._places[index - 1]) if index else None
        return [*_figure_lines(turn), line(), heading("Cache"), *lines(cache_story(turn, previous))]

    def on_click(self, event: events.Click) -> None:
        if "view" in event.style.meta:
            self._view = event.style.meta["view"]
            self._load()

    def action_next_pane(self) -> None:
        self._view = (self._view + 1) % len(self._views)
        self._load()

    def action_previous_pane(self) -> None:
        self._view = (self._view - 1) % len(self._views)
        self._load()

    action_cursor_right, action_cursor_left = action_next_pane, action_previous_pane

    @property
    def why_not_next(self) -> str:
        return "" if self._index < len(self._places) - 1 else "this is the last turn"

    @property
    def why_not_previous(self) -> str:
        return "" if self._index else "this is the first turn"

    def action_next(self) -> None:
        self._index += 1
        self._load()

    def action_previous(self) -> None:
        self._index -= 1
        self._load()


def _figure_lines(turn: Turn) -> list[Text]:
    replied, charge = turn.replied, turn.replied.charge
    facts = [
        ("Model", " ".join(filter(None, [charge.model, turn.choice.effort]))),
        ("Answered", clock.date_and_time(replied.at)),
        ("Latency", latency(replied.seconds)),
        ("Cost", dollars(charge.usd)),
        ("Calls", ", ".join(call.name for call in replied.reply.calls) or "none"),
        ("Stopped at", replied.reply.stop.replace("_", " ")),
    ]
    tokens = []
    for kind, label in _KINDS.items():
        rate = f"   at ${charge.rates[kind]:g} a million" if kind in charge.rates else ""
        tokens.append((label, line(f"{getattr(charge.usage, kind):>9,}", (rate, "muted"))))
    return [*table(facts), line(), heading("Tokens", "estimated" if charge.usage.estimated else ""), *table(tokens)]


def _request_lines(turn: Turn) -> list[Text]:
    body, problem = request_body(turn)
    caveat = f"This is coprover's own form of it. The provider's needs the model: {problem}"
    return [*(lines(caveat, "open") if problem else []), *_json_lines(body)]


def _reply_lines(turn: Turn) -> list[Text]:
    reply, usage = turn.replied.reply, as_json(turn.replied.charge.reported)
    body = as_json(reply.model_dump(mode="json") if reply.native is None else reply.native)
    return [*_json_lines(body), line(), heading("Usage, as reported"), *_json_lines(usage)]


def _conversation_lines(turn: Turn) -> list[Text]:
    rows = [heading("System"), *lines(turn.conversation.system)]
    for number, message in enumerate(turn.conversation.messages, 1):
        if isinstance(message, Reply):
            rows += [line(), heading(f"{number} · Model")]
            rows += lines(message.thinking, "aside") if message.thinking else []
            rows += lines(message.text) if message.text else []
            for call in message.calls:
                rows += [line((call.name, "strong")), *call_lines(call)]
        else:
            source = f"Result of {message.name}" if isinstance(message, ToolResult) else message.source.capitalize()
            rows += [line(), heading(f"{number} · {source}"), *lines(message.text)]
    return rows


def _json_lines(body: str) -> list[Text]:
    rows = lines(body)
    for row in rows:
        if key := re.match(r' *"[^"]*":', row.plain):
            row.stylize("symbol", 0, key.end())
    return rows
