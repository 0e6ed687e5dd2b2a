"""Lemma search, as you type."""

import asyncio
import re
from collections.abc import Callable, Sequence
from functools import partial

from coprover.agent.run import protocol
from coprover.lean.errors import CoproverError
from coprover.lean.search.records import Hit
from coprover.tui.dialogs.menus import Choice, DetailedChooser
from coprover.tui.model.link import Link
from coprover.tui.render.highlight import lean_line, prose_lines
from coprover.tui.render.text import line, lines
from coprover.tui.widgets.keyboard import Offer

TYPING_PAUSE_SECONDS = 0.25
INDEXING_PAUSE_SECONDS = 1.5
_PATTERN = re.compile(r'⊢|\|-|\?\w|"|(?<!\S)_(?!\S)')
"""Only a Loogle query has these."""


class LemmaSearch(DetailedChooser):
    def __init__(self, link: Link, use: Callable[[Hit], None], use_label: str) -> None:
        super().__init__("Find a lemma", "Words, part of a name, or a pattern such as _ * (_ + _)")
        self._link, self._use, self._use_label = link, use, use_label
        self.list.placeholder = ""

    def offers(self) -> list[Offer]:
        return [("accept", self._use_label)]

    def narrow(self) -> None:
        self.spawn(self._search, only_latest="search")

    async def _search(self) -> None:
        await asyncio.sleep(TYPING_PAUSE_SECONDS)
        query = self.field.value.strip()
        self.notices = lines("Searching.", "muted") if query else []
        self.list.placeholder, self.list.cursor = "", 0
        if not query:
            self._list([])
        self.redraw()
        # While the index is being built, a search sees only a part of the library.
        while query:
            indexed = self._link.index_progress
            await self._ask(query)
            self.redraw()
            await self._link.until(partial(self._has_grown, indexed))
            await asyncio.sleep(INDEXING_PAUSE_SECONDS)

    def _has_grown(self, indexed: int) -> bool:
        return self._link.index_progress != indexed

    async def _ask(self, query: str) -> None:
        try:
            results = await self._link.send(protocol.Search(query=query, loogle=bool(_PATTERN.search(query))))
        except CoproverError as error:
            self.notices = lines(str(error), "bad")
            self._list([])
        else:
            self.notices = [line((notice, "open")) for notice in results.notices]
            self.list.placeholder = " Nothing was found."
            self._list(results.hits)

    def _list(self, hits: Sequence[Hit]) -> None:
        self.choices = list(map(self._choice, hits))
        self.list.set_count(len(hits))
        self.list.place_cursor(self.list.cursor)

    def _choice(self, hit: Hit) -> Choice:
        module = (hit.module, "muted") if hit.imported else (hit.advice.replace("`", ""), "open")
        details = [lean_line(hit.signature), line(module), *prose_lines(hit.doc)]
        label = line((hit.name, "strong"), (f" {without_binders(hit.signature.removeprefix(hit.name))}", "muted"))
        return Choice(label, partial(self._use, hit), ("" if hit.imported else "not imported", "open"), details)


def without_binders(signature: str) -> str:
    """From the colon on, since a row is too short for both the binders and the conclusion."""
    depth = 0
    for place, character in enumerate(signature):
        depth += (character in "([{⦃") - (character in ")]}⦄")
        if character == ":" and not depth:
            return signature[place:]
    return signature.strip()
