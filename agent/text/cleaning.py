"""Taking answers, proofs and links out of a problem's text. Every line that stays keeps its number."""

import re
from collections.abc import Callable
from typing import Literal

from coprover.lean.text.lexer import NAME, code_only, comment_end
from coprover.lean.text.scanner import Declaration, body_start

Answers = Literal["hidden", "filled"]
OPEN_PROOF = " := by\n  sorry\n"

_ANSWER_HOLE = re.compile(
    r"^(?:noncomputable\s+)?(?:abbrev|def)\s+(?P<name>[\w.']+_solution)\b(?P<signature>(?:(?!:=).)*)"
    r":=\s*(?P<hole>(?:by\s+)?sorry)\b",
    re.MULTILINE | re.DOTALL,
)
_ANSWER_COMMENT = re.compile(r"[ \t]*\n?[ \t]*--[ \t]*(\S[^\n]*)")
# In `code_only`, a string is a quote and then underscores.
_PROOF_LINK = rf"(?:conditional\s+)?formal_proof\s+using\s+\w+\s+at\s+\"_*(?:\s+assuming(?:\s+{NAME})+)?"
_LINK_ATTRIBUTE = re.compile(rf"@\[\s*{_PROOF_LINK}(?:\s*,\s*{_PROOF_LINK})*\s*\]|,\s*{_PROOF_LINK}|{_PROOF_LINK}\s*,")
_URL = re.compile(r"(?:https?://|www\.|github\.com/)(?:(?!-/|/-)\S)+")
_COMMENT_START = re.compile(r"--|/-")
_ONLY_SORRY = re.compile(r"\s*:=\s*(?:by\s+)?sorry\b\s*(?:\n(?=\S)|\Z)")
_BODY_MARK = re.compile(r"\s*(?::=|where|\| )\Z")


def clean(text: str, answers: Answers) -> str:
    if "_solution" in text and _ANSWER_HOLE.search(code_only(text)):
        text = _with_answers(text) if answers == "filled" else _change_comments(text, _only_if_documentation)
    if "formal_proof" in text:
        for link in reversed(list(_LINK_ATTRIBUTE.finditer(code_only(text)))):
            text = _replaced(text, *link.span())
    return _change_comments(text, lambda comment: _URL.sub("", comment)) if _URL.search(text) else text


def up_to_statement(text: str, theorem: Declaration) -> str | None:
    """A guess at the text as far as the theorem, with `sorry` for its proof. None if no end is found."""
    code, body = code_only(text), body_start(text, theorem)
    end = _BODY_MARK.search(code, theorem.keyword_end, body) if body else None
    # A `match` in the statement reads like a proof by cases.
    if end is None or "|" in end[0]:
        end = _ONLY_SORRY.search(code, theorem.keyword_end, theorem.stop) or end
    return text[: end.start()] + OPEN_PROOF if end else None


def _with_answers(text: str) -> str:
    """As PutnamBench does it: the answer, with its type, takes the place of each use of its name."""
    for hole in reversed(list(_ANSWER_HOLE.finditer(code_only(text)))):
        if not (comment := _ANSWER_COMMENT.match(text, hole.end())):
            continue
        answer = comment[1].partition("--")[0].strip()
        parameters, _, kind = text[slice(*hole.span("signature"))].partition(":")
        if parameters.strip() or not kind.strip():
            text = _replaced(text, hole.start("hole"), comment.end(), answer)
            continue
        uses = re.compile(rf"(?<![\w.']){re.escape(hole['name'])}(?![\w'])").finditer(code_only(text), hole.end())
        for use in reversed(list(uses)):
            text = _replaced(text, *use.span(), f"(({answer}) : {' '.join(kind.split())})")
        text = _replaced(text, _start_with_documentation(text, hole.start()), comment.end())
    return text


def _start_with_documentation(text: str, start: int) -> int:
    before = text[:start].rstrip()
    opening = before.rfind("/--")
    return opening if opening >= 0 and comment_end(text, opening) == len(before) else start


def _only_if_documentation(comment: str) -> str:
    """A doc comment states the problem. Any other may discuss its answer."""
    if comment.startswith("/--"):
        return comment
    return "\n" * comment.count("\n") or (" " if comment.startswith("/-") else "")


def _change_comments(text: str, change: Callable[[str], str]) -> str:
    pieces: list[str] = []
    code, done, at = code_only(text), 0, 0
    while found := _COMMENT_START.search(text, at):
        start, at = found.span()
        if code[start] == " ":
            line_end = text.find("\n", start)
            at = comment_end(text, start) if found[0] == "/-" else len(text) if line_end < 0 else line_end
            pieces += text[done:start], change(text[start:at])
            done = at
    return "".join([*pieces, text[done:]])


def _replaced(text: str, start: int, stop: int, new: str = "") -> str:
    return text[:start] + new + "\n" * text.count("\n", start, stop) + text[stop:]
