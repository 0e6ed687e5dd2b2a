"""How far down a file an edit reaches, so that it can be answered before the rest is checked again."""

import re
from bisect import bisect_left, bisect_right
from operator import attrgetter
from typing import NamedTuple

from coprover.lean.text.lexer import code_only, without_comments
from coprover.lean.text.positions import changed_span
from coprover.lean.text.scanner import PROOF_KINDS, body_start, declarations

_START = attrgetter("start")


class Reach(NamedTuple):
    """The part of a text that an edit affects."""

    start: int
    stop: int
    cut: int
    """Just past the next declaration's keyword, which is all that the parser looks at while it reads the part."""


def find_reach(old: str, new: str) -> Reach | None:
    """The part of `new` that the edit affects. None if that may be all that follows.

    A proof affects its own theorem, and a statement the declarations that name it.
    """
    start, _, new_stop = changed_span(old, new)
    found, code, growth = declarations(new), code_only(new), len(new) - len(old)
    first, after = bisect_right(found, start, key=_START) - 1, bisect_left(found, new_stop, key=_START)
    begin, end = found[first].start if first >= 0 else 0, found[after].start if after < len(found) else len(new)
    # An opened comment changes how the rest is read, and within a syntax quotation a keyword ends nothing.
    if code[end:] != code_only(old)[end - growth :] or "`(" in code[begin:end]:
        return None
    (old_statements, old_rest), (statements, rest) = _parts(old, begin, end - growth), _parts(new, begin, end)
    changed = old_statements ^ statements
    if old_rest != rest or any("@[" in statement for _, statement in changed):
        return None
    if names := "|".join(re.escape(name.rpartition(".")[2]) for name, _ in changed if name):
        mentions = re.compile(rf"(?:{names})(?![\w'])").finditer(new, end)
        end = max((mention.end() for mention in mentions if not new[mention.start() - 1].isalnum()), default=end)
    return Reach(begin, *next_cut(new, end))


def next_cut(text: str, offset: int) -> tuple[int, int]:
    """The start and the keyword's end of the first declaration from `offset` on, before which the text can be cut."""
    found, code = declarations(text), code_only(text)
    for each in found[bisect_left(found, offset, key=_START) :]:
        # Half of a `mutual` block, or of what `#guard_msgs in` guards, does not stand alone.
        if not (each.mutual or code[: each.start].rstrip().endswith(" in")):
            return each.start, each.keyword_end
    return len(text), len(text)


def _parts(text: str, start: int, stop: int) -> tuple[set[tuple[str, str]], list[str]]:
    """The theorems between these offsets, each as its name and statement, and the words of all other commands."""
    found = declarations(text)
    statements, rest = set(), []
    for each in found[bisect_left(found, start, key=_START) : bisect_left(found, stop, key=_START)]:
        if each.kind in PROOF_KINDS:
            statement = without_comments(text, each.start, body_start(text, each) or each.stop)
            statements.add((each.name, " ".join(statement.split())))
            rest += without_comments(text, start, each.start).split()
            start = each.stop
    return statements, rest + without_comments(text, start, stop).split()
