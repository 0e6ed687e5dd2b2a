"""Making the patch of a working file, and having the patched file judged."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from coprover.lean.patch.parts import Parts
from coprover.lean.patch.selection import Trials, choose
from coprover.lean.server.check import Check
from coprover.lean.server.reading import Reading
from coprover.lean.text.alignment import OwnFile, Typed
from coprover.lean.text.changes import changes
from coprover.lean.text.commands import Range
from coprover.lean.text.positions import offset_at
from coprover.lean.validator.records import Challenge, Target, Verdict, rejected_for_errors
from coprover.lean.validator.validator import Validator

CHANGES_NAMED = 10


class Patcher:
    """The language server has run the model's text, so it only proposes. The validator reads the result anew."""

    def __init__(
        self,
        challenge: Challenge,
        own: OwnFile,
        working: Reading,
        check: Check,
        marks: Sequence[Range],
        trials: Trials,
        earlier: str = "",
    ) -> None:
        """`check` is the settled check of the working text. `earlier` is the person's text that it began from, if
        that is not `own`."""
        self.names = {target.name: _present_name(target, challenge.text, own) for target in challenge.targets}
        """What each target is called in `own`."""
        places = {name: own.places[now] for name, now in self.names.items() if now in own.places}
        self.own = replace(own, places={**own.places, **places}, typed=Typed(working.text, marks) if marks else None)
        self._challenge, self._check, self._trials = challenge, check, trials
        self._parts = parts = Parts(self.own, working, check, marks, earlier)
        self._results = {t.name: parts.result(t.name, challenge.task.allow_disproof) for t in challenge.targets}

    async def patched(self, targets: Collection[str], public: bool = False) -> str:
        """The person's text with what they typed, and with the proofs of these targets."""
        results = [index for name in targets if (index := self._results[name]) is not None]
        return await choose(self._parts, [*results, *(self._asked_for() if targets else ())], self._trials, public)

    async def judge(self, validator: Validator) -> tuple[str | None, Verdict]:
        """The patched text, unless it is rejected at sight, and its verdict."""
        if rejection := self._rejection_at_sight():
            return None, rejection
        text = await self.patched(self._results)
        verdict = await validator.judge(text, self.own)
        if verdict.cause == "errors" and (titles := self._beyond_the_model()):
            reason = f"{titles[0]}, which the person edited, has an error outside a proof. Only they can mend that."
            return text, Verdict(outcome="rejected", cause="own text", reason=f"{reason}\n{verdict.reason}")
        if verdict.cause == "errors" and text != self._parts.working.text:
            verdict = verdict.model_copy(update={"cause": "errors in the patch"})
        if verdict.outcome == "rejected" and (dropped := changes(self.own, self._parts.working)[:CHANGES_NAMED]):
            opening = "What was judged has the person's commands as they wrote them, and so other line numbers."
            verdict = verdict.model_copy(update={"reason": "\n".join([opening, *dropped, verdict.reason])})
        return text, verdict

    def finished(self, rejected: Collection[str] = ()) -> list[str]:
        """The targets that look settled. An answer counts once something about it is proved, or nothing is open."""
        results = {name: index for name, index in self._results.items() if index is not None}
        done = {name: index for name, index in results.items() if name not in rejected and self._is_done(index)}
        holes = {target.name for target in self._challenge.targets if target.kind == "hole"}
        in_doubt = self._parts.closure(index for name, index in results.items() if name not in done)
        confirmed = self._parts.closure(index for name, index in done.items() if name not in holes)
        return [name for name, index in done.items() if name not in holes or index not in in_doubt - confirmed]

    def _beyond_the_model(self) -> list[str]:
        """The person's commands that have come to be broken, and of which no patch takes any change."""
        own, parts = self.own, self._parts
        return [
            own.title(index)
            for index in sorted(own.broken - own.unfinished)
            if own.source(index) not in self._challenge.text and parts.partners.get(index) not in parts.persons
        ]

    def _asked_for(self) -> list[int]:
        """The lemmas that the person stated or worked on during the run, and that are now proved."""
        parts, challenge = self._parts, self._challenge
        targets = set(map(parts.of_target, self._results))
        given = set(map(parts.of_target, (*challenge.others_open, *challenge.assumed)))
        found = (parts.partners.get(own_index) for own_index in self.own.unfinished)
        return [
            index
            for index in found
            if index is not None
            and index not in targets
            and self._is_done(index)
            and (index not in given or parts.is_marked(parts.working.commands[index].range))
        ]

    def _is_done(self, index: int) -> bool:
        parts, waiting = self._parts, [index]
        seen = {parts.of_target(name) for name in self._challenge.assumed}
        for step in waiting:
            if step not in seen:
                if parts.states[step] in ("has sorry", "has error"):
                    return False
                seen.add(step)
                waiting += parts.working.facts[step].uses
        return True

    def _rejection_at_sight(self) -> Verdict | None:
        """The server's word is enough to reject a file, though never to accept one."""
        parts, working = self._parts, self._parts.working
        results = {name: index for name, index in self._results.items() if index is not None}
        missing, needed = self._results.keys() - results.keys(), parts.closure(results.values())
        errors = [
            (error.start.line, error.text)
            for error in self._check.errors
            if missing or working.index_at(offset_at(working.text, error.start)) in needed
        ]
        if errors := self._challenge.new_errors(working.text, errors):
            return rejected_for_errors(errors)
        if missing:
            reason = f"`{min(missing)}` is missing. Every target must stay, under its full name and with its statement."
            return Verdict(outcome="rejected", cause="missing", reason=reason)
        if names := [f"`{name}`" for name, index in results.items() if parts.states[index] == "has sorry"]:
            return Verdict(
                outcome="rejected", cause="open", reason=f"There is still a `sorry` in {', '.join(names)}. Finish it."
            )
        return None


def _present_name(target: Target, challenge: str, own: OwnFile) -> str:
    """The target's name in `own`. Lean numbers what has no name, so that is found by its statement."""
    if own.text == challenge or any(w.name == target.name for command in own.commands for w in command.declarations):
        return target.name
    rows = challenge.split("\n")
    above, source = "\n".join(rows[: target.first_line - 1]), "\n".join(rows[target.first_line - 1 : target.last_line])
    alike, earlier = [], 0
    for index, command in enumerate(own.commands):
        for written in command.declarations:
            if written.body and not written.name:
                words = own.text[written.bare.start : written.body.start].split()
                statement = re.compile(r"\s+".join(map(re.escape, words)) + r"\s*(?::=|\||where)")
                if statement.search(source):
                    alike.append(index)
                    earlier = len(statement.findall(above))
    if not alike or own.places.get(target.name) == (place := alike[min(earlier, len(alike) - 1)]):
        return target.name
    return next((name for name, index in own.places.items() if index == place), target.name)
