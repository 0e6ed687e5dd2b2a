"""The validator: one process runs a file and writes out its declarations, and another judges what was written."""

import asyncio
import hashlib
import json
import time
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from functools import partial
from typing import Self

from pydantic import ValidationError

from coprover.lean.errors import BadInput, EnvironmentFault
from coprover.lean.process.process import Lean, LeanFailure
from coprover.lean.program.build import build
from coprover.lean.project.imports import ImportStamp, bad_import
from coprover.lean.record import Record
from coprover.lean.tasks import call_off
from coprover.lean.text.alignment import OwnFile, align
from coprover.lean.text.changes import changes
from coprover.lean.text.header import parse_header
from coprover.lean.text.lexer import code_only
from coprover.lean.text.positions import changed_span
from coprover.lean.text.scanner import patience
from coprover.lean.validator.compilation import Compilation, familiar
from coprover.lean.validator.program import Program, ProgramEnded
from coprover.lean.validator.reading import read_own
from coprover.lean.validator.records import Cause, Challenge, Task, Verdict, rejected_for_errors, unjudged
from coprover.lean.validator.standby import Standby, Start
from coprover.lean.validator.survey import Inspection

REASON_CHARACTERS = 16_000
# Fewer lines compile in about the time that it takes to start another Lean.
LONG_LINES = 150

Widening = tuple[tuple[int, tuple[int, ...]], ...]
"""Spans of the challenge, each with the further section variables that its definition takes in."""


class Ruling(Record):
    """The judge's answer."""

    rejection: str | None = None
    proved: tuple[str, ...] = ()
    disproved: tuple[str, ...] = ()
    axioms: tuple[str, ...] = ()
    assumed: tuple[str, ...] = ()
    answers: tuple[tuple[str, str], ...] = ()
    warnings: tuple[str, ...] = ()


def _header_words(text: str) -> list[str]:
    return code_only(text[: parse_header(text).end]).split()


def _rejected(cause: Cause, reason: str) -> Verdict:
    cut = "\n(cut short)" if len(reason) > REASON_CHARACTERS else ""
    return Verdict(outcome="rejected", cause=cause, reason=reason[:REASON_CHARACTERS].strip() + cut)


async def _stale(stamps: tuple[ImportStamp, ...]) -> Verdict | None:
    if changed := [module for stamp in stamps for module in await stamp.built.changed()]:
        return unjudged(f"The import `{changed[0]}` changed after the original was read. Build it, and start again.")
    return None


def _listed(names: tuple[str, ...]) -> str:
    return ", ".join(f"`{name}`" for name in names)


