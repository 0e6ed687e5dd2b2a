"""A check in the words that the model reads: errors first, and nothing that only costs tokens."""

import textwrap
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from typing import TypeVar

from coprover.agent.text.amounts import counted
from coprover.agent.text.brevity import Hypotheses, condensed
from coprover.agent.text.casts import with_first_cast_types, without_cast_types
from coprover.agent.text.excerpts import cut_middle
from coprover.lean.search.records import Hit, Results
from coprover.lean.server.check import Check, Diagnostic, Finding, OpenGoal
from coprover.lean.server.suggestions import is_suggestion, read_suggestion
from coprover.lean.text.positions import Position, lines_of, offset_at, position_at
from coprover.lean.text.scanner import declaration_at

FEEDBACK_CHARACTERS = 32_000
FINDING_CHARACTERS = 3_000
REPEAT_CHARACTERS = 2_500
"""What the model has read before is shown again in full only while all of it fits in this."""

KEPT_FINDINGS = 1_000
KEPT_CHARACTERS = 20_000
"""Code can print without end, and every check goes into the journal and to every viewer."""

SUGGESTIONS_SHOWN = 5
UNCHANGED_LISTED = 8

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


def texts_of(check: Check) -> list[str]:
    return [found.text for found in (*check.diagnostics, *check.goals)]


def render(
    text: str,
    check: Check,
    assist: Collection[str],
    known: Collection[str] = (),
    advice: Mapping[Position, str] = {},
    limit: int = FEEDBACK_CHARACTERS,
    whole: bool = False,
    implied: Collection[OpenGoal] = (),
) -> str:
    """A check as the model reads it. It has read the findings in `known`. `advice` follows the error at that place.

    The `implied` goals are just their theorems' statements.
    """
    is_brief = "brevity" in assist and not whole
    others = [found for found in check.diagnostics if found.severity != "error" and found.text not in known]
    repeated = sum(len(said) for said in texts_of(check) if said in known)
    unchanged = set(known) if is_brief or repeated > REPEAT_CHARACTERS else set()
    size, hypotheses = limit if whole else min(FINDING_CHARACTERS, limit // 3), Hypotheses()

    def block(label: str, found: Finding) -> str:
        line, column = found.start
        place = f"{label} at line {line}, column {column}"
        more = advice.get(found.start, "") if label == "error" else ""
        said = with_casts(found.text.strip(), assist)
        if found.text in unchanged:
            return f"{place}, as before: {cut_middle(_gist(said), 120)}{more}"
        if is_brief:
            said = hypotheses.once(condensed(said))
        source = f"{line}\t{cut_middle(lines_of(text)[line - 1], 300)}\n" if label == "error" else ""
        return f"{place}:\n{source}{cut_middle(said, size)}{more}"

    old_goals = [str(goal.start.line) for goal in check.goals if goal.text in unchanged]
    are_many = is_brief and len(old_goals) > UNCHANGED_LISTED
    ordered = sorted(check.errors, key=_cause_first)
    errors = [block("error", error) for error in (_without_echoes(ordered) if is_brief else ordered)]
    goals = [
        block("sorry", goal)
        for goal in check.goals
        if not (are_many and goal.text in unchanged) and goal not in implied
    ]
    if implied:
        goals.append(f"At lines {', '.join(str(goal.start.line) for goal in implied)}, the goal is the statement.")
    groups = [
        ("error", errors),
        ("goal", [*goals, f"As before, at lines {', '.join(old_goals)}."] if are_many else goals),
        ("other message", [block(found.severity, found) for found in (others if whole else _with_best_few(others))]),
    ]
    parts = [_headline(check, is_brief)]
    for index, (noun, blocks) in enumerate(groups):
        room = limit - sum(len(part) + 2 for part in parts) - 150
        # A flood of errors must leave room for the goals.
        room -= min(room // 3, sum(len(block) + 2 for _, later in groups[index + 1 :] for block in later))
        parts += _within(blocks, room, noun)
    return "\n\n".join(parts)


def with_casts(said: str, assist: Collection[str]) -> str:
    return with_first_cast_types(said) if "casts" in assist else without_cast_types(said)


def _without_echoes(errors: Sequence[Diagnostic]) -> Iterator[Diagnostic]:
    """A tactic that runs on several goals can fail on each in the same way. The goals themselves differ."""
    for _, alike in groupby(
        errors, key=lambda error: (error.start, error.text if "⊢" in error.text else error.text.partition("\n")[0])
    ):
        first, *more = alike
        yield first.model_copy(update={"text": f"{first.text}\n(and {len(more)} more like it)"}) if more else first


def _with_best_few(messages: Sequence[Diagnostic]) -> Iterator[Diagnostic]:
    """`apply?` and `rw?` say one thing in hundreds of messages."""
    for _, at_one_place in groupby(messages, key=lambda found: (found.start, found.end)):
        group = list(at_one_place)
        if len(group) > 1 and any(map(is_suggestion, group)):
            yield group[0].model_copy(update={"text": best_few([found.text for found in group])})
        else:
            yield from group


def best_few(messages: Sequence[str]) -> str:
    """Of the suggestions among the messages of one tactic."""
    found = sorted(filter(None, map(read_suggestion, messages)), key=lambda each: (len(each.goals), len(str(each))))
    if len(found) < 2:
        return "\n".join(messages)
    verdict = "None closes the goal" if found[0].goals else "The first closes the goal"
    best = found[:SUGGESTIONS_SHOWN]
    return "\n".join([f"{verdict}. The best {len(best)} of {len(found)}:", *(cut_middle(str(s), 400) for s in best)])


def _cause_first(error: Finding) -> tuple[int, int]:
    """Goals that a proof leaves unsolved span the whole of it, and follow from the errors within."""
    return error.end.line, -error.start.line


def _headline(check: Check, is_brief: bool) -> str:
    errors = counted(len(check.errors), "error") if check.errors else "No errors"
    goals = f"{counted(len(check.goals), 'goal')} left at `sorry`" if check.goals else "no goal left at a `sorry`"
    if check.settled:
        return f"{errors}, {goals}."
    rest = "The rest is being checked" if check.is_sketch else f"Lines {check.known_from} on are being rechecked"
    return f"{errors}, {goals}. {rest}{'' if is_brief else '; you will be told of any change'}."


def _gist(said: str) -> str:
    _, turnstile, target = said.partition("\n[grind]")[0].rpartition("⊢")
    first = said.partition("\n")[0]
    if not turnstile:
        return first
    return " ".join(f"{'' if ' : ' in first or first.startswith(('⊢', 'case')) else first} ⊢{target}".split())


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
