"""Where declarations begin and end, read from the text alone. It guides what Lean is asked, never what is believed."""

import re
from bisect import bisect_right
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from coprover.lean.text.lexer import NAME, code_only

PROOF_KINDS = ("theorem", "lemma", "example")
WANTED_KINDS = ("proof_wanted", "theorem_wanted")
_KINDS = (
    "theorem_wanted|proof_wanted|theorem|lemma|example|irreducible_def|alias"
    "|def|abbrev|instance|structure|class|inductive|opaque|axiom"
)
_MODIFIERS = r"@\[[^\n]*?\]|private|protected|public|noncomputable|partial|unsafe|nonrec|meta|local|scoped"
_OTHERS = (
    r"open|variable|universe|set_option|attribute|notation|infix[lr]?|prefix|postfix|macro|macro_rules|syntax|elab"
    r"|include|omit|export|deriving instance|#[a-z]\w*"
)
_COMMAND = re.compile(
    rf"\n(?:[ \t]*+(?:(?:{_MODIFIERS})\s++)*(?P<kind>{_KINDS}|namespace|section|mutual|end)|{_OTHERS})(?![\w'.!?])"
    rf"(?: +(?:inductive +|\(priority[^)]*\) *)?(?P<name>{NAME}))?"
)
_STATEMENT_TOKEN = re.compile(r"[(\[{⟨⦃]|[)\]}⟩⦄]|:=|\b(?:where|let|have|letI|haveI)\b|\n\s*\| (?=[^\n]*=>)")
_SORRY = re.compile(r"(?:sorry|admit)(?![\w'!?])(?<![\w'.].....)")


class Declaration(NamedTuple):
    kind: str
    name: str
    """With its namespace. Empty for an example or a nameless instance."""
    start: int
    keyword_end: int
    stop: int
    """The start of the line of the next command."""
    mutual: bool


@lru_cache(maxsize=4)
def declarations(text: str) -> list[Declaration]:
    # With a line feed put in front, each match starts at the offset that its line has in `text`.
    commands = list(_COMMAND.finditer("\n" + code_only(text)))
    stops = [command.start() for command in commands[1:]] + [len(text)]
    found: list[Declaration] = []
    scopes: list[str] = []
    mutual = False
    for command, stop in zip(commands, stops, strict=False):
        kind, name = command["kind"], text[command.start("name") - 1 : command.end("name") - 1]
        mutual = kind == "mutual" or (mutual and kind != "end")
        if kind in ("namespace", "section", "mutual"):
            scopes += [part if kind == "namespace" else "" for part in name.split(".")]
        elif kind == "end":
            del scopes[-len(name.split(".")) :]
        elif kind:
            if kind == "example":
                name = ""
            elif name.startswith("_root_."):
                name = name.removeprefix("_root_.")
            elif name:
                name = ".".join(filter(None, [*scopes, name]))
            found.append(Declaration(kind, name, command.start(), command.end("kind") - 1, stop, mutual))
    return found


def declaration_at(text: str, offset: int) -> Declaration | None:
    found = declarations(text)
    index = bisect_right(found, offset, key=attrgetter("start")) - 1
    return found[index] if index >= 0 and offset < found[index].stop else None


def end_of_code_before(text: str, offset: int) -> int:
    """Back over white space, and over the doc comment and `... in` lines that belong to what is at `offset`."""
    code = code_only(text)
    stop = len(code[:offset].rstrip())
    while code.endswith(" in", 0, stop):
        stop = len(code[: code.rfind("\n", 0, stop) + 1].rstrip())
    return stop


def body_start(text: str, declaration: Declaration) -> int | None:
    """The offset past the `:=` that ends the statement, or None if there is no body."""
    depth = local_definitions = 0
    for token in _STATEMENT_TOKEN.finditer(code_only(text), declaration.keyword_end, declaration.stop):
        word = token[0]
        if word in "([{⟨⦃":
            depth += 1
        elif word in ")]}⟩⦄":
            depth -= 1
        elif depth == 0 and word.startswith(("let", "have")):
            local_definitions += 1
        elif depth == 0 and word == ":=" and local_definitions:
            local_definitions -= 1
        elif depth == 0:
            return token.end()
    return None


def sorry_offsets(text: str, start: int = 0, stop: int | None = None) -> list[int]:
    """Each `sorry` or `admit` in code. Both words are five characters long."""
    return [word.start() for word in _SORRY.finditer(code_only(text), start, len(text) if stop is None else stop)]


def patience(text: str) -> float:
    """The seconds for which an exact answer is worth waiting, where the skeleton could give a provisional one."""
    return 2 if len(declarations(text)) < 10 else 0