class Validator:
    """Judges any number of submissions against one challenge. `seconds` limits each verdict."""

    challenge: Challenge
    original: OwnFile
    """The challenge's commands."""
    _compiled: Compilation
    _stamp: ImportStamp

    def __init__(self, lean: Lean, text: str, seconds: float, widening: Widening = (), trusted: bool = True) -> None:
        self._lean, self._text, self.seconds = lean, text, seconds
        self._widening, self._trusted = widening, trusted
        self._confirming: asyncio.Task[None] | None = None
        self._own: tuple[str, asyncio.Task[OwnFile]] | None = None
        self._latest = text
        self._compilers, self._judges = Standby(), Standby()
        self._briefing: list[bytes] = []
        self._head_starts: dict[str, Program] = {}

    @classmethod
    async def open(
        cls,
        lean: Lean,
        text: str,
        task: Task,
        seconds: float,
        expected: str | None = None,
        trusted: bool = True,
        from_skeleton: bool = False,
    ) -> Self:
        """Compiles the challenge and tries the judge. An `expected` submission is compiled meanwhile, if that pays.

        A challenge that holds a model's text is not `trusted`: its compiler then serves no submission.
        `from_skeleton`, it returns once the statements are read, and `challenge` is provisional until `confirmed`.
        """
        text = text.replace("\r\n", "\n")
        if problem := await bad_import(lean.project, parse_header(text)):
            raise BadInput(problem)
        await build(lean)
        validator = cls(lean, text, seconds, trusted=trusted)
        validator._stamp = await ImportStamp.of(lean.project, text)
        try:
            await (validator._load_quickly(task) if from_skeleton else validator._load(task, expected))
        except BaseException:
            await validator.close()
            raise
        return validator

    async def confirmed(self) -> None:
        """Waits until all of the challenge is compiled. Raises what `open` would have."""
        if self._confirming:
            await asyncio.shield(self._confirming)

    async def warm(self, text: str | None = None) -> None:
        """Gets ready for `text`, by default the latest submission, in the background."""
        text = self._latest if text is None else text
        if not await bad_import(self._lean.project, parse_header(text)):
            key, start = await self._compiler_for(text)
            self._compilers.prepare(key, partial(self._primed, start, changed_span(self._text, text)[0]))
            self._judges.prepare(*await self._judge_for(text))

    async def read_own(self, text: str) -> OwnFile:
        """The commands of another version of the person's text. Raises `LeanFailure` if Lean cannot read it."""
        if text == self._text:
            return self.original
        if self._own is None or self._own[0] != text or (self._own[1].done() and self._own[1].exception()):
            await self._forget_own()
            self._own = text, asyncio.create_task(read_own(self._lean, text, self.seconds))
        # Whoever gives up waiting leaves the work to the next who asks.
        return await asyncio.shield(self._own[1])

    async def _forget_own(self) -> None:
        if self._own:
            (_, reading), self._own = self._own, None
            await call_off(reading)

    async def judge(self, text: str, own: OwnFile | None = None) -> Verdict:
        """Changed commands and code are those that differ from `own`, by default the challenge."""
        await self.confirmed()
        began = time.monotonic()
        text = text.replace("\r\n", "\n")
        if problem := await bad_import(self._lean.project, parse_header(text)):
            return _rejected("imports", problem)
        self._latest = text
        stamps = (self._stamp, await ImportStamp.of(self._lean.project, text))
        try:
            async with asyncio.timeout(self.seconds):
                verdict = await _stale(stamps) or await self._judge(text, own or self.original)
        except TimeoutError:
            verdict = unjudged(f"It took more than {self.seconds:g} s. Make the slowest proofs cheaper.")
        except (LeanFailure, EnvironmentFault) as failure:
            verdict = unjudged(str(failure))
        basis = await basis_of(self._lean, self._text, text) if verdict.accepted else ""
        verdict = await _stale(stamps) or verdict
        package = self._lean.project.own
        imports = stamps[1].digests_in(package) | stamps[0].digests_in(package) if verdict.accepted else {}
        return verdict.model_copy(update={"seconds": time.monotonic() - began, "basis": basis, "imports": imports})

    async def close(self) -> None:
        await call_off(self._confirming)
        owned: list[Standby | Program] = [self._compilers, self._judges, *self._head_starts.values()]
        await asyncio.gather(self._forget_own(), *(holder.close() for holder in owned))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _compiler_for(self, text: str) -> tuple[Hashable, Start]:
        """How to start one, after a key that is equal whenever an earlier one would do."""
        header = parse_header(text)
        key = (*_header_words(text), header.imports, (await ImportStamp.of(self._lean.project, text)).built)
        return key, partial(Program.start, self._lean, "compile", text[: header.end])

    async def _judge_for(self, text: str) -> tuple[Hashable, Start]:
        """The judge has the challenge's imports too, so a submission cannot drop one and redefine what it held."""
        original = parse_header(self._text)
        imports = [f"import {name}" for name in dict.fromkeys([*original.imports, *parse_header(text).imports])]
        header = "\n".join(["prelude", *imports] if "prelude" in _header_words(self._text) else imports)

        async def start() -> Program:
            judge = await Program.start(self._lean, "judge", header)
            judge.send(*self._briefing)
            return judge

        return (header, (await ImportStamp.of(self._lean.project, header)).built), start

    async def _compile(self, text: str, known: list[str], with_variables: bool) -> Program:
        compiler = await self._compilers.take(*await self._compiler_for(text))
        common = len(text[: changed_span(self._text, text)[0]].encode())
        request = {"text": text, "familiar": known, "with_variables": with_variables, "common_bytes": common}
        compiler.send_json({"is_challenge": False, **request})
        return compiler

    async def _gains_by_head_start(self, submission: str) -> bool:
        if await bad_import(self._lean.project, parse_header(submission)):
            return False
        apart = self._text.count("\n", changed_span(self._text, submission)[0] if self._trusted else 0)
        return apart > LONG_LINES or _header_words(submission) != _header_words(self._text)

    @asynccontextmanager
    async def _loading(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self.seconds):
                yield
        except TimeoutError:
            message = f"Lean did not get through the original file in {self.seconds:g} s. Raise --check-timeout."
            raise EnvironmentFault(message) from None
        except (LeanFailure, ProgramEnded) as failure:
            message = f"The validator failed on the original file. Run `coprover doctor --self-test`.\n{failure}"
            raise EnvironmentFault(message) from None

    async def _load(self, task: Task, expected: str | None = None) -> None:
        if expected is not None and await self._gains_by_head_start(expected):
            self._head_starts[expected] = await self._compile(expected, [], with_variables=True)
        async with self._loading(), self._judges.borrow(*await self._judge_for(self._text)) as judge:
            await self._survey(task)
            judge.send(*self._briefing, b"inspect")
            if not await judge.imports_load():
                raise ProgramEnded(judge.printed)
            self._compiled.survey.refuse_imports(Inspection.model_validate_json(await judge.receive()))

    async def _load_quickly(self, task: Task) -> None:
        """Nothing is refused on the skeleton's word. The judge is asked only where Lean's own answers raise a doubt."""
        try:
            async with self._loading():
                await self._survey(task, is_skeleton=True)
            is_sure = not self._compiled.survey.needs_judge(self.challenge)
        except BadInput:
            is_sure = False
        if not is_sure:
            # The judge is briefed once, on the whole.
            self._briefing = []
            await self._load(task)
            return
        self._confirming = asyncio.create_task(self._confirm(task))
        if (await asyncio.wait([self._confirming], timeout=patience(self._text)))[0]:
            self._confirming.result()

    async def _confirm(self, task: Task) -> None:
        if self._compiled.survey.is_skeleton:
            async with self._loading():
                await self._survey(task)
        self._judges.prepare(*await self._judge_for(self._text))

    async def _survey(self, task: Task, is_skeleton: bool = False) -> None:
        text, self._briefing = self._text, []
        async with self._compilers.borrow(*await self._compiler_for(text)) as compiler:
            compiler.send_json(
                {"text": text, "is_challenge": True, "widened": self._widening, "is_skeleton": is_skeleton}
            )
            compiler.send_json([])
            if not await compiler.imports_load():
                raise BadInput(f"The imports do not load. Fix them, or run `lake build`.\n{compiler.printed}")
            began = time.monotonic()
            compiled = await Compilation.receive(compiler, text)
            declarations = [line async for line in compiler.declarations()]
            # The longer it took to compile, the longer its state is worth its memory.
            self._compilers.worth = max(time.monotonic() - began, 1)
            if not (self._trusted or compiled.survey.is_skeleton):
                await compiler.close()
        self.challenge = compiled.survey.challenge(text, task)
        self._compiled, self.original = compiled, compiled.as_own()
        self._briefing = [compiled.survey.brief(self.challenge), *declarations, b""]

    async def _primed(self, start: Start, common: int) -> Program:
        """A compiler that is compiling the start of the challenge, so that a submission can go on from there."""
        compiler = await start()
        if self._trusted and common > parse_header(self._text).end:
            compiler.send_json(
                {"text": self._text[:common], "is_challenge": True, "widened": self._widening, "is_quiet": True}
            )
            compiler.send_json([])
        return compiler

    async def _judge(self, text: str, own: OwnFile) -> Verdict:
        key, start_judge = await self._judge_for(text)
        self._judges.prepare(key, start_judge)
        may_widen = any(span.spare_variables for span in self._compiled.survey.spans)
        try:
            async with self._head_starts.pop(text, None) or await self._compile(
                text, familiar(own), may_widen
            ) as compiler:
                compiler.send_json([target.name for target in self.challenge.targets if target.kind == "hole"])
                compiler.end_input()
                if not await compiler.imports_load():
                    return _rejected("imports", f"The imports do not load.\n{compiler.printed}")
                compiled = await Compilation.receive(compiler, text, self._compiled)
                errors = [(error.line, error.text) for span in compiled.survey.spans for error in span.errors]
                if new_errors := self.challenge.new_errors(text, errors):
                    return rejected_for_errors(new_errors)
                if may_widen and not self._widening and (widening := self._widening_for(compiled)):
                    return await self._judge_widened(text, own, widening)
                async with self._judges.borrow(key, start_judge) as judge:
                    if not await judge.imports_load():
                        return _rejected(
                            "imports", f"The imports clash with the original's. Keep those.\n{judge.printed}"
                        )
                    judge.send(b"judge", b"%d" % self._compiled.survey.spans_before(compiled.shared_bytes))
                    async for line in compiler.declarations():
                        judge.send(line)
                        await judge.drain()
                    judge.send(b"")
                    verdict = await _ruling(judge)
        except (ProgramEnded, ValidationError):
            return _rejected(
                "sabotage", "The file stopped Lean, or wrote over its output. Remove the code that does so."
            )
        return self._with_warnings(verdict, compiled, own, keeps_errors=bool(errors)) if verdict.accepted else verdict

    def _with_warnings(self, verdict: Verdict, compiled: Compilation, own: OwnFile, keeps_errors: bool) -> Verdict:
        code = compiled.foreign_code(own)
        # What the person has typed since their text was read would pass for a change.
        warnings = [*([] if own.typed else changes(own, compiled.parsed)), *map(str, code)]
        if warnings and self.challenge.task.strict:
            return _rejected(
                "strict", "\n".join(["Strict checking allows no code, and no change but to what is open.", *warnings])
            )
        if keeps_errors:
            warnings.append("The file still has errors that the original had.")
        return verdict.model_copy(update={"warnings": (*verdict.warnings, *warnings), "code": code})

    def _widening_for(self, submission: Compilation) -> Widening:
        """Lean gives a definition the section variables that its value uses, and an open one uses none yet."""
        pairs = align(self.original, submission.parsed)
        taken = dict(zip(submission.places(), (span.variables for span in submission.survey.spans), strict=True))
        spans = enumerate(zip(self._compiled.places(), self._compiled.survey.spans, strict=True))
        return tuple(
            (number, used)
            for number, (place, span) in spans
            if (used := tuple(spare for spare in span.spare_variables if spare in taken.get(pairs.get(place, -1), ())))
        )

    async def _judge_widened(self, text: str, own: OwnFile, widening: Widening) -> Verdict:
        # An instance's generated name changes with its variables, and its line does not.
        task = self.challenge.task.model_copy(
            update={"select": tuple(str(t.last_line) for t in self.challenge.targets), "is_renewed": False}
        )
        async with Validator(self._lean, self._text, self.seconds, widening, trusted=False) as widened:
            widened._stamp = self._stamp
            try:
                await widened._load(task)
            except BadInput as error:
                return _rejected(
                    "ruling", f"With the section variables that you use, the original does not compile. {error}"
                )
            return await widened._judge(text, own)


