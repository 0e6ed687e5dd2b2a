"""Putting a run's patch into the person's own file, and taking it out: the only ways in which coprover changes it."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from coprover.agent.journal.state import RunState
from coprover.agent.run.folder import RunFolder
from coprover.agent.run.orders import Progress
from coprover.agent.system.atomic import write_atomically
from coprover.agent.workspace.patcher import open_patcher
from coprover.agent.workspace.sandbox import open_sandboxed
from coprover.lean.errors import BadInput, CoproverError, EnvironmentFault
from coprover.lean.patch.dependants import first_breakage
from coprover.lean.patch.patcher import Patcher
from coprover.lean.process.process import Lean, LeanFailure
from coprover.lean.record import Record
from coprover.lean.text.alignment import OwnFile
from coprover.lean.text.diffs import file_diff
from coprover.lean.text.source import Source, read_source, rewrite
from coprover.lean.text.splices import Conflict, lines, merge
from coprover.lean.validator.opening import with_wanted_back
from coprover.lean.validator.reading import read_own
from coprover.lean.validator.records import Code, Verdict, refusal_of
from coprover.lean.validator.validator import Validator, basis_of

UNCHANGED = "Nothing was changed."

Judged = tuple[str, Verdict]


class NotApplied(CoproverError):
    exit_status = 1


class Application(Record):
    """The file as it was saved before and after, so that a patch can be undone and a torn write mended."""

    before: str
    after: str


_APPLICATIONS = TypeAdapter(list[Application])


@dataclass(frozen=True)
class Change:
    """What `apply` would make of the file."""

    file: Path
    source: Source
    text: str
    code: tuple[Code, ...] = ()
    merged: bool = False
    """The file has changed since the run began."""
    unjudged_against: str | None = None
    """The person's text, if the patch is the run's own and has not been judged against today's imports."""
    disproves: bool = False

    @property
    def is_empty(self) -> bool:
        return self.text == self.source.text

    @property
    def diff(self) -> str:
        """As `git apply` reads it in the current folder."""
        return file_diff(os.path.relpath(self.file), lines(self.source.saved), lines(self.source.saved_with(self.text)))


async def prepare(run: RunFolder, partial: bool = False, public: bool = False, progress: Progress = print) -> Change:
    """The change to the file as it is now, not yet written. Raises `NotApplied` if there is none."""
    state = await _loaded(run)
    if state.start.polish is not None and (partial or state.accepted_text is None):
        lack = "Leave out --partial." if state.accepted_text else "It has no accepted version."
        raise NotApplied(f"Run {run.id} polishes proofs that you have, and is applied whole or not at all. {lack}")
    if state.accepted_text is None and not partial:
        raise NotApplied(
            f"Run {run.id} has no accepted proof. `coprover apply {run.id} --partial` takes the targets that are "
            f"proved, and `coprover export {run.id}` gives its working file."
        )
    file = state.start.file.resolve()
    source, base, authorship = read_source(file), state.start.file_text, state.file.authorship
    judged, accepted = state.cycle.judged, state.accepted_text
    if judged and accepted is not None and judged.is_patch and not public:
        disproves = judged.verdict.outcome == "disproved"
        if source.text == accepted:
            return Change(file, source, accepted, disproves=disproves)
        if source.text == base and judged.version == state.file.version and not authorship.marks:
            return Change(
                file, source, accepted, judged.verdict.code, unjudged_against=authorship.own, disproves=disproves
            )
    try:
        own = merge(base, source.text, authorship.own)
    except Conflict:
        raise NotApplied(f"You changed the same lines in {file} and in the run. {UNCHANGED}") from None
    lean = await open_sandboxed(file, state.settings, progress)
    progress(f"Making the patch for {file.name}")
    try:
        async with AsyncExitStack() as stack:
            patcher = await open_patcher(lean, state, own, stack)
            patched = await _patched(lean, state, patcher, partial, public, progress)
    except BadInput as error:
        raise NotApplied(f"{file} can no longer take the proof: {error}\n{UNCHANGED}") from None
    except LeanFailure as failure:
        raise EnvironmentFault(f"{failure}. {UNCHANGED}") from None
    if patched is None:
        return Change(file, source, with_wanted_back(own, base), merged=source.text != base)
    text, verdict = patched
    code, disproves = _accepted(verdict, file).code, verdict.outcome == "disproved"
    return Change(file, source, with_wanted_back(text, base), code, merged=source.text != base, disproves=disproves)


