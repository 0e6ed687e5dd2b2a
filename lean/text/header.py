"""The import block of a Lean text."""

import re
from dataclasses import dataclass

from coprover.lean.text.lexer import NAME, skip_blank

_NAME = re.compile(NAME)


@dataclass(frozen=True)
class Header:
    imports: tuple[str, ...]
    is_module: bool
    end: int
    """The offset just past the last word of the header, or 0 if there is none."""


def import_line(header: Header, module: str) -> str:
    """In a `module`, only a public import serves statements as well as proofs."""
    return f"public import {module}" if header.is_module else f"import {module}"


def parse_header(text: str) -> Header:
    """The header's grammar is small and fixed. The compiler refuses a text that Lean's parser reads otherwise."""

    def after(word: str, offset: int) -> int:
        """Past `word` if that comes next, else `offset`."""
        found = _NAME.match(text, skip_blank(text, offset))
        return found.end() if found and found[0] == word else offset

    module_end = after("module", 0)
    imports, end = list[str](), after("prelude", module_end)
    while True:
        modifiers = after("meta", after("public", end))
        keyword = after("import", modifiers)
        name = _NAME.match(text, skip_blank(text, after("all", keyword)))
        if keyword == modifiers or name is None:
            return Header(tuple(imports), module_end > 0, end)
        imports.append(name[0])
        end = name.end()
