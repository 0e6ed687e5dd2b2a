"""Which lines two texts share, and the rest as a diff."""

import difflib
from collections.abc import Hashable, Iterator, Sequence
from typing import Literal

from rapidfuzz.distance import Indel, Levenshtein

EXACT_LINE_PAIRS = 100_000_000
"""`Indel` finds every shared line, but needs a bit of memory for each pair of lines."""

Stretch = tuple[Literal["replace", "delete", "insert", "equal"], int, int, int, int]
"""Its kind, and where it starts and stops in the old lines and in the new, as in difflib."""


def stretches(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Stretch]:
    """The texts as `equal` and `replace` by turns. difflib takes quadratic time on the repeated lines of proofs."""
    numbers: dict[Hashable, int] = {}
    keys = [[numbers.setdefault(line, len(numbers)) for line in lines] for lines in (old, new)]
    metric = Indel if len(old) * len(new) <= EXACT_LINE_PAIRS else Levenshtein
    found: list[Stretch] = []
    for step in metric.opcodes(*keys):
        old_start, new_start = step.src_start, step.dest_start
        if step.tag != "equal" and found and found[-1][0] != "equal":
            _, old_start, _, new_start, _ = found.pop()
        found.append(("equal" if step.tag == "equal" else "replace", old_start, step.src_end, new_start, step.dest_end))
    return found


class _Matcher(difflib.SequenceMatcher[str]):
    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        self._stretches = stretches(old, new)

    def get_opcodes(self) -> list[Stretch]:
        return self._stretches


def unified_diff(old: str, new: str, context: int = 2) -> str:
    """A unified diff, without the two lines that name files."""
    return "\n".join(_rows(old.split("\n"), new.split("\n"), context, end=""))


def _rows(before: Sequence[str], after: Sequence[str], context: int, end: str) -> Iterator[str]:
    for hunk in _Matcher(before, after).get_grouped_opcodes(context):
        (_, old_start, _, new_start, _), (_, _, old_stop, _, new_stop) = hunk[0], hunk[-1]
        yield f"@@ -{_span(old_start, old_stop)} +{_span(new_start, new_stop)} @@{end}"
        for kind, old_start, old_stop, new_start, new_stop in hunk:
            yield from ((" " if kind == "equal" else "-") + line for line in before[old_start:old_stop])
            yield from (f"+{line}" for line in after[new_start:new_stop] if kind != "equal")


def file_diff(name: str, old: Sequence[str], new: Sequence[str]) -> str:
    """A patch that `git apply` reads, from lines with their ends."""
    rows = [f"--- a/{name}\n", f"+++ b/{name}\n", *_rows(old, new, context=3, end="\n")]
    return "".join(row if row.endswith("\n") else f"{row}\n\\ No newline at end of file\n" for row in rows)


def _span(start: int, stop: int) -> str:
    return f"{start + (stop > start)},{stop - start}"
