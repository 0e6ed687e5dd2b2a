"""Each declaration's state, from Lean's messages and from the axioms that Lean says it rests on."""

import re

from coprover.lean.check import Check, Entry
from coprover.lean.checker import Checker
from coprover.lean.declarations import declarations, sorry_offsets
from coprover.lean.lexer import NAME, code_only
from coprover.lean.positions import changed_span, position_at
from coprover.lean.worker import Worker

STANDARD_AXIOMS = {"propext", "Classical.choice", "Quot.sound"}
_AXIOM_LIST = re.compile(r"\[([^\[\]]*)\]\s*\Z")


class Outliner:
    """What a declaration rests on changes only with the text up to its end, so Lean is asked about the others alone."""

    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self._last: tuple[str, dict[str, set[str]]] = "", {}

    async def outline(self, text: str, check: Check) -> list[Entry]:
        """`check` is the settled check of `text`."""
        old, axioms = self._last
        if text != old:
            found, same = declarations(text), changed_span(old, text)[0]
            kept = {each.name for each in found if each.stop < same and not each.mutual}
            asked = [each.name for each in found if each.name and each.name not in kept]
            axioms = {name: axioms[name] for name in kept & axioms.keys()} | await _axioms(self._checker, text, asked)
            self._last = text, axioms
        return _entries(text, check, axioms)


def _entries(text: str, check: Check, axioms: dict[str, set[str]]) -> list[Entry]:
    found, code = declarations(text), code_only(text)
    error_lines = {error.start.line for error in check.errors}
    entries: list[Entry] = []
    unfinished: set[str] = set()
    for declaration in found:
        body = code[declaration.start : declaration.stop].rstrip()
        first = position_at(text, declaration.start).line
        last = first + body.count("\n")
        used = axioms.get(declaration.name)
        if used is None:
            # Lean cannot be asked about what has no name, so that goes by the names which it mentions.
            rests_on_sorry = any(unfinished.intersection(name.split(".")) for name in re.findall(NAME, body))
        else:
            rests_on_sorry = "sorryAx" in used
        entry = Entry(kind=declaration.kind, name=declaration.name, first_line=first, last_line=last, state="proved")
        if error_lines.intersection(range(first, last + 1)):
            entry = entry.model_copy(update={"state": "has error"})
        elif (rests_on_sorry or used is None) and sorry_offsets(text, declaration.start, declaration.stop):
            entry = entry.model_copy(update={"state": "has sorry"})
        elif rests_on_sorry:
            entry = entry.model_copy(update={"state": "depends on sorry"})
        elif used:
            entry = entry.model_copy(update={"extra_axioms": tuple(sorted(used - STANDARD_AXIOMS))})
        if entry.state != "proved":
            unfinished.add(declaration.name.rpartition(".")[2])
        entries.append(entry)
    return entries


async def _axioms(checker: Checker, text: str, names: list[str]) -> dict[str, set[str]]:
    # Appending changes nothing before it, so Lean checks only the new lines.
    base = text if text.endswith("\n") else text + "\n"
    first_line = base.count("\n") + 1
    questions = "".join(f"#print axioms _root_.{name}\n" for name in names)
    answers: dict[str, set[str]] = {}
    for message in await checker.ask_about(base + questions, Worker.diagnostics):
        if message.severity == "info" and 0 <= (index := message.start.line - first_line) < len(names):
            listed = _AXIOM_LIST.search(message.text)
            answers[names[index]] = (
                set(re.findall(r"[^,\s]+", re.sub(r"\.\{.*?\}", "", listed[1]))) if listed else set()
            )
    return answers
