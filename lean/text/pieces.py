"""Two versions of one command side by side: what is open in it, and what the other has there."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from coprover.lean.text.alignment import OwnFile
from coprover.lean.text.commands import (
    CLAUSES,
    CLOSERS,
    OPENERS,
    PROOF_KEYWORDS,
    Command,
    Parsed,
    Range,
    Token,
    Written,
)

AWAITED = {"∀": ",", "∃": ",", "∑": ",", "∏": ",", "if": "else"}
"""Words within a tactic block, each with the one that goes with it and would otherwise end the block."""


class Piece(NamedTuple):
    """A stretch of one of the person's commands, and what another version has in its place."""

    old: Range
    new: Range
    is_open: bool = False
    """Whether it is a hole or an unfinished proof."""


def paired_members(command: Command, partner: Command) -> dict[Written, Written]:
    """For each declaration of `command` that `partner` still has, its form there."""
    if len(command.declarations) == len(partner.declarations) == 1:
        return {command.declarations[0]: partner.declarations[0]}
    pairs: dict[Written, Written] = {}
    for ours in command.declarations:
        if namesakes := [
            each for each in partner.declarations if each.name == ours.name and each not in pairs.values()
        ]:
            pairs[ours] = namesakes[0]
    return pairs


def pieces(own: OwnFile, index: int, other: Parsed, partner: Command) -> Iterator[Piece]:
    """Two versions of a command side by side, without the members that `partner` adds to a `mutual` block."""
    command, pairs = own.commands[index], paired_members(own.commands[index], partner)
    if not command.declarations:
        yield from _matched(own, command.range, _openings(own, index, command.range), other, partner.range)
    is_alike = tuple(pairs.values()) == partner.declarations and len(pairs) == len(command.declarations)
    extents = _extents(command, is_alike), _extents(partner, is_alike)
    for ours, old in extents[0].items():
        if not (theirs := pairs.get(ours)):
            yield Piece(old, Range(0, 0))
            continue
        new = extents[1][theirs]
        if not (ours.body and theirs.body):
            yield from _matched(own, old, _openings(own, index, old, ours), other, new)
            continue
        head = Range(old.start, ours.body.start)
        yield from _matched(own, head, _openings(own, index, head), other, Range(new.start, theirs.body.start))
        yield from _matched(own, ours.body, _openings(own, index, ours.body, ours), other, theirs.body)
        yield Piece(Range(ours.body.stop, old.stop), Range(theirs.body.stop, new.stop))


def _extents(command: Command, with_gaps: bool) -> dict[Written, Range]:
    members = command.declarations
    if not (with_gaps and members):
        return {
            each: Range(each.range.start, max(each.range, each.body or each.range, key=max).stop) for each in members
        }
    edges = [command.range.start, *(each.range.start for each in members[1:]), command.range.stop]
    return {each: Range(*extent) for each, extent in zip(members, pairwise(edges), strict=True)}


def _openings(own: OwnFile, index: int, part: Range, value_of: Written | None = None) -> list[Range]:
    """What is to be filled in within a statement, or within the part that has the value of a declaration."""
    command, is_broken = own.commands[index], index in own.broken
    holes, errors = [hole for hole in command.holes if part.holds(hole)], list[int]()
    if value_of:
        # A macro can hide a `sorry`, which may then be anywhere.
        is_unlocated = own.error_lines is None if is_broken else not command.holes
        if is_unlocated or index not in own.unfinished:
            return [part] if value_of.body or index in own.unfinished else []
        first, last = (own.text.count("\n", 0, offset) + 1 for offset in part)
        errors = [line - first for line in own.error_lines or () if first <= line <= last]
        if value_of.body and value_of.keyword in PROOF_KEYWORDS:
            return [part] if holes or errors or len(command.declarations) == 1 else []
    tokens = own.tokens(part)
    blocks = [_block(tokens, at) for at, token in enumerate(tokens) if token.word in ("by", "decreasing_by")]
    # Tactics that make a definition's whole value are no proof.
    proofs = [block for block in blocks if not (value_of and value_of.body and block.start == tokens[1].start)]
    found = [*holes, *(proof for proof in proofs if any(map(proof.holds, holes)))]
    for error in errors:
        on_line = [at for at, token in enumerate(tokens) if own.text.count("\n", part.start, token.start) == error]
        if on_line:
            line = Range(tokens[on_line[0]].start, tokens[on_line[-1]].stop)
            found += [block for block in blocks if block.touches(line)] or [_paragraph(tokens, on_line[0])]
    return _merged(own, [_with_wrapping(tokens, place) for place in found])


