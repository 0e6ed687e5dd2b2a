"""From a place in the text to what is there: its type, its source, its uses."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coprover.lean.project.project import Project
from coprover.lean.server.worker import Worker
from coprover.lean.text.positions import Position, from_lsp, position_at, to_lsp
from coprover.lean.text.scanner import declarations
from coprover.lean.text.source import read_source


@dataclass(frozen=True)
class Definition:
    path: Path | None
    """None for the working text."""
    text: str
    first_line: int
    last_line: int
    name_at: Position | None = None
    """Where it is named, if Lean was asked."""


@dataclass(frozen=True)
class Uses:
    imported_name: str | None
    """None if the text itself declares it."""
    lines: list[int]


async def hover(worker: Worker, position: Position) -> str | None:
    answer = await worker.ask("textDocument/hover", position)
    return str(answer["contents"]["value"]) if answer else None


async def definition(worker: Worker, project: Project, position: Position) -> Definition | None:
    for link in await worker.ask("textDocument/definition", position) or ():
        first, last = (link["targetRange"][side]["line"] + 1 for side in ("start", "end"))
        name = link["targetSelectionRange"]["start"]
        if link["targetUri"] == worker.uri:
            return Definition(None, worker.text, first, last, from_lsp(worker.text, name))
        # The answer comes from a process that runs the model's code, and this read is outside the sandbox.
        # So its path is not believed, and only the source of a module that could be imported is shown.
        module = project.find(str((link.get("ident") or {}).get("module", "")))
        if module and module.built and module.source:
            text = read_source(module.source).text
            return Definition(module.source, text, first, last, from_lsp(text, name))
    return None


def own_definition(text: str, name: str) -> Definition | None:
    """Lean finds a declaration only from a use of it, and the text may have none."""
    for found in declarations(text):
        if f".{found.name}".endswith(f".{name}"):
            return Definition(None, text, position_at(text, found.start).line, position_at(text, found.stop - 1).line)
    return None


async def uses(worker: Worker, position: Position) -> Uses | None:
    """The lines of the text that mention the name at `position`."""
    wanted = to_lsp(worker.text, position)
    for key, reference in (await worker.references()).items():
        places = [*filter(None, [reference["definition"]]), *reference["usages"]]
        if any(tuple(p[0:2]) <= (wanted["line"], wanted["character"]) <= tuple(p[2:4]) for p in places):
            name = None if reference["definition"] else json.loads(key).get("c", {}).get("n")
            return Uses(name, sorted({place[0] + 1 for place in places}))
    return None


def library_uses(project: Project, name: str) -> Iterator[tuple[str, int, str]]:
    """Module, line and enclosing declaration of each use, from the libraries' `.ilean` files. It blocks."""
    quoted = re.escape(json.dumps(json.dumps(name, ensure_ascii=False), ensure_ascii=False)[1:-1])
    key = re.compile(rf'\\"n\\":{quoted}[^{{]*?\}}":(?=\{{)'.encode())
    packages = [*filter(None, [project.own]), *project.dependencies]
    for library in (*(package.library for package in packages), project.toolchain.library):
        for index in sorted(library.rglob("*.ilean")):
            module = ".".join(index.relative_to(library).with_suffix("").parts)
            data = index.read_bytes()
            if module != project.module and (found := key.search(data)):
                reference: dict[str, Any] = json.JSONDecoder().raw_decode(data[found.end() :].decode())[0]
                for place in reference["usages"]:
                    yield module, place[0] + 1, place[4] if len(place) > 4 else ""
