"""Edits that say where they go, by a declaration's name or a line's number, in place of quoting the text there."""

import re
import textwrap

from rapidfuzz import process

from coprover.agent.text.excerpts import line_count
from coprover.agent.text.matching import NoUniqueMatch, plan_edit
from coprover.agent.text.proposals import code_end, place, top_of
from coprover.lean.text import splices
from coprover.lean.text.commands import Range
from coprover.lean.text.header import parse_header
from coprover.lean.text.lexer import code_only, skip_blank
from coprover.lean.text.positions import Position, offset_at
from coprover.lean.text.scanner import Declaration, body_start, declaration_at, declarations, sorry_offsets
from coprover.lean.text.splices import Splice

_LINES = re.compile(r"(\d{1,9})(?:\s*-\s*(\d{1,9}))?")
_BODY_OPENER = re.compile(r"\s*(?::=|where|\| )\Z")
_OPENS_BLOCK = re.compile(r"(?:\bby|=>|:=|↦|\bfrom|\bcalc|,)\s*\Z")


def names_lines(at: str | None) -> bool:
    return bool(at and _LINES.fullmatch(at.strip()))


def plan_placed(text: str, at: str, old: str | None, new: str, replace_all: bool, numbered: str) -> list[Splice]:
    """The edit of `text`. Lines are those of `numbered`, from which earlier edits of the same call have made it."""
    new = new.replace("\r\n", "\n")
    if lines := _LINES.fullmatch(at.strip()):
        within = _lines(text, numbered, int(lines[1]), int(lines[2] or lines[1]))
        return plan_edit(text, old, new, replace_all, within) if old else [_on_lines(text, within, new)]
    found = _named(text, at.strip().strip("`"))
    if old:
        return plan_edit(text, old, new, replace_all, Range(top_of(text, found), found.stop))
    if not new.strip():
        return [Splice(top_of(text, found), skip_blank(text, code_end(text, found)), "")]
    if has_commands(new):
        return splices.between(text, place(text, new, [found.name]))
    return [_as_proof(text, found, new)]


def has_commands(code: str) -> bool:
    return bool(declarations(code) or parse_header(code).imports)


def is_term(text: str, offset: int) -> bool:
    """Whether the `sorry` there seems to stand for a term, and not for a tactic."""
    owner = declaration_at(text, offset)
    before = code_only(text)[owner.start if owner else 0 : offset]
    line = before.rpartition("\n")[2]
    if before.rstrip().endswith("=>"):
        return "fun" in line.split() or "by" not in before.split()
    if not line.strip():
        return before.rstrip().endswith((":=", ",", "(", "⟨", "↦", "from"))
    return not re.search(r"(?:\bby|·|;|<;>|all_goals)\s*$", line)


def _named(text: str, name: str) -> Declaration:
    known = [found for found in declarations(text) if found.name]
    meant = [each for each in known if each.name == name] or [each for each in known if each.name.endswith(f".{name}")]
    if len(meant) == 1:
        return meant[0]
    near = [f"`{each}`" for each, _, _ in process.extract(name, [found.name for found in meant or known], limit=3)]
    problem = "names several declarations" if meant else "is no line, and no declaration of the working file"
    raise NoUniqueMatch(f"`{name}` {problem}." + (f" The nearest: {', '.join(near)}." if near else ""))


def _lines(text: str, numbered: str, first: int, last: int) -> Range:
    if not 1 <= first <= last <= line_count(numbered):
        raise NoUniqueMatch(f"the working file has the lines 1-{line_count(numbered)}.")
    start = offset_at(numbered, Position(first, 1))
    stop = f"{numbered}\n".index("\n", offset_at(numbered, Position(last, 1)))
    earlier = splices.between(numbered, text)
    if any(splice.start < stop and start < splice.stop for splice in earlier):
        raise NoUniqueMatch(f"an earlier edit of this call has changed line {first}.")
    shift = sum(splice.growth for splice in earlier if splice.stop <= start)
    return Range(start + shift, stop + shift)


def _on_lines(text: str, lines: Range, new: str) -> Splice:
    old = lines.of(text)
    if not new.strip():
        return Splice(lines.start, min(lines.stop + 1, len(text)), "")
    margin, sorries = len(old) - len(old.lstrip(" ")), sorry_offsets(text, *lines)
    is_a_line = old.split()[:1] == new.split()[:1] or (
        margin and new.lstrip("\n").startswith(old[:margin] + new.lstrip()[0])
    )
    if "\n" in old or not sorries or is_a_line or old.strip() == "sorry":
        # Text that brings its own indentation, or that is a command, stands as it is.
        if new.lstrip("\n").startswith(" ") or has_commands(new):
            return Splice(*lines, new.strip("\n"))
        if old.strip() != "sorry":
            return Splice(lines.start + margin, lines.stop, _aligned(new, margin))
    start = sorries[0]
    before, column = text[lines.start : start], start - lines.start
    if is_term(text, start):
        return Splice(start, start + len("sorry"), _aligned(new, margin))
    new = re.sub(r"\A\s*by\b *\n?", "", new)
    if "\n" in new.strip() and before.rstrip().endswith(("by", "=>")):
        column = margin + (4 if before.lstrip().startswith("·") else 2)
        return Splice(
            lines.start + len(before.rstrip()), start + len("sorry"), f"\n{' ' * column}{_aligned(new, column)}"
        )
    return Splice(start, start + len("sorry"), _aligned(new, column))


def _as_proof(text: str, found: Declaration, new: str) -> Splice:
    body = body_start(text, found)
    if body is None or not (opener := _BODY_OPENER.search(text, found.start, body)):
        raise NoUniqueMatch(f"`{found.name}` has no proof to replace. Give the whole declaration.")
    margin = len(text[found.start : found.keyword_end]) - len(text[found.start : found.keyword_end].lstrip(" "))
    new = new.strip("\n").rstrip()
    new = new.lstrip().removeprefix(":=").lstrip(" ") if new.lstrip().startswith(":=") else new
    if new.lstrip().startswith("|"):
        proof = f"\n{' ' * (margin + 2)}{_aligned(new, margin + 2)}"
    else:
        proof = (" " if new.split()[:1] == ["where"] else " := ") + _aligned(new, margin)
    return Splice(opener.start(), code_end(text, found), proof)


def _aligned(new: str, column: int) -> str:
    """The text for a place in that column. Its later lines may be indented from there, or from the file's edge."""
    new = new.strip("\n").rstrip()
    first, *rest = (textwrap.dedent(new) if new.startswith(" ") else new).split("\n")
    depths = [len(line) - len(line.lstrip(" ")) for line in rest if line.strip()]
    opens_block = bool(_OPENS_BLOCK.search(first))
    if not depths or new.startswith(" "):
        shift = column
    elif first.strip() == "by":
        shift = 0 if min(depths) > column else column + 2 - min(depths)
    else:
        shift = column if min(depths) < column or (opens_block and depths[0] <= column) else 0
    return "\n".join([first.lstrip(), *(" " * shift + line if line.strip() else "" for line in rest)])
