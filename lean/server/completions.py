"""Lean's completions for a name that is being typed. Lean neither ranks nor limits them."""

import asyncio
import heapq
import re
from collections.abc import Collection
from typing import Any

from coprover.lean.server.worker import Worker
from coprover.lean.text.positions import Position, lines_of

MOST_COMPLETIONS = 24
TYPE_CHARACTERS = 400
_LOCAL = 6
"""The protocol's kind for a variable."""
_ONE_WORD = re.compile(r"[^\s();]{1,200}")
_NAME_BACKWARDS = re.compile(r"([\w'!?]*)([\w'!?.]*)")


def name_before(row: str, column: int) -> tuple[str, str]:
    """The name that ends at this column, from 1: up to its last dot, and the part that a completion replaces."""
    found = _NAME_BACKWARDS.match(row[: column - 1][::-1])
    assert found
    return found[2][::-1], found[1][::-1]


def matching(typed: str, names: Collection[str]) -> list[str]:
    """The names that contain what is typed, or failing that its letters in order."""
    typed = typed.lower()
    return [name for name in names if typed in name.lower()] or [name for name in names if _spells(typed, name)]


def _spells(typed: str, name: str) -> bool:
    letters = iter(name.lower())
    return all(letter in letters for letter in typed)


async def completions(worker: Worker, position: Position) -> dict[str, str]:
    """The best names, in order, each with its type."""
    qualifier, typed = name_before("".join(lines_of(worker.text)[position.line - 1 : position.line]), position.column)
    answer = await worker.ask("textDocument/completion", position)
    # The answer comes from a process that runs the model's code, and what is taken becomes the person's text.
    words = (item for item in (answer["items"] if answer else ()) if _ONE_WORD.fullmatch(item["label"]))
    # An option comes with its whole name.
    items = {item["label"].removeprefix(qualifier): item for item in words}

    def rank(name: str) -> tuple[object, ...]:
        closeness = not name.startswith(typed), f".{typed}" not in name, typed not in name
        return *closeness, items[name].get("kind") != _LOCAL, bool(items[name].get("tags")), len(name), name

    best = heapq.nsmallest(MOST_COMPLETIONS, matching(typed, items), key=rank)
    return dict(zip(best, await asyncio.gather(*(_type_of(worker, items[name]) for name in best)), strict=True))


async def _type_of(worker: Worker, item: dict[str, Any]) -> str:
    resolved = await worker.request("completionItem/resolve", **item) or item
    return str(resolved.get("detail") or "")[:TYPE_CHARACTERS]