async def _loaded(run: RunFolder) -> RunState:
    """A run that is still polishing, or was cut off at that, gives its best version."""
    state = await asyncio.to_thread(run.load)
    if state.accepted_text is None and state.polishing.best:
        state.apply(state.polishing.conclusion(), 0)
    return state


async def _patched(
    lean: Lean, state: RunState, patcher: Patcher, partial: bool, public: bool, progress: Progress
) -> Judged | None:
    """The patched text and its verdict. None if the file has all that the run can give."""
    challenge, seconds = state.start.challenge, state.settings.check_timeout
    proved = [target.name for target in challenge.targets] if state.accepted_text else patcher.finished()
    if not proved:
        raise NotApplied(f"No target of the run is proved yet. {UNCHANGED}")
    if not (targets := _wanted(proved, patcher.own, state, partial, progress)):
        return None
    unproved, known = await patcher.patched([]), dict[tuple[str, ...], Judged]()

    async def judged(names: Sequence[str]) -> Judged:
        if (key := tuple(names)) not in known:
            text = await patcher.patched(names, public)
            task = challenge.task.model_copy(
                update={"select": tuple(patcher.names[name] for name in names), "is_renewed": False}
            )
            opening = Validator.open(lean, unproved, task, seconds, text, trusted=unproved == patcher.own.text)
            async with await opening as validator:
                known[key] = text, await validator.judge(text, patcher.own)
        return known[key]

    if partial and (rejected := await _rejected(targets, judged)):
        standing, own = patcher.finished(rejected), patcher.own
        holding = [name for name in targets if name in standing]
        if holding or any(own.places[name] not in own.unfinished for name in standing if name in own.places):
            for name, reason in rejected.items():
                progress(f"`{name}` is left out: {reason}")
            return await judged(holding) if holding else None
    return await judged(targets)


