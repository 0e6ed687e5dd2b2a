"""Finding the text that an edit means, when the model's white space differs from the file's."""

import re

from rapidfuzz import fuzz, process

from coprover.agent.text.excerpts import numbered
from coprover.lean.text.commands import Range
from coprover.lean.text.positions import lines_of, position_at
from coprover.lean.text.splices import Splice, narrowed

LISTED_PLACES = 12


class NoUniqueMatch(Exception):
    """The message tells the model how to do better."""


def plan_edit(text: str, old: str, new: str, replace_all: bool = False, within: Range | None = None) -> list[Splice]:
    """Only matches that overlap `within` count, if that is given."""
    old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    if not old.strip():
        if text.strip():
            raise NoUniqueMatch("old_string is blank. To insert text, quote a line next to it in both strings.")
        return [Splice(0, len(text), new)]
    start, stop = within or (0, len(text))
    matches = ([s for s in find(text, old, new) if s.start < stop and start < s.stop] for find in (_exact, _loose))
    edit = next(filter(None, matches), [])
    if not edit:
        where = "at that place" if within else "in the working file"
        raise NoUniqueMatch(f"old_string is not {where}.{_nearest_text(text, old)}")
    if len(edit) > 1 and not replace_all:
        lines = ", ".join(str(position_at(text, splice.start).line) for splice in edit[:LISTED_PLACES])
        raise NoUniqueMatch(
            f"old_string occurs {len(edit)} times (lines {lines}{', …' if len(edit) > LISTED_PLACES else ''}). "
            "Quote more of the text around the one you mean, or set replace_all."
        )
    return [narrowed(text, splice) for splice in edit]


def _exact(text: str, old: str, new: str) -> list[Splice]:
    edit = []
    for found in re.finditer(re.escape(old), text):
        skipped = text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
        # An indented quote that matches the tail of deeper indentation was written with too little of it.
        if old.startswith(" ") and skipped.isspace():
            edit += _loose(text, old, new, found.start(), found.end())
        else:
            edit.append(Splice(found.start(), found.end(), new))
    return edit


def _loose(text: str, old: str, new: str, start: int = 0, stop: int | None = None) -> list[Splice]:
    """Any run of white space matches any other. The new text is then indented as the file is."""
    pattern = re.compile(r"\s+".join(map(re.escape, old.split())))
    leading, trailing = old[: len(old) - len(old.lstrip())], old[len(old.rstrip()) :]
    edit = []
    for found in pattern.finditer(text, start, len(text) if stop is None else stop):
        line_start = text.rfind("\n", 0, found.start()) + 1
        before = text[line_start : found.start()]
        depths = _depths(old, before, found[0])
        first, *rest = _without_edges(new, leading, trailing).split("\n")
        if not _is_indented_as_the_file(rest, depths):
            rest = [_reindented(line, depths) for line in rest]
        if before.strip() or not leading.rpartition("\n")[2]:
            edit.append(Splice(found.start(), found.end(), "\n".join([first.lstrip(" \t"), *rest])))
        else:
            edit.append(Splice(line_start, found.end(), "\n".join([_reindented(first, depths), *rest])))
    return edit


def _without_edges(new: str, leading: str, trailing: str) -> str:
    """The match leaves out the quote's outer blank lines and spaces, so the new text must too."""
    for _ in range(leading.count("\n")):
        new = re.sub(r"\A[ \t]*\n", "", new)
    for _ in range(trailing.count("\n")):
        new = re.sub(r"\n[ \t]*\Z", "", new)
    return new.rstrip(" \t") if trailing else new


def _depths(old: str, before: str, matched: str) -> dict[int, int]:
    """From each indentation in the quote to the file's at the same word."""
    in_file = _line_depths(before + matched, skipped_words=len(before.split()))
    quoted = _line_depths(old, skipped_words=0)
    depths: dict[int, int] = {}
    # A quote often starts at its first word, not at its line's start, so later lines are the better evidence.
    for word in sorted(quoted.keys() & in_file.keys(), key=lambda word: (word == 0, word)):
        if word or quoted[word] or not depths or min(depths) < min(depths.values()):
            depths.setdefault(quoted[word], in_file[word])
    return depths


def _line_depths(text: str, skipped_words: int) -> dict[int, int]:
    """The indentation of each line, by the number of its first word."""
    depths, words = {}, -skipped_words
    for line in text.split("\n"):
        if line.strip():
            depths[words] = _depth(line)
            words += len(line.split())
    return depths


def _is_indented_as_the_file(lines: list[str], depths: dict[int, int]) -> bool:
    """The quote may be wrong where the new text is right. Shifting that as well would flatten it."""
    shallowest = min((_depth(line) for line in lines if line.strip() and _depth(line)), default=0)
    return bool(depths) and min(depths) > shallowest == depths[min(depths)]


def _reindented(line: str, depths: dict[int, int]) -> str:
    if not line.strip() or not depths:
        return line
    depth = _depth(line)
    known = max((quoted for quoted in depths if quoted <= depth), default=min(depths))
    return " " * (depths[known] + depth - known) + line.lstrip(" \t")


def _depth(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip(" \t"))].expandtabs(2))


def _nearest_text(text: str, old: str) -> str:
    lines, wanted = lines_of(text), old.strip().split("\n")[:40]
    windows = ["\n".join(lines[first : first + len(wanted)]) for first in range(len(lines))]
    best = process.extractOne("\n".join(wanted), windows, scorer=fuzz.ratio, processor=_squeezed, score_cutoff=30)
    if best is None:
        return " Nothing in it is close; view it again."
    return f" The nearest text is:\n{numbered(text, best[2], best[2] + len(wanted) + 1)}"


def _squeezed(text: str) -> str:
    return " ".join(text.split())[:1000]
