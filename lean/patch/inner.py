"""What a command declares besides its first name: the members of a `mutual` block, and those under `where`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from coprover.lean.text.commands import CLAUSES, Parsed, Range, Written
from coprover.lean.text.lexer import NAME, code_only


class Inner(NamedTuple):
    range: Range
    name: str


def where_clause(parsed: Parsed, written: Written) -> Range | None:
    """The `where` that follows a value, with the space before it and all that it declares."""
    if not written.body or "where" not in written.body.of(parsed.text):
        return None
    found = [token for token in parsed.tokens(written.body)[1:] if token.word == "where" and not token.depth]
    return Range(len(parsed.text[: found[-1].start].rstrip()), written.body.stop) if found else None


def under_where(parsed: Parsed, written: Written) -> Iterator[Inner]:
    """Each declaration there, with the space and comments before it. Its end is guessed from the indentation."""
    clause = where_clause(parsed, written)
    tokens = [token for token in parsed.tokens(clause) if not token.depth] if clause else []
    start, name, has_value = 0, "", False
    for at, token in enumerate(tokens[1:], 1):
        if not name and (spelled := re.compile(NAME).match(parsed.text, token.start)):
            name = f"{written.name}.{spelled[0]}"
        has_value |= token.word in (":=", "=>")
        if all(
            has_value and after.begins_line and after.column <= tokens[1].column and after.word not in ("|", *CLAUSES)
            for after in tokens[at + 1 : at + 2]
        ):
            yield Inner(Range(tokens[start].stop, token.stop), name)
            start, name, has_value = at, "", False


def local_attributes(parsed: Parsed, written: Written) -> Iterator[str]:
    """What a declaration is `local`ly, as the `attribute` command would say it."""
    tokens = parsed.tokens(Range(written.range.start, written.bare.start))
    for at, token in enumerate(tokens):
        if token.word == "local" and token.depth == 1:
            ends = (each.start for each in tokens[at:] if not each.depth or (each.depth, each.word) == (1, ","))
            yield parsed.text[token.start : next(ends)].strip()
    instance = re.compile(r"local\s+instance(?:\s*\(priority\s*:=([^)]*)\))?")
    if found := instance.match(code_only(parsed.text), written.bare.start):
        yield f"local instance {(found[1] or '').strip()}".strip()
