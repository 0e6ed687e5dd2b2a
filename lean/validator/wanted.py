"""Batteries' `proof_wanted`, which states a theorem and declares none."""

from collections.abc import Collection

from coprover.lean.process.process import Lean, LeanFailure
from coprover.lean.text import splices
from coprover.lean.text.commands import Written
from coprover.lean.text.lexer import code_only
from coprover.lean.text.positions import position_at
from coprover.lean.text.scanner import WANTED_KINDS
from coprover.lean.text.splices import Splice
from coprover.lean.validator.reading import read_commands


async def with_wanted_open(lean: Lean, text: str, select: Collection[str], seconds: float) -> str:
    """The text with an open theorem for each that is selected, or for all. No line moves."""
    if not any(keyword in code_only(text) for keyword in WANTED_KINDS):
        return text
    try:
        commands = (await read_commands(lean, text, seconds)).parsed.commands
    except LeanFailure:
        # The validator meets the same failure, and explains it.
        return text
    edit = []
    for written in (each for command in commands for each in command.declarations):
        # One that takes part in `❰…❱` means something that no theorem does.
        is_linked = "❰" in written.bare.of(text) or f"❰{written.name.rpartition('.')[2]}❱" in text
        if written.keyword in WANTED_KINDS and not is_linked and (not select or _is_selected(text, written, select)):
            start, stop = written.bare
            edit += [Splice(start, start + len(written.keyword), "theorem"), Splice(stop, stop, " := by sorry")]
    return splices.apply(text, edit)


def _is_selected(text: str, written: Written, select: Collection[str]) -> bool:
    first, last = (position_at(text, offset).line for offset in written.range)
    return any(
        first <= int(word) <= last if word.isdecimal() else f".{written.name}".endswith(f".{word}") for word in select
    )
