"""Tidying a finished proof with no model, and measuring it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from coprover.agent.journal.events import Size
from coprover.agent.text import tidying
from coprover.agent.text.proposals import code_end, top_of
from coprover.agent.workspace.workbench import Workbench
from coprover.lean.process.process import LeanFailure
from coprover.lean.server.check import Diagnostic
from coprover.lean.server.sketch import Sketch
from coprover.lean.server.suggestions import is_suggestion, suggestions
from coprover.lean.text import splices
from coprover.lean.text.commands import Range
from coprover.lean.text.lexer import code_only
from coprover.lean.text.positions import offset_at
from coprover.lean.text.scanner import body_start, declarations
from coprover.lean.text.splices import Splice
from coprover.lean.validator.records import Challenge

MAX_TRIALS = 300
"""For one declaration in one step."""
SLOWER = 1.1
"""A proof that needs this much more work without something had a use for it."""
SPARE_HEARTBEATS = 50


class Part(NamedTuple):
    """A declaration of the patch."""

    top: int
    editable: Range
    """A target's proof, or all of a helper."""


def parts_of(challenge: Challenge, text: str) -> list[Part]:
    targets, given = {t.name for t in challenge.targets}, {found.name for found in declarations(challenge.text)}
    parts = []
    for found in declarations(text):
        whole = Range(found.start, code_end(text, found))
        is_target = found.name in targets or (not found.name and whole.of(text) not in challenge.text)
        if is_target or found.name not in given:
            start = body_start(text, found) or whole.stop if is_target else whole.start
            parts.append(Part(top_of(text, found), Range(start, whole.stop)))
    return parts


async def size_of(bench: Workbench, text: str) -> Size:
    parts = parts_of(bench.state.start.challenge, text)
    code = [part.editable.of(code_only(text)) for part in parts]
    sketches = [await _sketch(bench, text, part) for part in parts]
    measured = [each for each in sketches if each]
    return Size(
        lines=sum(bool(line.strip()) for each in code for line in each.split("\n")),
        characters=sum(len("".join(each.split())) for each in code),
        heartbeats=sum(each.heartbeats for each in measured) if measured == sketches else None,
        warnings=sum(len(list(_warnings(each, part))) for each, part in zip(sketches, parts, strict=True) if each),
        unused=tuple(pair for each in measured for pair in each.unused),
    )


async def with_suggestions(bench: Workbench) -> str:
    """With what `exact?` and its kin have found in their place."""
    check, text = await bench.settled(), bench.file.text
    places = [part.editable for part in parts_of(bench.state.start.challenge, text)]
    edit: dict[int, Splice] = {}
    for line in dict.fromkeys(found.start.line for found in check.diagnostics if is_suggestion(found)):
        for splice in await bench.ask(partial(suggestions, line=line)):
            if any(place.holds(Range(splice.start, splice.stop)) for place in places):
                edit.setdefault(splice.start, splice)
    return splices.apply(text, sorted(edit.values())) if text == bench.file.text else bench.file.text


async def without_unused(bench: Workbench) -> str:
    text = await _thinned(bench, bench.file.text, lambda text, place, _: tidying.without_facts(text, place))
    return await _thinned(bench, text, lambda text, place, _: tidying.without_hints(text, place))


async def without_warnings(bench: Workbench) -> str:
    return await _thinned(bench, bench.file.text, tidying.without_warnings, clears_warnings=True)


async def _thinned(
    bench: Workbench,
    text: str,
    guess: Callable[[str, Range, list[Diagnostic]], Iterable[Splice]],
    clears_warnings: bool = False,
) -> str:
    """From the last guess to the first, since what a later step no longer uses may then go too."""
    for part in reversed(parts_of(bench.state.start.challenge, text)):
        if not clears_warnings and not list(guess(text, part.editable, [])):
            continue
        known, failed, bound = await _sketch(bench, text, part), set[Splice](), len(text)
        allowed = known.heartbeats * SLOWER + SPARE_HEARTBEATS if known else 0
        for _ in range(MAX_TRIALS):
            warnings = list(_warnings(known, part)) if known else []
            guesses = [
                each for each in guess(text, part.editable, warnings) if each.start <= bound and each not in failed
            ]
            if not (known and guesses):
                break
            splice = max(guesses, key=lambda each: each.start)
            bound, changed = splice.start, splices.apply(text, [splice])
            changed_part = Part(part.top, Range(part.editable.start, part.editable.stop + splice.growth))
            found = await _sketch(bench, changed, changed_part, None if clears_warnings else int(allowed))
            holds = found and not (found.check.errors or found.check.goals) and found.heartbeats <= allowed
            if found and holds and not (clears_warnings and len(list(_warnings(found, changed_part))) >= len(warnings)):
                text, part, known, failed = changed, changed_part, found, set()
            else:
                failed.add(splice)
    return text


def _warnings(sketch: Sketch, part: Part) -> Iterator[Diagnostic]:
    for found in sketch.check.diagnostics:
        if found.severity == "warning" and offset_at(sketch.text, found.start) >= part.editable.start:
            yield found


async def _sketch(bench: Workbench, text: str, part: Part, heartbeats: int | None = None) -> Sketch | None:
    """The part on the skeleton of what is above it. None if Lean cannot tell."""
    with suppress(LeanFailure):
        async with bench.session.scratch.borrow() as checker:
            # A tactic that has lost a fact can search for long before it fails.
            limit = f"set_option maxHeartbeats {heartbeats} in " if heartbeats else ""
            whole = f"{text[: part.top]}{limit}{text[part.top : part.editable.stop]}\n"
            return await checker.sketch_end(whole, part.top, checker.seconds, is_aside=False, finds_unused=True)
    return None
