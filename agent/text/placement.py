"""Edits that say where they go, by a declaration's name or a line's number, in place of quoting the text there."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import NamedTuple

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
_TACTIC = re.compile(
    r"\s*(?:·|(?:intros?|rintro|exact|apply|refine|simp\w*|omega|grind|rw|induction|fun_induction|r?cases|obtain|have|unfold"
    r"|constructor|n?linarith|ring|norm_num|positivity|decide|aesop|use|ext|by_contra|by_cases|classical)\b(?![.']))"
)
_OPENS_BLOCK = re.compile(r"(?:\bby|=>|:=|↦|\bfrom|\bcalc|,)\s*\Z")


class Given(NamedTuple):
    """The working file before a call."""

    text: str
    targets: Sequence[str] = ()
    bodies: Mapping[str, tuple[str, str]] = {}
    """The statement and the proof of some declarations, from their keyword on, as Lean's parser divides them."""


def names_lines(at: str | None) -> bool:
    return bool(at and _LINES.fullmatch(at.strip()))


def plan_placed(text: str, at: str, old: str | None, new: str, replace_all: bool, given: Given) -> list[Splice]:
    """The edit of `text`, which earlier edits of the same call have made from the `given` one."""
    new = new.replace("\r\n", "\n")
    if lines := _LINES.fullmatch(at.strip()):
        within = _lines(text, given.text, int(lines[1]), int(lines[2] or lines[1]))
        return plan_edit(text, old, new, replace_all, within) if old else [_on_lines(text, within, new)]
    found = named(text, at)
    if old:
        return plan_edit(text, old, new, replace_all, Range(top_of(text, found), found.stop))
    if not new.strip():
        return [Splice(top_of(text, found), skip_blank(text, code_end(text, found)), "")]
    if has_commands(new):
        return splices.between(text, place(text, new, given.targets, found.name))
    return [_as_proof(text, found, new, given.bodies)]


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


def named(text: str, at: str) -> Declaration:
    name = at.strip().strip("`")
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
    lead = text[lines.start : sorries[0]].split() if sorries else []
    is_a_line = new.split()[: len(lead[:2])] == lead[:2] or (
        lead == ["all_goals"] and new.split()[0] in ("case", "·", "next")
    )
    if "\n" in old or is_a_line:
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


def _as_proof(text: str, found: Declaration, new: str, bodies: Mapping[str, tuple[str, str]]) -> Splice:
    statement, old = bodies.get(found.name, ("", ""))
    keyword, body = found.keyword_end - len(found.kind), body_start(text, found)
    if old and text.startswith(statement + old, keyword):
        start, stop = keyword + len(statement.rstrip()), keyword + len(statement + old)
    elif body is not None and (opener := _BODY_OPENER.search(text, found.start, body)):
        start, stop = opener.start(), code_end(text, found)
    else:
        raise NoUniqueMatch(f"`{found.name}` has no proof to replace. Give the whole declaration.")
    if _TACTIC.match(new):
        new = "by\n" + textwrap.indent(_aligned(new, 0), "  ") if "\n" in new.strip() else f"by {new.strip()}"
    margin = len(text[found.start : found.keyword_end]) - len(text[found.start : found.keyword_end].lstrip(" "))
    new = new.strip("\n").rstrip()
    new = new.lstrip().removeprefix(":=").lstrip(" ") if new.lstrip().startswith(":=") else new
    if new.lstrip().startswith("|"):
        proof = f"\n{' ' * (margin + 2)}{_aligned(new, margin + 2)}"
    else:
        proof = (" " if new.split()[:1] == ["where"] else " := ") + _aligned(new, margin)
    return Splice(start, stop, proof)


def _aligned(new: str, column: int) -> str:
    """The text for a place in that column. Its later lines may be indented from there, or from the file's edge."""
    new = new.strip("\n").rstrip()
    first, *rest = (textwrap.dedent(new) if new.startswith(" ") else new).split("\n")
    depths = [len(line) - len(line.lstrip(" ")) for line in rest if line.strip()]
    is_bullet = first.lstrip().startswith(("·", "|")) and bool(rest) and not rest[0].lstrip().startswith(("·", "|"))
    opens_block = is_bullet or bool(_OPENS_BLOCK.search(first))
    if not depths or new.startswith(" "):
        shift = column
    elif first.strip() == "by":
        shift = 0 if min(depths) > column else column + 2 - min(depths)
    else:
        shift = column if min(depths) < column or (opens_block and depths[0] <= column) else 0
    return "\n".join([first.lstrip(), *(" " * shift + line if line.strip() else "" for line in rest)])
