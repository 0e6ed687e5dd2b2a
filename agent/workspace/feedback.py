"""A check in the words that the model reads: errors first, and nothing that only costs tokens."""

import re
import textwrap
from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

from coprover.agent.text.amounts import counted
from coprover.agent.text.excerpts import cut_middle
from coprover.lean.search.records import Hit, Results
from coprover.lean.server.check import Check, Diagnostic, Finding
from coprover.lean.text.positions import lines_of, offset_at, position_at
from coprover.lean.text.scanner import declaration_at

FEEDBACK_CHARACTERS = 32_000
FINDING_CHARACTERS = 3_000
REPEAT_CHARACTERS = 2_500
"""What the model has read before is shown again in full only while all of it fits in this."""

KEPT_FINDINGS = 1_000
KEPT_CHARACTERS = 20_000
"""Code can print without end, and every check goes into the journal and to every viewer."""

_UNKNOWN_NAME = re.compile(r"(?:[Uu]nknown (?:identifier|constant)|environment does not contain) [`'](\S+)[`']")

F = TypeVar("F", bound=Finding)


def without_noise(text: str, check: Check) -> Check:
    """Drops style warnings, and warnings of a `sorry` whose goal is shown anyway. Of a flood, errors are kept."""
    goal_lines = [goal.start.line for goal in check.goals]

    def is_noise(found: Diagnostic) -> bool:
        if found.severity != "warning" or "deprecated" in found.text:
            return False
        if "sorry" in found.text and (owner := declaration_at(text, offset_at(text, found.start))):
            last = position_at(text, owner.stop - 1).line
            return any(found.start.line <= line <= last for line in goal_lines)
        return "set_option linter." in found.text

    wanted = [found for found in check.diagnostics if not is_noise(found)]
    if len(wanted) > KEPT_FINDINGS:
        *wanted, last = sorted(wanted, key=lambda found: found.severity != "error")[:KEPT_FINDINGS]
        wanted.append(last.model_copy(update={"text": f"{last.text}\n[Cut: further messages are left out.]"}))
        wanted.sort(key=lambda found: found.start)
    return check.model_copy(update={"diagnostics": _shortened(wanted), "goals": _shortened(check.goals)})


def _shortened(findings: Sequence[F]) -> tuple[F, ...]:
    return tuple(
        found.model_copy(update={"text": cut_middle(found.text, KEPT_CHARACTERS)})
        if len(found.text) > KEPT_CHARACTERS
        else found
        for found in findings
    )


def unknown_name(error: Diagnostic) -> str | None:
    found = _UNKNOWN_NAME.search(error.text)
    return found[1] if found else None


def texts_of(check: Check) -> list[str]:
    return [found.text for found in (*check.diagnostics, *check.goals)]


def render(
    text: str,
    check: Check,
    known: Collection[str] = (),
    advice: Mapping[str, str] = {},
    limit: int = FEEDBACK_CHARACTERS,
) -> str:
    """A check as the model reads it. It has read the findings in `known`. `advice` follows the error with that text."""
    others = [found for found in check.diagnostics if found.severity != "error"]
    brief = set(known) if sum(len(said) for said in texts_of(check) if said in known) > REPEAT_CHARACTERS else set()
    size = min(FINDING_CHARACTERS, limit // 3)

    def block(label: str, found: Finding) -> str:
        line, column = found.start
        place = f"{label} at line {line}, column {column}"
        if found.text in brief:
            return f"{place}, as before: {cut_middle(_gist(found), 200)}"
        source = f"{line}\t{cut_middle(lines_of(text)[line - 1], 300)}\n" if label == "error" else ""
        return f"{place}:\n{source}{cut_middle(found.text.strip(), size)}{advice.get(found.text, '')}"

    groups = [
        ("error", [block("error", error) for error in sorted(check.errors, key=_cause_first)]),
        ("goal", [block("sorry", goal) for goal in check.goals]),
        ("other message", [block(found.severity, found) for found in others if found.text not in known]),
    ]
    parts = [_headline(check)]
    for index, (noun, blocks) in enumerate(groups):
        room = limit - sum(len(part) + 2 for part in parts) - 150
        # A flood of errors must leave room for the goals.
        room -= min(room // 3, sum(len(block) + 2 for _, later in groups[index + 1 :] for block in later))
        parts += _within(blocks, room, noun)
    return "\n\n".join(parts)


def _cause_first(error: Finding) -> tuple[int, int]:
    """Goals that a proof leaves unsolved span the whole of it, and follow from the errors within."""
    return error.end.line, -error.start.line


def _headline(check: Check) -> str:
    errors = counted(len(check.errors), "error") if check.errors else "No errors"
    goals = f"{counted(len(check.goals), 'goal')} left at `sorry`" if check.goals else "no goal left at a `sorry`"
    if check.settled:
        return f"{errors}, {goals}."
    rest = (
        "The other proofs are being checked"
        if check.known_from == 1
        else f"Lines {check.known_from} on are being rechecked"
    )
    return f"{errors}, {goals}. {rest}; you will be told of any change."


def _gist(found: Finding) -> str:
    _, turnstile, target = found.text.rpartition("⊢")
    return " ".join((turnstile + target).split()) if turnstile else found.text.strip().partition("\n")[0]


def _within(blocks: list[str], room: int, noun: str) -> list[str]:
    for index, block in enumerate(blocks):
        room -= len(block) + 2
        if room < 0:
            return [*blocks[:index], f"[Cut: {counted(len(blocks) - index, f'further {noun}')}.]"]
    return blocks


def hit_line(hit: Hit) -> str:
    needs = f"  -- {hit.advice}" if hit.advice else ""
    replaces = f"  -- replaces the deprecated {hit.replaces}" if hit.replaces else ""
    return f"{cut_middle(hit.signature, 500)}{needs}{replaces}"


def describe_hits(results: Results) -> str:
    parts = []
    for hit in results.hits:
        doc = textwrap.shorten(hit.doc, 300, placeholder="…")
        line = f"{hit_line(hit)}  -- {hit.module}" if hit.imported else hit_line(hit)
        parts.append(f"{line}\n  {doc}" if doc else line)
    if results.total is not None and results.total > len(results.hits):
        parts.append(f"[Cut: {results.total} match in all. Add a filter to narrow them.]")
    return "\n".join([*(parts or ["No hits."]), *results.notices])
