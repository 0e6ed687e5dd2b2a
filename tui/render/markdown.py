"""Markdown laid out as lines. Links, images, HTML, entities and escapes are not read, so they show as typed."""

import re
from functools import cache
from typing import TYPE_CHECKING

from rich.text import Text

from coprover.tui.render.highlight import lean_lines
from coprover.tui.render.text import Part, fitted, joined, line, lines

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

# Narrower than Markdown's own rules, which would take the stars out of `a*b*c` and `x**2 + y**2`.
_SPAN = re.compile(
    r"(?<!`)(?P<ticks>`{1,3})(?P<symbol>[^`].{0,999}?)(?<!`)(?P=ticks)(?!`)"
    r"|(?<![^\s(])\*\*(?P<strong>[^\s*].{0,999}?)(?<!\s)\*\*(?![\w(])"
    r"|(?<![^\s(])\*(?P<italic>\w[^*]{0,999})(?<!\s)\*(?![\w(])"
)


def markdown_lines(text: str, width: int = 80) -> list[Text]:
    """`width` decides only how a table is laid out."""
    from markdown_it.tree import SyntaxTreeNode

    text = text.expandtabs(2).replace("\r\n", "\n").replace("\r", "␍")
    return _blocks(SyntaxTreeNode(_parser().parse(text)), text.split("\n"), width)


@cache
def _parser() -> "MarkdownIt":
    # It is slow to import, and the first frame seldom needs it.
    from markdown_it import MarkdownIt

    return MarkdownIt("zero", {"maxNesting": 100}).enable(["code", "fence", "heading", "hr", "list", "table"])


def _blocks(parent: "SyntaxTreeNode", source: list[str], width: int) -> list[Text]:
    """Its blocks, with an empty line where the source has one."""
    rows: list[Text] = []
    for node in parent.children:
        if rows and node.map and not source[node.map[0] - 1].strip():
            rows.append(line())
        rows += _block(node, source, width)
    return rows


def _block(node: "SyntaxTreeNode", source: list[str], width: int) -> list[Text]:
    match node.type:
        case "heading" | "paragraph":
            style = "heading" if node.type == "heading" else ""
            # A line's end is kept, since goals and proofs often come without a fence.
            return [_inline(row, style) for row in node.children[0].content.split("\n")]
        case "fence" | "code_block":
            return lean_lines(node.content.rstrip("\n"), "  ")
        case "hr":
            return [line(("─" * min(width, 24), "muted"))]
        case "list_item":
            # A `+` may be the rest of a sum.
            mark = "• " if node.markup in "-*" else f"{node.info}{node.markup} "
            first, *rest = _blocks(node, source, width - len(mark)) or [line()]
            return [line((mark, "muted"), first), *(line(" " * len(mark), row) for row in rest)]
        case "table":
            return _table(node, source[slice(*node.map or (0, 0))], width)
    return _blocks(node, source, width)


def _table(node: "SyntaxTreeNode", source: list[str], width: int) -> list[Text]:
    """In columns if they fit, and else an entry for each row."""
    if len({row.count("|") for row in source}) > 1:
        # Markdown would drop what follows the bars of `|x|`.
        return lines("\n".join(source))
    rows = [
        [_inline(cell.children[0].content) for cell in row.children] for part in node.children for row in part.children
    ]
    titles = [line((title.plain, "muted")) for title in rows[0]]
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
    if sum(widths) + 2 * (len(widths) - 1) <= width or len(rows) == 1:
        return [joined(list(map(fitted, row, widths)), "  ") for row in (titles, *rows[1:])]
    return [
        line(("  " if column else "• ", "muted"), titles[column], (": ", "muted"), cell)
        for row in rows[1:]
        for column, cell in enumerate(row)
    ]


def _inline(text: str, style: str = "") -> Text:
    parts: list[Part] = []
    done = 0
    for span in _SPAN.finditer(text):
        kind = str(span.lastgroup)
        parts += [text[done : span.start()], (span[kind], kind) if kind == "symbol" else _inline(span[kind], kind)]
        done = span.end()
    shown = line(*parts, text[done:])
    shown.stylize_before(style)
    return shown
