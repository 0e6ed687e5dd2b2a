"""Building what is shown. Every string passes through `visible`, and none is ever read as markup."""

import re
from collections.abc import Sequence

from rich.cells import cell_len, chop_cells
from rich.text import Text

from coprover.agent.text.visible import visible

Part = str | tuple[str, str] | Text
"""Plain text, or text and the name of a style in `theme.py`."""

_HANGING = re.compile(r" *(?:[-+*•⊢] |\d+[.)] )?")


def line(*parts: Part) -> Text:
    built = Text(end="", no_wrap=True)
    for part in parts:
        if isinstance(part, Text):
            built.append_text(part)
        else:
            text, style = (part, None) if isinstance(part, str) else part
            built.append(visible(text, one_line=True), style or None)
    return built


def lines(text: str, style: str = "", indent: str = "") -> list[Text]:
    return [line(indent, (row.expandtabs(2), style)) for row in text.split("\n")]


def heading(title: str, note: str = "") -> Text:
    return line((title, "heading"), (f"  {note}" if note else "", "muted"))


def table(rows: Sequence[tuple[str, Part]]) -> list[Text]:
    width = max(cell_len(name) for name, _ in rows) + 2
    return [line((name.ljust(width), "muted"), value) for name, value in rows]


def joined(parts: list[Text], separator: Part) -> Text:
    return line(*[piece for part in parts for piece in (separator, part)][1:])


def gist(text: str, limit: int = 300) -> str:
    """The beginning, on one line."""
    return " ".join(text[:limit].split())


def fitted(text: Text, width: int) -> Text:
    cut = text.copy()
    cut.truncate(max(width, 1), overflow="ellipsis", pad=True)
    return cut


def spread(left: Text, right: Text, width: int) -> Text:
    """Both on one line. The left gives way."""
    return line(fitted(left, width - right.cell_len - 1), " ", right) if right else fitted(left, width)


def wrapped(text: Text, width: int, last: int | None = None) -> list[Text]:
    """The text broken at spaces, with the rest indented under the first word. Much quicker than `Text.wrap`.

    With `last`, rows before that many from the end may be left out.
    """
    plain = text.plain
    if width < 4 or cell_len(plain) <= width:
        return [text]
    hanging = _HANGING.match(plain)
    indent = min(hanging.end() if hanging else 0, width // 2)
    breaks, start, room = [], 0, width
    while start + len(fits := _fitting(plain[start : start + room], room)) < len(plain):
        space = plain.rfind(" ", start + indent + 1, start + len(fits) + 1)
        start = space + 1 if space > 0 else start + len(fits)
        breaks.append(start)
        room = width - indent
    shown = breaks[-last:] if last else breaks
    first, *rest = text.divide(shown)
    rows = [line(" " * indent, part) for part in rest if part]
    return [first, *rows] if shown == breaks else rows


def plain(rows: list[Text]) -> str:
    return "\n".join(row.plain for row in rows)


def _fitting(text: str, room: int) -> str:
    return text if cell_len(text) <= room else chop_cells(text, room)[0]
