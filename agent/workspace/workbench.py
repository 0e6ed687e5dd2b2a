"""What the tools work on, and Lean's reports as the model gets them."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from functools import partial
from typing import TypeVar

from coprover.agent.journal import events
from coprover.agent.models.catalog import TACTICS
from coprover.agent.run.protocol import Indexing
from coprover.agent.run.run import Run
from coprover.agent.settings.declarations import Assist
from coprover.agent.text.excerpts import cut_middle
from coprover.agent.workspace import feedback
from coprover.agent.workspace.advice import Adviser
from coprover.agent.workspace.completion import open_target
from coprover.agent.workspace.session import Session
from coprover.agent.workspace.working_file import WorkingFile
from coprover.lean.patch.patcher import Patcher
from coprover.lean.patch.selection import Trials
from coprover.lean.process.process import LeanFailure
from coprover.lean.server.check import Check
from coprover.lean.server.goals import opened_namespaces, tactic_goals
from coprover.lean.server.scratch import Snippet, at_declaration, in_context
from coprover.lean.server.worker import Worker
from coprover.lean.text.header import parse_header
from coprover.lean.text.positions import Position
from coprover.lean.text.scanner import Declaration
from coprover.lean.validator.records import Verdict, unjudged
from coprover.lean.validator.validator import Validator

ASIDE_SECONDS = 3
"""How long an answer waits for something that it can do without."""
RECHECK_GRACE_SECONDS = 3

T = TypeVar("T")


class Workbench:
    def __init__(self, run: Run, session: Session, file: WorkingFile, by_hand: bool = False) -> None:
        """The calls on a bench that is used `by_hand` are the person's."""
        self._by_hand = by_hand
        self.run = run
        self.state = run.state
        self.session = session
        self.file = file
        self.steady = asyncio.Lock()
        """While it is held, the challenge and its imports stay as they are."""
        self.call_id: str | None = None
        self.has_offered_to_assume = False
        self.submission: events.Submitted | None = None
        """Set by a tool that submits."""
        self.closers: tuple[str, ...] = ()
        """Set by a tool that tries tactics."""

    @property
    def assist(self) -> tuple[Assist, ...]:
        """The help that the model gets. A change waits for the next conversation."""
        return (self.state.active if self.state.stage in ("proving", "judging") else self.state.settings).assist

    @property
    def is_guessing(self) -> bool:
        """Whether the calls are the model-free prover's, none of whose many guesses is worth a long wait."""
        return self.state.active.model == TACTICS and not self._by_hand

    @property
    def imports(self) -> tuple[str, ...]:
        return parse_header(self.file.text).imports

    @property
    def imports_may_be_open(self) -> bool:
        """Whether the file imports anything but Lean's own library and Mathlib, which have no `sorry`."""
        return any(name.partition(".")[0] not in ("Init", "Std", "Lean", "Mathlib") for name in self.imports)

    @property
    def target(self) -> Declaration | None:
        """The one that is being worked on."""
        return open_target(self.state.start.challenge, self.file.text, self.state.file.check)

    async def opened(self) -> tuple[str, ...]:
        """The namespaces in which names resolve at the target. None, if Lean cannot tell at once."""
        with suppress(TimeoutError, LeanFailure):
            async with asyncio.timeout(ASIDE_SECONDS):
                if "scope" in self.assist and (target := self.target):
                    return await self.ask(partial(opened_namespaces, offset=target.keyword_end))
        return ()

    def snippet(self, code: str, after_line: int | None = None) -> Snippet:
        if after_line is None and "scope" in self.assist and (target := self.target):
            return at_declaration(self.file.text, code, target)
        return in_context(self.file.text, code, after_line)

    async def checked(self) -> Check:
        """The first check of the present version that the model may be told."""
        return await (self.file.answered() if "early" in self.assist else self.file.settled())

    def start_indexing(self) -> None:
        """Has the library indexed in the background, unless that has begun."""
        self.session.library.start_indexing(
            self.imports, lambda done, total: self.run.announce(Indexing(done=done, total=total))
        )

    async def ask(self, question: Callable[[Worker], Awaitable[T]]) -> T:
        await self.file.answered()
        self._require_check()
        return await self.session.checker.ask(self.file.text, question)

    async def settled(self) -> Check:
        check = await self.file.settled()
        self._require_check()
        return check

    async def opened_validator(self) -> Validator:
        """The validator, as soon as it knows the challenge's commands."""
        validator = await asyncio.shield(self.session.opening)
        validator.seconds = self.state.settings.check_timeout
        return validator

    async def validator(self) -> Validator:
        self.confirm_challenge(await asyncio.shield(self.session.validator))
        return await self.opened_validator()

    def confirm_challenge(self, validator: Validator) -> None:
        """Records what the skeleton could not show: a failing proof makes its theorem a target, or leaves it open."""
        start = self.state.start
        if start.format == events.FORMAT and validator.challenge != start.challenge:
            self.run.record(events.ChallengeConfirmed(challenge=validator.challenge))
            if added := {t.name for t in validator.challenge.targets} - {t.name for t in start.challenge.targets}:
                self.run.record(events.Flagged(text=f"A target too, since its proof fails: {', '.join(sorted(added))}"))

    async def judge(self) -> tuple[str | None, Verdict]:
        """The person's text with the patch of the working file, whose check has settled, and the verdict on that."""
        file, session = self.state.file, self.session
        text, check, authorship = file.text, file.check, file.authorship
        validator = await self.validator()
        try:
            own = await validator.read_own(authorship.own)
        except LeanFailure as failure:
            return None, unjudged(f"Lean cannot get through the person's own edits. {failure}", "own text")
        try:
            self._require_check()
            reading = await session.reader.read(text)
            trials = Trials(session.lean, session.checker)
            patcher = Patcher(validator.challenge, own, reading, check, authorship.marks, trials)
            patched, verdict = await patcher.judge(validator)
        except LeanFailure as failure:
            return None, unjudged(str(failure))
        # A source may have been saved since it was last built.
        as_built = session.imports.digests_in(session.lean.project.own) if verdict.accepted else {}
        return patched, verdict.model_copy(update={"imports": verdict.imports | as_built})

    def _require_check(self) -> None:
        if self.state.file.failure:
            raise LeanFailure("crash", f"Lean could not check the file. {self.state.file.failure}")

    async def report(self, afresh: bool = False) -> str:
        """The working file's check, as soon as there is one."""
        check = await self.checked()
        file = self.state.file
        if file.failure:
            return f"Lean could not check the file. {file.failure}"
        known = () if afresh else set(feedback.texts_of(self.state.told.last.check))
        self.run.record(events.Reported())
        text = file.text
        await self._warm_validator(check)
        advice = await self.adviser.on_check(text, check, known) | await self._unsaid_goals(check, known)
        return feedback.render(text, check, self.assist, known, advice)

    async def _unsaid_goals(self, check: Check, known: Collection[str]) -> dict[Position, str]:
        """Where a tactic says only that it made no progress, the target that it met."""
        found = {}
        stuck = [e for e in check.errors if "made no progress" in e.text and "⊢" not in e.text and e.text not in known]
        with suppress(TimeoutError, LeanFailure):
            async with asyncio.timeout(ASIDE_SECONDS):
                for error in stuck[:3] if "tactics" in self.assist and not check.is_sketch else ():
                    if goals := await self.ask(partial(tactic_goals, position=error.start)):
                        target = feedback.with_casts(goals[0].rpartition("⊢")[2], self.assist)
                        found[error.start] = f"\n⊢{cut_middle(target, 600)}"
        return found

    async def _warm_validator(self, check: Check) -> None:
        """A file that has lost a `sorry` and gained no error may be submitted next."""
        first, validator = self.state.start.first_check, self.session.validator
        promising = len(check.errors) <= len(first.errors) and len(check.goals) < max(len(first.goals), 1)
        if promising and validator.done() and not validator.cancelled() and not validator.exception():
            await validator.result().warm(self.file.text)

    async def news(self) -> str:
        """What has come of earlier edits since the model was last told. Empty if it is as the model expects."""
        file, told = self.state.file, self.state.told
        last = (told.on_its_way or told.last).check
        if not last.settled:
            # A model usually thinks for longer than this, so the wait is seldom felt.
            with suppress(TimeoutError):
                async with asyncio.timeout(told.last.at + RECHECK_GRACE_SECONDS - time.time()):
                    await self.file.settled()
        if told.reverts:
            return f"{self.reverts('An earlier edit of yours')}\n\n{await self.report()}"
        if not file.settled or file.version != told.last.version or file.failure or told.text is not None:
            return ""
        if (file.check.diagnostics, file.check.goals) == (last.diagnostics, last.goals):
            return ""
        return await self.correction()

    async def correction(self) -> str:
        return f"Lean has now checked the rest of the file, and found a difference. {await self.report()}"

    def reverts(self, subject: str) -> str:
        return "\n".join(f"{subject} was undone. {edit.reason}" for edit in self.state.told.reverts)

    @property
    def adviser(self) -> Adviser:
        session, searches = self.session, "lean_leanexplore" in self.state.active.tools
        # The model-free prover reads no prose.
        assist = () if self.is_guessing else self.assist
        return Adviser(session.library, session.lean.project.has_mathlib, self.file.text, assist, searches, self.opened)
