"""Names for helpers that must be public: ones that nothing else in the project has."""

import json
import re
from collections.abc import Collection, Iterator
from itertools import count
from typing import Any

from coprover.lean.project.modules import module_path, modules_under
from coprover.lean.project.project import Project
from coprover.lean.text.lexer import NAME
from coprover.lean.text.positions import from_lsp, offset_at
from coprover.lean.text.splices import Splice


def free_names(project: Project, names: Collection[str], text: str) -> dict[str, str]:
    """A new last part for each of these names that another file of the project spells out. It blocks."""
    words: set[str] = set()
    for folder in project.own.source_folders if project.own else ():
        for source in (module_path(folder, module, ".lean") for module in modules_under(folder, ".lean")):
            if source.is_file() and source.resolve() != project.file:
                words.update(re.findall(r"[\w'!?]+", source.read_text("utf-8", "replace")))
    lasts = {name: name.rpartition(".")[2] for name in names}
    words_here = words.union(re.findall(r"[\w'!?]+", text))
    return {
        name: next(new for number in count(1) if (new := f"{last}_{number}") not in words_here)
        for name, last in lasts.items()
        if last in words and re.fullmatch(NAME, last)
    }


def renames(text: str, references: dict[str, Any], new_names: dict[str, str]) -> Iterator[Splice]:
    """The edit of every place at which Lean's index finds one of the old names, or a name that extends it."""
    for key, reference in references.items():
        found = json.loads(key).get("c", {}).get("n", "")
        for name, new in new_names.items():
            if not f"{found}.".startswith(f"{name}."):
                continue
            last = re.compile(rf"(?<![\w'!?]){re.escape(name.rpartition('.')[2])}(?![\w'!?])")
            for place in (*filter(None, [reference["definition"]]), *reference["usages"]):
                start, stop = (
                    offset_at(text, from_lsp(text, {"line": place[i], "character": place[i + 1]})) for i in (0, 2)
                )
                yield from (Splice(*word.span(), new) for word in last.finditer(text, start, stop))
