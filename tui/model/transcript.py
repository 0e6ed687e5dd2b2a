"""The rows of a run by their number, read from the journal an iteration at a time."""

import asyncio
from bisect import bisect_right
from collections.abc import AsyncIterator, Callable, Iterable
from functools import lru_cache
from itertools import accumulate

from coprover.agent.journal import events, history
from coprover.agent.journal.history import Row
from coprover.tui.model.link import Link

EDIT = "edit_working_file"
Test = Callable[[Row], bool]


def _went_wrong(row: Row) -> bool:
    match event := row.event:
        case events.ToolFinished():
            return event.result.failed or bool(row.check and row.check.errors)
        case events.Judged():
            return not event.verdict.accepted
    return isinstance(event, events.CallFailed | events.CheckFailed)


def _is_the_persons(row: Row) -> bool:
    match row.event:
        case events.Edited(author="person") | events.Reflected(author="person") | events.Said(about="hint" | "changes"):
            return True
    return isinstance(row.event, events.HintChanged | events.Forked | events.SettingsChanged | events.Lent)


FILTERS: dict[str, Test] = {
    "Tool calls": lambda row: row.call is not None,
    "Edits": lambda row: isinstance(row.event, events.Edited) or (row.call is not None and row.call.name == EDIT),
    "Errors and rejections": _went_wrong,
    "The model's words": lambda row: isinstance(row.event, events.Replied),
    "What you did": _is_the_persons,
    "Verdicts and reflections": lambda row: isinstance(row.event, events.Judged | events.Reflected),
}


class Transcript:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._starts = [0]
        self._rows = lru_cache(maxsize=4)(self._read)
        self.update()

    def update(self) -> None:
        self._starts = list(accumulate((chapter.rows for chapter in self._link.state.chapters), initial=0))

    def __len__(self) -> int:
        return self._starts[-1]

    def first_of(self, iteration: int) -> int:
        return self._starts[iteration]

    def row(self, number: int) -> Row | None:
        """The row of that number. None for one that a full disk has kept out of the journal."""
        iteration = self._iteration_of(number)
        rows, place = self._rows_of(iteration), number - self._starts[iteration]
        return rows[place] if place < len(rows) else None

    async def passing(self, test: Test, iterations: Iterable[int]) -> AsyncIterator[list[int]]:
        """The numbers of the rows that pass, for each iteration in turn. Keys are read in between."""
        for iteration in iterations:
            rows = enumerate(self._rows_of(iteration), self._starts[iteration])
            yield [number for number, row in rows if test(row)]
            await asyncio.sleep(0.001)

    async def find(self, text: str, text_of: Callable[[Row], str], after: int, step: int) -> int | None:
        """The nearest row in that direction that has `text`, going round at the end."""
        here, count = self._iteration_of(after), len(self._starts) - 1
        order = [(here + step * distance) % count for distance in range(count + 1)]
        journal, state = self._link.run.journal, self._link.state
        for distance, iteration in enumerate(order):
            # Scanning the bytes is far quicker than reading the events, and rules out most iterations.
            span = state.chapters[iteration].offset, history.chapter_end(state, iteration)
            if history.mentions(journal, text, *span):
                async for numbers in self.passing(lambda row: text.lower() in text_of(row).lower(), [iteration]):
                    if ahead := [number for number in numbers[::step] if distance or (number - after) * step > 0]:
                        return ahead[0]
            await asyncio.sleep(0)
        return None

    def _iteration_of(self, number: int) -> int:
        return min(bisect_right(self._starts, number), len(self._starts) - 1) - 1

    def _rows_of(self, iteration: int) -> list[Row]:
        return self._rows(iteration, self._starts[iteration + 1])

    def _read(self, iteration: int, _rows_so_far: int) -> list[Row]:
        return history.rows(self._link.run.journal, self._link.state, iteration)
