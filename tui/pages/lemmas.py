"""Lemma search, as you type."""

import asyncio
import re
from collections.abc import Callable
from functools import partial

from coprover.agent import protocol
from coprover.lean.errors import CoproverError
from coprover.lean.search.records import Hit
from coprover.tui.dialogs.choosing import Choice, DetailedChooser
from coprover.tui.highlight import lean_line, prose_lines
from coprover.tui.keyboard import Offer
from coprover.tui.link import Link
from coprover.tui.text import line, lines

TYPING_PAUSE_SECONDS = 0.25
_PATTERN = re.compile(r'⊢|\|-|\?\w|"|(?<!\S)_(?!\S)')
"""Only a Loogle query has these."""


class LemmaSearch(DetailedChooser):
    def __init__(self, link: Link, use: Callable[[str], None], use_label: str) -> None:
        super().__init__("Find a lemma", "Words, part of a name, or a pattern such as _ * (_ + _)")
        self._link, self._use, self._use_label = link, use, use_label
        self.list.placeholder = ""

    def offers(self) -> list[Offer]:
        return [("accept", self._use_label)]

    def narrow(self) -> None:
        self.spawn(self._search, only_latest="search")

    async def _search(self) -> None:
        await asyncio.sleep(TYPING_PAUSE_SECONDS)
        query, hits = self.field.value.strip(), list[Hit]()
        self.notices = lines("Searching. The first search builds the index.", "open") if query else []
        self.redraw()
        try:
            if query:
                results = await self._link.send(protocol.Search(query=query, loogle=bool(_PATTERN.search(query))))
                hits, self.notices = list(results.hits), [line((notice, "open")) for notice in results.notices]
        except CoproverError as error:
            self.notices = lines(str(error), "bad")
        self.choices = list(map(self._choice, hits))
        self.list.placeholder = " Nothing was found." if query else ""
        self.list.set_count(len(hits))
        self.list.place_cursor(0)

    def _choice(self, hit: Hit) -> Choice:
        module = (hit.module, "muted") if hit.imported else (f"needs import {hit.module}", "open")
        details = [lean_line(hit.signature), line(module), *prose_lines(hit.doc)]
        label = line((hit.name, "strong"), (hit.signature.removeprefix(hit.name), "muted"))
        return Choice(label, partial(self._use, hit.name), details=details)
