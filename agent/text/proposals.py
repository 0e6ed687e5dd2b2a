"""Putting proposed declarations into a file, each in the place of the one that has its name."""

import re
from collections.abc import Collection, Sequence

from coprover.lean.text import splices
from coprover.lean.text.header import parse_header
from coprover.lean.text.lexer import code_only, comment_end, skip_blank
from coprover.lean.text.positions import lines_of
from coprover.lean.text.scanner import Declaration, declarations, end_of_code_before
from coprover.lean.text.splices import Splice

_COMMANDS = r"(?:local|scoped|variable|grind_pattern|library_note|recall|simproc|\w+_wanted|assert_\w+)\b"
_SCOPE_LINE = re.compile(r"(?:noncomputable )?(?:namespace|section|end|open|variable|universe)\b")


def place(text: str, code: str, targets: Sequence[str], anchor: str | None = None) -> str:
    """What is new in `code` goes above the declaration that follows it there, or else below the helper that precedes
    it, or else above `anchor` or the first target."""
    header, own = parse_header(text), parse_header(code)
    imports = "".join(f"import {module}\n" for module in own.imports if module not in header.imports)
    imports = f"\n{imports.rstrip()}" if imports and header.end else imports
    edit, done, present = [], own.end, {_key(found): found for found in declarations(text)}
    last = present.get(anchor or targets[0]) or declarations(text)[-1]
    for proposed in declarations(code):
        if replaced := present.pop(_meaning(_key(proposed), present, [*filter(None, [anchor]), *targets]), None):
            body = code[proposed.start : code_end(code, proposed)]
            edit.append(_above(text, replaced, code[done : end_of_code_before(code, proposed.start)]))
            edit.append(_prefixes(text, replaced, code[end_of_code_before(code, proposed.start) : proposed.start]))
            edit.append(Splice(replaced.start, code_end(text, replaced), body))
            done, last = code_end(code, proposed), replaced
    rest = _above(text, last, code[done:])
    if done > own.end and last.name and last.name not in targets and rest.text:
        rest = Splice(code_end(text, last), code_end(text, last), f"\n\n{rest.text.rstrip()}")
    edit.append(rest)
    return splices.apply(text, [Splice(header.end, header.end, imports), *sorted(edit, key=lambda splice: splice[:2])])


def _key(declaration: Declaration) -> str:
    return declaration.name or declaration.kind


def _meaning(name: str, present: Collection[str], targets: Sequence[str]) -> str:
    """The full name that a proposal means. It may have left out namespaces that a target is in."""
    for parts in (target.split(".") for target in targets):
        for depth in reversed(range(len(parts))):
            if (full := ".".join([*parts[:depth], name])) in present:
                return full
    return name


def code_end(text: str, declaration: Declaration) -> int:
    """A line that is indented no further than the declaration, and cannot go on with it, begins a command."""
    code, first = code_only(text), text[declaration.start : declaration.keyword_end]
    margin = len(first) - len(first.lstrip(" "))
    following = re.compile(rf"\n {{0,{margin}}}(?:@\[|{_COMMANDS})").search(
        code, declaration.keyword_end, declaration.stop
    )
    return len(code[: following.start() if following else declaration.stop].rstrip())


def top_of(text: str, declaration: Declaration) -> int:
    """Where it begins with its doc comment and its `... in` lines."""
    start = skip_blank(text, end_of_code_before(text, declaration.start))
    while text.startswith("/-!", start):
        start = skip_blank(text, comment_end(text, start))
    return start


def _prefixes(text: str, declaration: Declaration, code: str) -> Splice:
    """The `... in` lines of `code`, for a declaration that lacks them."""
    start = top_of(text, declaration)
    lines = (line for line in code_only(code).split("\n") if line.rstrip().endswith(" in"))
    return Splice(
        start,
        start,
        "".join(f"{line.strip()}\n" for line in lines if line.strip() not in text[start : declaration.start]),
    )


def _above(text: str, declaration: Declaration, code: str) -> Splice:
    """A model that repeats the file around its proof must not open a namespace twice."""
    known = set(lines_of(text))
    new = "\n".join(line for line in code.split("\n") if not (line in known and _SCOPE_LINE.match(line))).strip()
    start = top_of(text, declaration)
    return Splice(start, start, f"{new}\n\n" if code_only(new).strip() else "")
