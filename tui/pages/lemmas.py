"""Lemma search, as you type."""

import asyncio
import re
from collections.abc import Callable, Iterable
from functools import partial

from textual.widget import Widget

from coprover.agent import protocol
from coprover.lean.errors import CoproverError
from coprover.lean.search.records import Hit
from coprover.tui.dialogs.choosing import Choice, Chooser
from coprover.tui.highlight import lean_line, prose_lines
from coprover.tui.keyboard import Offer
from coprover.tui.link import Link
from coprover.tui.text import line, lines
from coprover.tui.widgets.lines import Reader

TYPING_PAUSE_SECONDS = 0.25
_PATTERN = re.compile(r'⊢|\|-|\?\w|"|(?<!\S)_(?!\S)')
"""Only a Loogle query has these."""


class LemmaSearch(Chooser):
    def __init__(self, link: Link, use: Callable[[str], None], use_label: str) -> None:
        super().__init__("Find a lemma", [], "Words, part of a name, or a pattern such as _ * (_ + _)")
        self._link, self._use, self._use_label = link, use, use_label
        self._details = Reader(id="details")
        self._details.can_focus = False
        self._notices: list[str] = []
        self.list.placeholder = ""

    def contents(self) -> Iterable[Widget]:
        return *super().contents(), self._details

    def offers(self) -> list[Offer]:
        return [("accept", self._use_label)]

    def redraw(self) -> None:
        super().redraw()
        notices = [row for notice in self._notices for row in lines(notice, "open")]
        self._details.show([*notices, *(self.choices[self.list.cursor].details if self.choices else [])])

    def narrow(self) -> None:
        self.spawn(self._search, only_latest="search")

    async def _search(self) -> None:
        await asyncio.sleep(TYPING_PAUSE_SECONDS)
        query, hits = self.field.value.strip(), list[Hit]()
        self._notices = ["Searching. The first search builds the index."] if query else []
        self.redraw()
        try:
            if query:
                results = await self._link.send(protocol.Search(query=query, loogle=bool(_PATTERN.search(query))))
                hits, self._notices = list(results.hits), list(results.notices)
        except CoproverError as error:
            self._notices = [str(error)]
        self.choices = list(map(self._choice, hits))
        self.list.placeholder = " Nothing was found." if query else ""
        self.list.set_count(len(hits))
        self.list.place_cursor(0)

    def _choice(self, hit: Hit) -> Choice:
        module = (hit.module, "muted") if hit.imported else (f"needs import {hit.module}", "open")
        details = [lean_line(hit.signature), line(module), *prose_lines(hit.doc)]
        label = line((hit.name, "strong"), (hit.signature.removeprefix(hit.name), "muted"))
        return Choice(label, partial(self._use, hit.name), details=details)
