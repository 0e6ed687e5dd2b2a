"""Places in a text. Ours count characters from 1; the language server's count UTF-16 units from 0."""

from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple, TypedDict

from rapidfuzz.distance import Postfix, Prefix


class Position(NamedTuple):
    line: int
    column: int


class LspPosition(TypedDict):
    line: int
    character: int


@lru_cache(maxsize=4)
def lines_of(text: str) -> list[str]:
    """Lean ends a line only at a line feed, where `str.splitlines` knows ten more endings."""
    return text.split("\n")


@lru_cache(maxsize=4)
def _line_starts(text: str) -> list[int]:
    return list(accumulate((len(line) + 1 for line in lines_of(text)[:-1]), initial=0))


def position_at(text: str, offset: int) -> Position:
    starts = _line_starts(text)
    line = bisect_right(starts, offset) or 1
    return Position(line, offset - starts[line - 1] + 1)


def offset_at(text: str, position: Position) -> int:
    """A line past the last is at the text's end."""
    starts = _line_starts(text)
    return starts[position.line - 1] + position.column - 1 if position.line <= len(starts) else len(text)


def to_lsp(text: str, position: Position) -> LspPosition:
    before = _line(text, position.line)[: position.column - 1]
    return {"line": position.line - 1, "character": len(before.encode("utf-16-le")) // 2}


def from_lsp(text: str, position: LspPosition) -> Position:
    before = _line(text, position["line"] + 1).encode("utf-16-le")[: 2 * position["character"]]
    return Position(position["line"] + 1, len(before.decode("utf-16-le", "ignore")) + 1)


def changed_span(old: str, new: str) -> tuple[int, int, int]:
    """Where the texts part, and where they meet again in `old` and in `new`."""
    start = Prefix.similarity(old, new)
    shared_end = min(Postfix.similarity(old, new), len(old) - start, len(new) - start)
    return start, len(old) - shared_end, len(new) - shared_end


def _line(text: str, number: int) -> str:
    lines = lines_of(text)
    return lines[number - 1] if number <= len(lines) else ""
