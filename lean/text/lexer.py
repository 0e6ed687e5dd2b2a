"""Telling code from comments and literals. Only Lean decides what code means."""

import re
from functools import lru_cache

_PART = r"(?:«[^»]*»|[^\W\d][\w'!?]*)"
NAME = rf"{_PART}(?:\.{_PART})*"

# Every branch starts with a fixed character, which lets the regex engine skip ahead quickly.
_NOT_CODE = re.compile(
    r"""--[^\n]* | /- | «[^»\n]*»
    | "(?<=\Wr")[^"]*" | \#(?<=\Wr\#)(\#*)".*?"\#\1
    | "(?:[^"\\]|\\.)*+"?
    | '(?<![\w'!?]')(?:[^'\\\n]|\\[^\n][0-9a-fA-F]{0,4})'
    """,
    re.VERBOSE | re.DOTALL,
)
_COMMENT_MARK = re.compile(r"/-|-/")
_BLANK = re.compile(r"(?:\s+|--[^\n]*)*")


def comment_end(text: str, start: int) -> int:
    """The offset past the block comment that opens at `start`. Comments nest."""
    depth = 1
    # Lean reads `/--` as one token, so its last dash cannot begin a `-/`.
    for mark in _COMMENT_MARK.finditer(text, start + (3 if text.startswith("/--", start) else 2)):
        depth += 1 if mark[0] == "/-" else -1
        if depth == 0:
            return mark.end()
    return len(text)


def skip_blank(text: str, offset: int) -> int:
    """Past white space and ordinary comments. A doc comment is a token, so it is not skipped."""
    while True:
        blank = _BLANK.match(text, offset)
        assert blank
        offset = blank.end()
        if not text.startswith("/-", offset) or text.startswith(("/--", "/-!"), offset):
            return offset
        offset = comment_end(text, offset)


@lru_cache(maxsize=4)
def code_only(text: str) -> str:
    """`text` at the same offsets, with comments blanked and the insides of literals and «names» filled with `_`."""
    pieces: list[str] = []
    done = 0
    while found := _NOT_CODE.search(text, done):
        start = found.start()
        end = comment_end(text, start) if found[0] == "/-" else found.end()
        hidden = text[start:end]
        if hidden[0] in "-/":
            hidden = "\n".join([" " * len(line) for line in hidden.split("\n")])
        else:
            hidden = "«" + "_" * (len(hidden) - 2) + "»" if hidden[0] == "«" else '"'.ljust(len(hidden), "_")
        pieces += text[done:start], hidden
        done = end
    return "".join([*pieces, text[done:]])


def without_comments(text: str, start: int, stop: int) -> str:
    """Unlike `code_only`, this keeps what literals say."""
    return "".join(
        c if seen != " " else " " for c, seen in zip(text[start:stop], code_only(text)[start:stop], strict=True)
    )
