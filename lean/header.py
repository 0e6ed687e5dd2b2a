"""The import block of a Lean text."""

import re
from dataclasses import dataclass

from coprover.lean.lexer import NAME, skip_blank

_OPENING = re.compile(r"(?:module|prelude)(?![\w.'])")
_GAP = r"(?:\s|--[^\n]*+|/-(?s:.*?)-/)++"
_IMPORT = re.compile(rf"(?:public{_GAP})?(?:meta{_GAP})?import{_GAP}(?:all{_GAP})?({NAME})")


@dataclass(frozen=True)
class Header:
    imports: tuple[str, ...]
    is_module: bool
    end: int
    """The offset just past the last word of the header, or 0 if there is none."""


def parse_header(text: str) -> Header:
    imports, is_module, end = [], False, 0
    while word := _OPENING.match(text, skip_blank(text, end)):
        is_module, end = is_module or word[0] == "module", word.end()
    while line := _IMPORT.match(text, skip_blank(text, end)):
        imports.append(line[1])
        end = line.end()
    return Header(tuple(imports), is_module, end)