async def _rejected(
    targets: Sequence[str], judged: Callable[[Sequence[str]], Awaitable[Judged]], earlier: Sequence[str] = ()
) -> dict[str, str]:
    """The targets that only look proved, each with the reason, found by halving. They may rest on `earlier` ones."""
    try:
        _, verdict = await judged([*earlier, *targets])
        if verdict.accepted:
            return {}
        reason = verdict.reason
    except BadInput as error:
        reason = str(error)
    if not (half := len(targets) // 2):
        return {targets[0]: reason}
    first = await _rejected(targets[:half], judged, earlier)
    holding = [name for name in targets[:half] if name not in first]
    return first | await _rejected(targets[half:], judged, [*earlier, *holding])


def _wanted(proved: Sequence[str], own: OwnFile, state: RunState, partial: bool, progress: Progress) -> list[str]:
    """The targets whose proof the file still lacks. With `partial`, one that cannot be taken stops no other."""
    wanted, obstacles = [], dict[str, CoproverError]()
    for name in proved:
        try:
            if _still_wanted(name, own, state):
                wanted.append(name)
        except (BadInput, NotApplied) as obstacle:
            obstacles[name] = obstacle
    for name, error in obstacles.items():
        if not wanted:
            raise error
        if not partial:
            raise type(error)(f"{error} --partial leaves `{name}` as you have it, and takes the other targets.")
        progress(f"`{name}` is left as you have it.")
    return wanted


def _still_wanted(target: str, own: OwnFile, state: RunState) -> bool:
    """Whether the file still lacks the run's proof of it. One that the person has worked on is not overwritten."""
    if target not in own.places:
        raise BadInput(f"`{target}` is missing, or its statement does not compile.")
    bodies = [written.body.of(own.text) for written in own.commands[own.places[target]].declarations if written.body]
    if own.places[target] in own.unfinished and all(body in state.file.authorship.own for body in bodies):
        return True
    if all(body in state.file.text or body in (state.accepted_text or "") for body in bodies):
        return own.places[target] in own.unfinished
    raise NotApplied(f"{state.start.file} has changed in lines that the proof changes too. {UNCHANGED}")


def _accepted(verdict: Verdict, file: Path) -> Verdict:
    if not verdict.accepted:
        failure = EnvironmentFault if verdict.outcome == "unjudged" else NotApplied
        raise failure(f"With the proof in it, {file} is not accepted: {verdict.reason}\n{UNCHANGED}")
    return verdict


async def apply(run: RunFolder, change: Change, allowed: Collection[Code] = (), progress: Progress = print) -> None:
    """Writes the change if it is accepted, if its code is `allowed`, and if what depends on the file still builds."""
    _refuse_code(change.code, allowed)
    _require_writable(change.file)
    state = await _loaded(run)
    lean = await open_sandboxed(change.file, state.settings, progress)
    if change.unjudged_against is not None and not await _verdict_stands(lean, state, change.text):
        progress(f"Checking {change.file.name} with the proof in it")
        _refuse_code((await _judge_again(lean, state, change.unjudged_against, change)).code, allowed)
    await _require_dependants_build(lean, state, change, progress)
    application = Application(before=change.source.saved, after=change.source.saved_with(change.text))
    _write(run, change, [*_applications(run), application])


async def _verdict_stands(lean: Lean, state: RunState, text: str) -> bool:
    judged = state.cycle.judged
    return judged is not None and judged.verdict.basis == await basis_of(lean, state.start.challenge.text, text)


async def _judge_again(lean: Lean, state: RunState, own: str, change: Change) -> Verdict:
    challenge, seconds = state.start.challenge, state.settings.check_timeout
    try:
        opening = Validator.open(lean, challenge.text, challenge.task, seconds, change.text, state.start.is_trusted)
        async with await opening as validator:
            return _accepted(await validator.judge(change.text, await validator.read_own(own)), change.file)
    except (BadInput, LeanFailure) as error:
        raise NotApplied(f"{change.file} can no longer take the proof: {error}\n{UNCHANGED}") from None


def _refuse_code(code: Collection[Code], allowed: Collection[Code]) -> None:
    if unseen := [piece for piece in code if piece not in allowed]:
        danger = "The proof needs code of the model's, which would run with your rights whenever the file is built."
        raise NotApplied(refusal_of(unseen, f"{danger} {UNCHANGED}"))


def prepare_undo(run: RunFolder) -> Change:
    """The file without the patch that was applied last. What the person has changed since stays."""
    if not (applications := _applications(run)):
        raise NotApplied(f"No patch of run {run.id} has been applied.")
    file = run.load().start.file.resolve()
    source, before, after = read_source(file), Source(applications[-1].before), Source(applications[-1].after)
    try:
        return Change(file, source, merge(after.text, source.text, before.text), merged=source.text != after.text)
    except Conflict:
        raise NotApplied(f"{file} has since changed in lines of the patch. {UNCHANGED}") from None


async def undo(run: RunFolder, change: Change, progress: Progress = print) -> None:
    _require_writable(change.file)
    state, (*earlier, last) = await asyncio.to_thread(run.load), _applications(run)
    lean = await open_sandboxed(change.file, state.settings, progress)
    if change.merged:
        texts = change.source.text, change.text, Source(last.before).text
        now, undone, first = await asyncio.gather(*(read_own(lean, t, state.settings.check_timeout) for t in texts))
        known = {each.source(index) for each in (now, first) for index in each.broken}
        if broken := [index for index in sorted(undone.broken) if undone.source(index) not in known]:
            raise NotApplied(f"{undone.title(broken[0])} would no longer compile without the patch. {UNCHANGED}")
    await _require_dependants_build(lean, state, change, progress)
    _write(run, change, [*earlier, last], None if change.merged else last.before)
    _keep(run, earlier)


async def _require_dependants_build(lean: Lean, state: RunState, change: Change, progress: Progress) -> None:
    if state.settings.sealed_file:
        return
    if broken := await first_breakage(lean, change.source.text, change.text, state.settings.check_timeout, progress):
        raise NotApplied(f"The module {broken.module} would no longer build:\n{broken.errors}\n{UNCHANGED}")


def _require_writable(file: Path) -> None:
    if not os.access(file, os.W_OK):
        raise EnvironmentFault(f"{file} is read-only. {UNCHANGED}")


def _write(run: RunFolder, change: Change, applications: list[Application], saved: str | None = None) -> None:
    if read_source(change.file) != change.source:
        raise NotApplied(f"{change.file} changed while the result was being checked. {UNCHANGED} Try again.")
    earlier = _applications(run)
    try:
        _keep(run, applications)
        rewrite(change.file, saved or change.source.saved_with(change.text))
    except OSError as error:
        _keep(run, earlier)
        raise EnvironmentFault(
            f"{error.filename or change.file} cannot be written: {error.strerror}. {UNCHANGED}"
        ) from None


def _applications(run: RunFolder) -> list[Application]:
    return _APPLICATIONS.validate_json(run.applications.read_bytes()) if run.applications.exists() else []


def _keep(run: RunFolder, applications: list[Application]) -> None:
    if applications != _applications(run):
        write_atomically(run.applications, _APPLICATIONS.dump_json(applications), durable=True)