def _block(tokens: Sequence[Token], at: int) -> Range:
    """The tactic block that begins with this `by`."""
    first, last, awaited = tokens[at], tokens[at], list[str]()
    for token in tokens[at + 1 :]:
        if token.depth < first.depth:
            break
        if token.depth == first.depth:
            if token.word in awaited:
                awaited.remove(token.word)
            elif token.word in ("else", *CLAUSES) or (token.word == "," and first.depth):
                break
            if token.begins_line and token.column < tokens[at + 1].column:
                break
            awaited += filter(None, [AWAITED.get(token.word)])
        last = token
    return Range(first.start, last.stop)


def _paragraph(tokens: Sequence[Token], at: int) -> Range:
    """A line from this token on, with those that are indented below it."""
    first = tokens[at]

    def goes_on(token: Token) -> bool:
        is_next = token.begins_line and token.column <= first.column and first.word != ":="
        return token.depth > first.depth or (token.depth == first.depth and not is_next)

    return Range(first.start, [first, *takewhile(goes_on, tokens[at + 1 :])][-1].stop)


def _with_wrapping(tokens: Sequence[Token], place: Range) -> Range:
    """The place with the `by`, parentheses and `:=` that another kind of filling would do without."""
    before = [token for token in tokens if token.stop <= place.start]
    after = [token for token in reversed(tokens) if place.stop <= token.start]
    while before:
        if before[-1].word == "(" and after and after[-1].word == ")":
            place = Range(before.pop().start, after.pop().stop)
        elif before[-1].word in ("by", ":="):
            place = Range(before.pop().start, place.stop)
        else:
            break
    return place


def _merged(parsed: Parsed, places: Iterable[Range]) -> list[Range]:
    found: list[Range] = []
    for place in sorted(places):
        if found and not parsed.tokens(Range(found[-1].stop, place.start)):
            found[-1] = Range(found[-1].start, max(found[-1].stop, place.stop))
        else:
            found.append(place)
    return found


def _matched(own: Parsed, old: Range, openings: Sequence[Range], other: Parsed, new: Range) -> Iterator[Piece]:
    """Finds each filling between the tokens that are most like those around its opening."""
    if not openings or openings[0] == old:
        yield Piece(old, new, is_open=bool(openings))
        return
    tokens, done = other.tokens(new), 0
    for opening, limit in zip(openings, [*(each.start for each in openings[1:]), old.stop], strict=True):
        before = own.tokens(Range(old.start, opening.start))
        likeness = {
            at: _shared(reversed(before), (tokens[each] for each in reversed(range(done, at))))
            for at in range(done, len(tokens) + 1)
        }
        start = max(likeness, key=likeness.__getitem__)
        if before and not likeness[start]:
            continue
        done = _end_of_filling(tokens, start, own.tokens(Range(opening.stop, limit)), is_last=limit == old.stop)
        stop = tokens[done - 1].stop if done else new.start
        filling = Range(tokens[start].start if start < done else stop, stop)
        yield Piece(Range(old.start, opening.start), Range(new.start, filling.start))
        yield Piece(opening, filling, is_open=True)
        old, new = Range(opening.stop, old.stop), Range(stop, new.stop)
    rest = own.tokens(old)
    added = tokens[done + len(rest) :]
    if added and added[0].word in CLAUSES and _shared(rest, tokens[done:]) == len(rest):
        yield Piece(old, Range(new.start, added[0].start))
        yield Piece(Range(old.stop, old.stop), Range(added[0].start, new.stop), is_open=True)
    else:
        yield Piece(old, new)


def _end_of_filling(tokens: Sequence[Token], start: int, after: Sequence[Token], is_last: bool) -> int:
    """Where the tokens that begin at `start` have closed their brackets, and go on most like `after`."""
    ends, depth = [start], 0
    for at in range(start, len(tokens)):
        depth += (tokens[at].word in OPENERS) - (tokens[at].word in CLOSERS)
        if depth < 0:
            break
        if depth == 0:
            ends.append(at + 1)

    def likeness(at: int) -> tuple[int, bool, bool, bool]:
        shared = _shared(after, (tokens[each] for each in range(at, len(tokens))))
        following = [token.word for token in tokens[at + shared : at + shared + 1]]
        is_whole = is_last and shared == len(after)
        is_aligned = bool(shared) and tokens[at].begins_line and tokens[at].column == after[0].column
        return shared, is_whole and not following, is_whole and any(word in CLAUSES for word in following), is_aligned

    best = max(ends, key=likeness)
    return best if any(likeness(best)) else ends[-1]


def _shared(ours: Iterable[Token], theirs: Iterable[Token]) -> int:
    """How many tokens the two begin with in common."""
    return sum(takewhile(bool, (one.word == another.word for one, another in zip(ours, theirs, strict=False))))
