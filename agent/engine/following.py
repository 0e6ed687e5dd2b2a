"""Following the person's own editor: each save of their file, and each change to what it imports."""

import asyncio
import subprocess
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from coprover.agent.engine.rebuilding import Imports
from coprover.agent.engine.renewal import Objection, renew, restated
from coprover.agent.journal import events
from coprover.agent.workspace.workbench import Workbench
from coprover.lean.errors import BadInput, CoproverError
from coprover.lean.process.process import LeanFailure
from coprover.lean.project.imports import ImportStamp
from coprover.lean.tasks import call_off
from coprover.lean.text.source import read_source
from coprover.lean.validator.records import Challenge

QUIET_MILLISECONDS = 100
"""Editors and git write in several steps."""
LOOK_MILLISECONDS = 2_000
"""A build, or a file system that tells of no change, is noticed within this time."""
UNATTENDED_SECONDS = 600
KEEPS = "The run keeps its last good base."


class Follower:
    def __init__(self, bench: Workbench, stop: Callable[[str], None], is_resumed: bool) -> None:
        self._is_resumed = is_resumed
        """Whoever resumes a run knows what they have done to the file meanwhile."""
        self._bench, self._run, self._state, self._stop = bench, bench.run, bench.state, stop
        self._imports = Imports(bench)
        self._first_judging = bench.session.judging
        self._closing = asyncio.Event()
        self._looking: asyncio.Task[None] | None = None
        self._watching = asyncio.create_task(self._watch()) if self._state.settings.follow else None
        self._seen: object = None
        """What there was at the last look, so that nothing is tried or said twice."""
        self._pause: events.Paused | None = None
        """One that is due when the person ends their own."""
        self._head: tuple[Path, str] | None = None
        self._trouble = ""
        self._meant: Challenge | None = None
        """The challenge that the person last agreed to, while the run waits because an import has changed it."""
        self._last_objection: object = None

    async def keep_up(self) -> bool:
        """Comes before each move. False if the run cannot make it."""
        state, session = self._state, self._bench.session
        if not state.settings.follow and (changed := await session.imports.changed()):
            detail = f"{', '.join(changed[:5])} changed during the run. Build the project, then resume."
            self._run.record(events.Ended(outcome="error", detail=detail))
            return False
        # The look that is under way may have begun too early.
        for _ in range(2):
            if not await self._is_behind():
                break
            await asyncio.shield(self._look_soon())
        else:
            if not self._pause and await self._is_behind():
                self._pause = events.Paused(reason="source", detail=self._trouble)
        if self._pause and (not state.paused or state.steering.judge_while_paused):
            self._run.record(self._pause.model_copy(update={"at": events.now()}))
            self._pause = None
        return not state.paused or state.steering.judge_while_paused

    async def close(self) -> None:
        self._closing.set()
        await call_off(self._watching)
        await call_off(self._looking)
        if (session := self._bench.session).judging is not self._first_judging:
            await asyncio.gather(session.judging.close(), session.library.close())

    async def _is_behind(self) -> bool:
        state = self._state
        if state.settings.assume != state.start.challenge.task.assume:
            return True
        return state.settings.follow and await self._imports.are_rebuilt()

    async def _watch(self) -> None:
        self._head = await asyncio.to_thread(_git_head, self._state.start.file.parent)
        await self._look_around()
        # It is slow to import, and the first request need not wait for that.
        awatch = (await asyncio.to_thread(import_module, "watchfiles")).awatch
        while not self._closing.is_set():
            folders = await self._imports.folders()
            try:
                async for _ in awatch(
                    *folders,
                    watch_filter=lambda _, path: path.endswith(".lean"),
                    recursive=False,
                    step=QUIET_MILLISECONDS,
                    stop_event=self._closing,
                    rust_timeout=LOOK_MILLISECONDS,
                    yield_on_timeout=True,
                ):
                    await self._look_around()
                    if folders != await self._imports.folders():
                        break
            except OSError:
                # A folder has gone with a branch, or the system has no watches left.
                await asyncio.sleep(LOOK_MILLISECONDS / 1000)
                await self._look_around()

    async def _look_around(self) -> None:
        try:
            await self._look_soon()
        except Exception as fault:  # noqa: BLE001 (the next save must still be seen)
            traceback.print_exc()
            self._say(f"A change was not taken in, since coprover failed ({fault!r}). {KEEPS}")
        paused = self._waiting
        if paused and not self._run.attendants and time.time() - paused.at > UNATTENDED_SECONDS:
            self._stop(paused.detail)

    @property
    def _waiting(self) -> events.Paused | None:
        paused = self._state.paused
        return paused if paused and paused.reason in ("source", "statement") else None

    def _look_soon(self) -> asyncio.Task[None]:
        if self._looking is None or self._looking.done():
            self._looking = asyncio.create_task(self._look())
        return self._looking

    async def _look(self) -> None:
        state, session, base = self._state, self._bench.session, self._state.start.file_text
        saved = await asyncio.to_thread(_text_of, state.start.file) if state.settings.follow else base
        changed = await self._imports.changed() if state.settings.follow else []
        stamp = await ImportStamp.of(session.lean.project, saved or base)
        is_away = self._is_on_another_branch(differs=saved != base or bool(changed))
        is_first = self._seen is None
        seen = saved, stamp, changed, session.lean.project.vouched_at, state.settings.assume, is_away
        if seen == self._seen or state.accepted_text is not None:
            return
        self._seen = seen
        if not (self._waiting or self._pause):
            self._meant = None
        if is_away:
            self._say(f"The git branch has changed. {KEEPS} To have it follow this branch, stop it and resume it.")
            saved, changed = base, []
        elif saved is None:
            self._say(f"{state.start.file.name} is empty, gone or unreadable. {KEEPS}")
        problems = [await self._take_in(saved or base, changed, may_pause=not (is_first and self._is_resumed))]
        if problems[0] and saved != base:
            problems.append(await self._take_in(base, await self._imports.changed(), may_pause=False))
        is_as_meant = not (self._meant and restated(self._meant, state.start.challenge))
        if is_as_meant and not any(problems) and not await self._is_behind() and saved is not None:
            self._pause = self._last_objection = None
            if self._waiting and not is_away:
                self._run.record(events.Continued())

    async def _take_in(self, saved: str, changed: list[str], may_pause: bool) -> bool:
        """True if something stands in the way, which the person has then been told."""
        state, rebuilt, meant = self._state, None, self._meant or self._state.start.challenge
        try:
            rebuilt = await self._imports.rebuilt(saved, changed, self._say) if state.settings.follow else None
            is_same = saved == state.start.file_text and state.settings.assume == state.start.challenge.task.assume
            if rebuilt or not is_same:
                await renew(self._bench, saved, rebuilt, meant)
        except Objection as objection:
            if objection.is_taken_in:
                self._meant = meant
            is_new, self._last_objection = objection.about != self._last_objection, objection.about
            if objection.is_taken_in or (may_pause and is_new):
                self._object(objection)
            else:
                self._say(f"{objection} {KEEPS}")
        except (CoproverError, LeanFailure) as error:
            what = "The imports have" if saved == state.start.file_text else f"{state.start.file.name} has"
            self._say(f"{what} changed, and cannot be taken in. {KEEPS}\n{error}")
        else:
            return False
        finally:
            if rebuilt and rebuilt.lean is self._bench.session.lean:
                self._imports.settle(rebuilt)
        return True

    def _object(self, objection: Objection) -> None:
        self._trouble = detail = str(objection)
        pause = events.Paused(reason=objection.reason, detail=detail)
        if objection.is_final and not self._run.attendants:
            self._stop(detail)
        elif self._state.paused and not self._waiting:
            self._pause = pause
            self._say(detail)
        else:
            self._run.record(pause)

    def _say(self, text: str) -> None:
        self._trouble = text
        self._run.record(events.Flagged(text=text))

    def _is_on_another_branch(self, differs: bool) -> bool:
        """A new branch with the same files, as `git switch -c` makes it, is no other."""
        if self._head and (now := _text_of(self._head[0])) and not differs:
            self._head = self._head[0], now
        return self._head is not None and _text_of(self._head[0]) != self._head[1]


def _text_of(file: Path) -> str | None:
    with suppress(BadInput):
        return read_source(file).text or None
    return None


def _git_head(folder: Path) -> tuple[Path, str] | None:
    """The file that names the branch, and its text."""
    with suppress(OSError, subprocess.SubprocessError):
        answer = subprocess.run(["git", "rev-parse", "--git-path", "HEAD"], cwd=folder, capture_output=True, check=True)
        head = folder / answer.stdout.decode(errors="surrogateescape").strip()
        return head, _text_of(head) or ""
    return None
