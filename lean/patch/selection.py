"""Choosing the least of a working file with which its proofs hold. Where the kernel cannot tell, Lean tries it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from dataclasses import dataclass, replace

from coprover.lean.patch import naming
from coprover.lean.patch.parts import Parts
from coprover.lean.patch.rendering import Selection, render
from coprover.lean.process.process import Lean, LeanFailure
from coprover.lean.server.check import Diagnostic
from coprover.lean.server.checker import Checker
from coprover.lean.server.worker import Worker
from coprover.lean.text import splices
from coprover.lean.text.header import parse_header
from coprover.lean.validator.records import lines_of_commands

MAX_TRIALS = 40
"""Past this many, a command that might be left out stays."""


@dataclass(frozen=True)
class Trials:
    """Asks Lean whether a text compiles. `checker` has the working file, and so all that comes before the patch."""

    lean: Lean
    checker: Checker

    async def errors(self, working: str, text: str) -> list[Diagnostic]:
        if text[: parse_header(text).end] == working[: parse_header(working).end]:
            found = await self.checker.ask_about(text, Worker.diagnostics)
        else:
            other = Checker(self.lean, self.checker.seconds)
            try:
                found = await other.ask_about(text, Worker.diagnostics)
            finally:
                await other.close()
        return [message for message in found if message.severity == "error"]


async def choose(parts: Parts, results: Collection[int], trials: Trials, public: bool = False) -> str:
    """The person's text with these commands of the working file. If none of the ways holds, the fullest."""
    needed = parts.closure([*results, *parts.persons])
    doubtful = parts.doubtful(needed)
    # A disproof is a result, and no helper.
    shown = frozenset(range(len(parts.working.commands)) if public else filter(parts.is_added, results))
    holds = _remembering(parts, trials)
    least, most = Selection(needed, shown), Selection(parts.closure([*needed, *doubtful]), shown, repeats_context=True)
    is_plain = _text(parts, least) == _text(parts, most) and not any(map(parts.inner_helpers, needed))
    if is_plain and _text(parts, least) in (parts.working.text, parts.own.text):
        return _text(parts, least)
    async for base in _visibilities(parts, most, trials):
        for choice in (replace(base, kept=needed, repeats_context=False), replace(base, repeats_context=False), base):
            if await holds(choice):
                thinned = await _thinned(parts, choice, needed, doubtful, holds)
                return _text(parts, await _without_inner_helpers(parts, thinned, {*results, *parts.persons}, holds))
    return _text(parts, most)


def _text(parts: Parts, choice: Selection) -> str:
    return splices.apply(parts.own.text, render(parts, choice))


def _remembering(parts: Parts, trials: Trials) -> Callable[[Selection], Awaitable[bool]]:
    known: dict[str, bool] = {}
    broken = [parts.own.source(index) for index in parts.own.broken]

    async def holds(choice: Selection) -> bool:
        edit = render(parts, choice)
        # What follows the patch cannot be why it needs something.
        end = parts.own.gap_before(parts.own.index_at(edit[-1].stop) + 1).stop if edit else 0
        text = splices.apply(parts.own.text[:end], edit)
        if text not in known:
            try:
                errors = await trials.errors(parts.working.text, text)
            except LeanFailure:
                known[text] = False
            else:
                tolerated = list(lines_of_commands(broken, text))
                known[text] = all(any(error.start.line in lines for lines in tolerated) for error in errors)
        return known[text]

    return holds


async def _visibilities(parts: Parts, choice: Selection, trials: Trials) -> AsyncIterator[Selection]:
    """The selection with every helper private, then with those public that a definition shows, then with all public."""
    yield choice
    for helpers in (parts.exposed(choice.kept), frozenset(filter(parts.added_members, choice.kept))):
        if helpers - choice.public:
            yield await _with_public(parts, choice, helpers - choice.public, trials)


async def _with_public(parts: Parts, choice: Selection, helpers: frozenset[int], trials: Trials) -> Selection:
    text = parts.working.text
    names = [w.name for i in helpers for w in parts.added_members(i) if w.visibility and w.name]
    new_names = await asyncio.to_thread(naming.free_names, trials.lean.project, names, text)
    references = await trials.checker.ask_about(text, Worker.references) if new_names else {}
    renames = tuple(sorted(set(naming.renames(text, references, new_names))))
    return replace(choice, public=choice.public | helpers, new_names=new_names, renames=renames)


async def _thinned(
    parts: Parts,
    choice: Selection,
    needed: frozenset[int],
    doubtful: list[int],
    holds: Callable[[Selection], Awaitable[bool]],
) -> Selection:
    left = [index for index in doubtful if index in choice.kept]
    for index in left[:MAX_TRIALS]:
        fewer = [other for other in left if other != index]
        thinner = replace(choice, kept=parts.closure([*needed, *fewer]))
        if thinner.kept == choice.kept or await holds(thinner):
            choice, left = thinner, fewer
    return choice


async def _without_inner_helpers(
    parts: Parts, choice: Selection, wanted: Collection[int], holds: Callable[[Selection], Awaitable[bool]]
) -> Selection:
    """Leaves out those that are not needed, and then the helpers that only they used."""
    kept = sorted(choice.kept, reverse=True)
    for place in [place for index in kept for place in parts.inner_helpers(index)][:MAX_TRIALS]:
        thinner = replace(choice, omitted=(*choice.omitted, place))
        if not choice.omits(place) and await holds(thinner):
            choice = thinner
    used = parts.closure(index for index in kept if any(map(choice.omits, parts.inner_helpers(index))))
    for index in [index for index in kept if index in used and parts.is_added(index)][:MAX_TRIALS]:
        thinner = replace(choice, kept=choice.kept - {index})
        if index not in wanted and await holds(thinner):
            choice = thinner
    return choice
