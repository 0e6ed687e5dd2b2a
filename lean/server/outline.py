"""Each declaration's state, from Lean's messages and from the axioms that Lean says it rests on."""

from collections.abc import Iterable
from typing import Literal

from coprover.lean.server.check import Check, Entry, Finding
from coprover.lean.server.reading import Reading
from coprover.lean.text.commands import Parsed
from coprover.lean.text.positions import offset_at, position_at
from coprover.lean.text.scanner import PROOF_KINDS

STANDARD_AXIOMS = {"propext", "Classical.choice", "Quot.sound"}

ProofState = Literal["proved", "has sorry", "depends on sorry", "has error"]


def commands_with(parsed: Parsed, findings: Iterable[Finding]) -> set[int]:
    return {parsed.index_at(offset_at(parsed.text, finding.start)) for finding in findings}


def states(reading: Reading, check: Check) -> list[ProofState]:
    """One for each command. `check` is the settled check of the text."""
    with_errors, with_goals = commands_with(reading, check.errors), commands_with(reading, check.goals)
    found: list[ProofState] = []
    for index, facts in reading.facts.items():
        # An example leaves no constant behind, so it goes by its goals and by the names that it mentions.
        leans = not facts.declares and any(found[named] != "proved" for named in facts.names)
        if index in with_errors:
            found.append("has error")
        elif facts.has_sorry or (index in with_goals and not facts.declares):
            found.append("has sorry")
        else:
            found.append("depends on sorry" if leans or "sorryAx" in facts.axioms else "proved")
    return found


def outline(reading: Reading, check: Check) -> list[Entry]:
    entries = []
    for index, state in enumerate(states(reading, check)):
        command, facts = reading.commands[index], reading.facts[index]
        parts = [(written.keyword, written.name, written.bare) for written in command.declarations]
        if not parts and facts.declares:
            parts = [(reading.source(index).split()[0], "", command.range)]
        if len(parts) == 1 and parts[0][0] in PROOF_KINDS and parts[0][1] in facts.declares:
            # Such as the twin that `@[to_additive]` makes.
            parts += [(parts[0][0], name, parts[0][2]) for name in facts.declares if name != parts[0][1]]
        for keyword, name, place in parts:
            first, last = (position_at(reading.text, offset).line for offset in place)
            extra = tuple(sorted(set(facts.axioms) - STANDARD_AXIOMS)) if state == "proved" else ()
            name = name or next(iter(facts.declares), "")
            entries.append(
                Entry(kind=keyword, name=name, first_line=first, last_line=last, state=state, extra_axioms=extra)
            )
    return entries
