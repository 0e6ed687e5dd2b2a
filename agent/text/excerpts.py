"""Showing a part of a text, and saying what was left out."""

from collections.abc import Iterable

from coprover.lean.text.positions import lines_of

VIEW_BYTES = 40_000


def numbered(text: str, first: int = 1, last: int | None = None) -> str:
    lines = lines_of(text)
    count = line_count(text)
    last = count if last is None else min(last, count)
    return "\n".join(f"{number}\t{lines[number - 1]}" for number in range(max(first, 1), last + 1))


def line_count(text: str) -> int:
    return text.count("\n") + (not text.endswith("\n"))


def page(text: str, offset: int = 1, limit: int | None = None, size: int = VIEW_BYTES) -> str:
    """Numbered lines within `size` bytes, and where to go on if there are more."""
    count = line_count(text)
    if offset > count:
        return f"The file has only {count} lines."
    rows: list[str] = []
    room = size - 100
    last = count if limit is None else min(count, offset + limit - 1)
    for number in range(offset, last + 1):
        row = f"{number}\t{lines_of(text)[number - 1]}"
        if len(row.encode()) >= room:
            rows = rows or [cut_middle(row, room // 4)]
            break
        room -= len(row.encode()) + 1
        rows.append(row)
    shown = offset + len(rows) - 1
    if shown < count:
        rows.append(
            f"[{'Cut at' if shown < last else 'Up to'} line {shown} of {count}; go on with offset={shown + 1}.]"
        )
    return "\n".join(rows)


def around(text: str, spans: Iterable[tuple[int, int]], size: int) -> str:
    """The given spans of lines in the file's order. Those listed first are the last to be dropped for `size`."""
    lines, chosen = lines_of(text), set[int]()
    for first, last in spans:
        added = set(range(max(first, 1), min(last, line_count(text)) + 1)) - chosen
        needed = sum(len(lines[number - 1].encode()) + 8 for number in added)
        if needed <= size:
            size -= needed
            chosen |= added
    rows = []
    for number in sorted(chosen):
        if number > 1 and number - 1 not in chosen:
            rows.append("…")
        rows.append(f"{number}\t{lines[number - 1]}")
    return "\n".join(rows)


def cut_middle(text: str, limit: int) -> str:
    """A goal's target and an error's conclusion come last, so both ends are kept."""
    if len(text) <= limit:
        return text
    kept = max(limit - 40, 2) // 2
    return f"{text[:kept]} […{len(text) - 2 * kept} characters cut…] {text[-kept:]}"


def cut_end(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[: limit - 50]}\n[Cut: {len(text) - limit + 50} more characters.]"
