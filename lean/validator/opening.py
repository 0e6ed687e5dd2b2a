"""Making targets of what has no `sorry`: Batteries' `proof_wanted`, and a finished proof that is to be polished."""

import re
from collections.abc import Collection

from coprover.lean.errors import BadInput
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


def with_wanted_back(text: str, saved: str) -> str:
    """Each `proof_wanted` of the `saved` text that was opened, and has not been proved, as it was."""
    edit = []
    for found in re.finditer(r"\btheorem\b((?:(?!\btheorem\b).)*?) := by sorry", code_only(text), re.DOTALL):
        statement = text[found.start(1) : found.end(1)]
        if keyword := next((each for each in WANTED_KINDS if each + statement in saved), None):
            edit.append(Splice(*found.span(), keyword + statement))
    return splices.apply(text, edit)


async def with_proofs_open(
    lean: Lean, text: str, select: Collection[str], seconds: float
) -> tuple[str, tuple[str, ...]]:
    """The text with a `sorry` for the proof of each selected theorem, or of all that are finished, and their names."""
    try:
        commands = (await read_commands(lean, text, seconds)).parsed.commands
    except LeanFailure as failure:
        raise BadInput(f"Lean cannot read the file. {failure}") from None
    theorems = [(c, w) for c in commands for w in c.declarations if w.keyword in ("theorem", "lemma") and w.body]
    for word in select:
        meant = [command for command, written in theorems if _is_selected(text, written, [word])]
        if not meant or any(command.holes for command in meant):
            raise BadInput(f"`{word}` still has a `sorry`. Prove it first." if meant else f"No theorem is at `{word}`.")
    bodies = {
        written.name: written.body
        for command, written in theorems
        if written.body and not command.holes and (not select or _is_selected(text, written, select))
        # Later proofs may need that it is `rfl`.
        if written.body.of(text).split() != [":=", "rfl"]
        # The validator would not accept these.
        if select or not re.search(r"\b(?:native_decide|bv_decide)\b", written.body.of(code_only(text)))
    }
    if not bodies:
        raise BadInput("There is no finished proof, other than `rfl`, to polish.")
    return splices.apply(text, [Splice(*body, ":= by sorry") for body in bodies.values()]), tuple(bodies)


def _is_selected(text: str, written: Written, select: Collection[str]) -> bool:
    first, last = (position_at(text, offset).line for offset in written.range)
    return any(
        first <= int(word) <= last if word.isdecimal() else f".{written.name}".endswith(f".{word}") for word in select
    )
