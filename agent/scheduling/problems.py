"""From files, folders and lists to problems, without Lean."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from coprover.agent.client.launch import parse_target
from coprover.agent.scheduling.layouts import layout_of
from coprover.agent.settings.settings import nearest
from coprover.agent.text.cleaning import Answers, clean, up_to_statement
from coprover.lean.errors import BadInput, prefixed
from coprover.lean.project.lakefile import find_root
from coprover.lean.project.modules import module_path, name_parts
from coprover.lean.record import Record
from coprover.lean.text.header import parse_header
from coprover.lean.text.lexer import NAME, code_only
from coprover.lean.text.positions import Position, offset_at
from coprover.lean.text.scanner import Declaration, declaration_at, declarations, sorry_offsets
from coprover.lean.text.source import read_source

MANIFEST = "batch.json"
_LISTED_NAME = re.compile(rf"decl_name%\s+({NAME})")


class Problem(Record):
    name: str
    """The same in every checkout, so that batches can be compared."""
    file: Path
    select: tuple[str, ...] = ()
    text: str
    """What the model is given."""
    reopened: Answers | None = None
    """If its theorem's proof was cut off by a guess, which Lean confirms when a run starts: how it was cleaned."""
    fault: str = ""
    """Why it cannot be attempted. It still counts, as unsolved."""


def find_problems(
    paths: Sequence[str], answers: Answers = "hidden", notice: Callable[[str], None] = lambda _: None
) -> list[Problem]:
    """A wrong path is refused. A file that cannot be used is a problem with a fault, so that it stops no other."""
    finder = _Finder(answers, notice)
    found = {(problem.file, problem.select): problem for path in paths for problem in finder.at(path, Path.cwd())}
    if not found:
        raise BadInput(f"There is nothing to prove in {', '.join(paths)}: no Lean file there has a `sorry`.")
    root_of = cache(find_root)
    lone = {file.parent for file, _ in found if not root_of(file.parent)}
    common = Path(os.path.commonpath(lone)) if lone else Path("/")
    named: dict[str, Problem] = {}
    for (file, select), problem in found.items():
        name = _name(file.relative_to(root_of(file.parent) or common), select)
        name = _name(file, select) if name in named else name
        named[name] = problem.model_copy(update={"name": name})
    return list(named.values())


def _name(file: Path, select: tuple[str, ...]) -> str:
    return str(file).removesuffix(".lean") + (f":{','.join(select)}" if select else "")


class _Finder:
    def __init__(self, answers: Answers, notice: Callable[[str], None]) -> None:
        self._answers = answers
        self._notice = notice

    def at(self, target: str, folder: Path, in_list: bool = False) -> Iterator[Problem]:
        path, select = parse_target(target)
        path = folder / os.path.expanduser(path)  # noqa: PTH111 (pathlib raises on an unknown user)
        if not os.path.exists(path):  # noqa: PTH110 (and on a name that is too long)
            raise BadInput(f"{str(path)[:300]} does not exist. Give Lean files, folders, or a list of them.")
        path = path.resolve()
        if path.is_dir():
            yield from self._in_folder(path)
        elif path.suffix == ".lean":
            yield from self._in_file(path, select, named=True)
        elif in_list:
            raise BadInput(f"{path} is neither a Lean file nor a folder.")
        else:
            for number, line in enumerate(read_source(path).text.splitlines(), 1):
                if entry := re.sub(r"(^|\s)#.*", "", line).strip().strip('"'):
                    with prefixed(f"{path}, line {number}: "):
                        yield from self.at(entry, path.parent, in_list=True)

    def _in_folder(self, folder: Path) -> Iterator[Problem]:
        files = []
        for parent, children, names in os.walk(folder):
            # Hidden folders hold dependencies and runs, and a batch's own folder holds copies of its problems.
            children[:] = [child for child in children if not child.startswith(".") and MANIFEST not in names]
            files += [Path(parent, name) for name in names if name.endswith(".lean") and not name.startswith(".")]
        for file in [file for file in files if re.search("[\ud800-\udfff]", str(file))]:
            self._notice(f"{file} is left out, because its path is not UTF-8.")
            files.remove(file)
        files.sort(key=lambda file: [int(p) if p.isdecimal() else p for p in re.split(r"(\d+)", str(file))])
        known = [file for file in files if layout_of(file)]
        if known and len(known) < len(files):
            self._notice(f"Lean files in {folder} that are outside the benchmark's layout: {len(files) - len(known)}.")
        without = 0
        for file in known or files:
            problems = self._in_file(file.resolve() if file.is_symlink() else file, (), named=False)
            without += not problems
            yield from problems
        if without:
            self._notice(f"Lean files in {folder} that have no `sorry`: {without}.")

    def _in_file(self, file: Path, select: tuple[str, ...], named: bool) -> list[Problem]:
        try:
            if not file.is_file():
                raise BadInput(f"{file} is not a file that can be read.")
            text = clean(read_source(file).text, self._answers)
        except BadInput as error:
            return [Problem(name="", file=file, select=select, text="", fault=str(error))]
        if named and not select and file.parent.name == "Subsets" and "decl_name%" in text:
            return self._in_subset(file, text)
        layout = layout_of(file)
        if layout and layout.by_theorem:
            chosen = [_chosen(file, text, word) for word in select] or _open_theorems(text)
            return [_reopened(file, text, theorem, self._answers) for theorem in chosen]
        # In a file that is named, an error in a proof is a start too, and only Lean can see that.
        if not (named or sorry_offsets(text)):
            return []
        target = (layout.target,) if layout and layout.target else ()
        return [Problem(name="", file=file, select=select or target, text=text)]

    def _in_subset(self, subset: Path, text: str) -> list[Problem]:
        """A list of Formal Conjectures, such as FC100, imports the files that hold its theorems."""
        theorems: dict[tuple[str, ...], tuple[Path, str, Declaration]] = {}
        for module in parse_header(text).imports:
            if (file := module_path(subset.parents[2], module, ".lean")).is_file():
                source = clean(read_source(file).text, self._answers)
                theorems |= {tuple(name_parts(d.name)): (file, source, d) for d in declarations(source)}
        names = [text[slice(*found.span(1))] for found in _LISTED_NAME.finditer(code_only(text))]
        return [
            _reopened(*found, self._answers)
            if (found := theorems.get(tuple(name_parts(name))))
            else Problem(name="", file=subset, select=(name,), text="", fault=f"No imported file declares `{name}`.")
            for name in names
        ]


def _open_theorems(text: str) -> list[Declaration]:
    theorems = [found for found in declarations(text) if found.kind in ("theorem", "lemma") and found.name]
    return [theorem for theorem in theorems if sorry_offsets(text, theorem.start, theorem.stop)]


def _chosen(file: Path, text: str, word: str) -> Declaration:
    named = {found.name: found for found in declarations(text) if found.name}
    if word.isdecimal():
        at_line = declaration_at(text, offset_at(text, Position(int(word), 1)))
        matches = [at_line.name] if at_line and at_line.name and 0 < int(word) <= text.count("\n") + 1 else []
    else:
        matches = [word] if word in named else [name for name in named if name.endswith(f".{word}")]
    if len(matches) != 1:
        raise BadInput(f"`{word}` does not name one theorem of {file}. {nearest(word, matches or named)}")
    return named[matches[0]]


def _reopened(file: Path, text: str, theorem: Declaration, answers: Answers) -> Problem:
    """The theorem's own proof, and what the file goes on to say, may be a solution."""
    statement = up_to_statement(text, theorem) or ""
    return Problem(name="", file=file, select=(theorem.name,), text=statement, reopened=answers)