async def _ruling(judge: Program) -> Verdict:
    try:
        answer = await judge.receive()
    except ProgramEnded as ended:
        raise LeanFailure("crash", f"The judge stopped. {ended}") from None
    ruling = Ruling.model_validate_json(answer)
    if ruling.rejection is not None:
        return _rejected("ruling", ruling.rejection)
    settled = [
        f"{verb} {_listed(names)}."
        for verb, names in (("Proved", ruling.proved), ("Disproved", ruling.disproved))
        if names
    ]
    if ruling.assumed:
        settled.append(f"This assumes {_listed(ruling.assumed)}.")
    answers = [f"\nAnswer for a person to review: {name} := {answer}" for name, answer in ruling.answers]
    return Verdict(
        outcome="conditional" if ruling.assumed else "disproved" if ruling.disproved else "proved",
        reason=" ".join(settled) + "".join(answers),
        axioms=ruling.axioms,
        assumed=ruling.assumed,
        answers=dict(ruling.answers),
        warnings=ruling.warnings,
    )


async def basis_of(lean: Lean, *texts: str) -> str:
    """A digest of the validator, of how the project has Lean started, and of the state of what the texts import."""
    project = lean.project
    stamps = [await ImportStamp.of(project, text) for text in texts]
    facts = await build(lean), json.dumps(project.setup, sort_keys=True), project.arguments, stamps
    return hashlib.sha256(repr(facts).encode()).hexdigest()


async def verify(lean: Lean, challenge: str, submission: str, task: Task, seconds: float) -> tuple[Challenge, Verdict]:
    """One verdict."""
    submission = submission.replace("\r\n", "\n")
    async with await Validator.open(lean, challenge, task, seconds, expected=submission) as validator:
        return validator.challenge, await validator.judge(submission)
