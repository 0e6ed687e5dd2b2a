"""Typing `\\alpha` for α, as in Lean's editors."""

import json
from functools import cache
from pathlib import Path

from coprover.lean.errors import BadInput

CURSOR = "$CURSOR"


class Abbreviations:
    def __init__(self, table: dict[str, str]) -> None:
        self._table = table

    def expansion(self, typed: str) -> str | None:
        """Of the shortest abbreviation that begins so. `CURSOR` marks where the cursor goes."""
        names = self._beginning_with(typed) if typed else []
        return self._table[min(names, key=len)] if names else None

    def is_finished(self, typed: str) -> bool:
        """No further character could make it another abbreviation."""
        return self._beginning_with(typed) == [typed]

    def _beginning_with(self, typed: str) -> list[str]:
        return [name for name in self._table if name.startswith(typed)]


def load_abbreviations(path: Path | None = None) -> Abbreviations:
    """Those that ship, overridden by an editor's JSON table."""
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
    try:
        table = json.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BadInput(f"The abbreviations {path} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise BadInput(f"The abbreviations {path} are not UTF-8 JSON: {error}") from None
    if not isinstance(table, dict):
        raise BadInput(f'{path} must be one JSON object, such as {{"alpha": "α"}}.')
    for name, symbol in table.items():
        if not isinstance(symbol, str):
            raise BadInput(f'{path}: `{name}` must stand for a text, as in {{"alpha": "α"}}.')
    return table
