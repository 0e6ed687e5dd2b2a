"""Typing `\\alpha` for α, as in Lean's editors."""

from functools import cache
from pathlib import Path

from coprover.agent.text.visible import visible
from coprover.lean.errors import BadInput, prefixed
from coprover.lean.text.files import MAX_TABLE_BYTES, parse_table, read_text

CURSOR = "$CURSOR"


class Abbreviations:
    def __init__(self, table: dict[str, str]) -> None:
        self._table = table

    def expansion(self, typed: str) -> str | None:
        """The text of the shortest abbreviation that begins so. `CURSOR` marks where the cursor goes."""
        names = self._beginning_with(typed) if typed else []
        return self._table[min(names, key=len)] if names else None

    def is_finished(self, typed: str) -> bool:
        """Whether this is an abbreviation that no further character could make another."""
        return self._beginning_with(typed) == [typed]

    def _beginning_with(self, typed: str) -> list[str]:
        return [name for name in self._table if name.startswith(typed)]


def load_abbreviations(path: Path | None = None) -> Abbreviations:
    """The abbreviations that ship, overridden by an editor's JSON table."""
    return Abbreviations(_shipped() | (_read_table(path) if path else {}))


@cache
def _shipped() -> dict[str, str]:
    table: dict[str, str] = {}
    for row in Path(__file__).with_name("abbreviations.txt").read_text(encoding="utf-8").split("\n"):
        if row and not row.startswith("#"):
            symbol, *names = row.split()
            table |= dict.fromkeys(names, symbol)
    return table


def _read_table(path: Path) -> dict[str, str]:
    with prefixed("The table of abbreviations "):
        table = parse_table(path, read_text(path, MAX_TABLE_BYTES), "JSON")
    for name, symbol in table.items():
        if not isinstance(symbol, str):
            raise BadInput(f'{path}: `{name}` must stand for a text, as in {{"alpha": "α"}}.')
    # An editor's table can have direction marks, and typing one would disguise what a line says.
    return {name: symbol for name, symbol in table.items() if visible(symbol) == symbol}
