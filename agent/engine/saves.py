"""Taking in the person's text, from the app's editor or from a copy in an outside one."""

import asyncio
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from coprover.agent.engine.editor_copy import CopyText, copy_text
from coprover.agent.journal import events
from coprover.agent.run.protocol import Saved
from coprover.agent.system.atomic import write_atomically
from coprover.agent.workspace.overreach import restated
from coprover.agent.workspace.workbench import Workbench
from coprover.lean.errors import BadInput
from coprover.lean.text import splices
from coprover.lean.text.source import MAX_FILE_BYTES, read_source
from coprover.lean.validator.records import Code, refusal_of

BASE_NAME = ".base"
CONFLICT_NAME = ".conflict"


def save(bench: Workbench, base: str, text: str) -> Saved:
    """Merges the change from `base` to `text` into the working file. On a conflict, both versions are kept."""
    if len(text.encode()) > MAX_FILE_BYTES:
        raise BadInput(f"The text is larger than the limit of {MAX_FILE_BYTES >> 20} MB.")
    text, file, before = text.replace("\r\n", "\n"), bench.state.file, bench.file.text
    try:
        merged = splices.merge(base, before, text)
    except splices.Conflict:
        folder = bench.run.folder.path / "conflicts"
        folder.mkdir(exist_ok=True)
        kept = folder / f"{bench.state.offset}.txt"
        write_atomically(kept, text.encode(), durable=True)
        bench.run.record(events.Flagged(text=f"Your edit conflicts with a later change. Your version is in {kept}."))
        return Saved(version=file.version, conflict=kept)
    if merged != before:
        edit = [splices.narrowed(before, splice) for splice in splices.between(before, merged)]
        bench.file.change(edit, "person")
        continue_if_stuck(bench)
    return Saved(version=file.version)


async def with_restated(bench: Workbench, saved: Saved, before: str) -> Saved:
    return saved.model_copy(update={"restated": await restated(bench, before)})


def continue_if_stuck(bench: Workbench) -> None:
    if bench.state.paused and bench.state.paused.reason in ("stuck", "lean"):
        bench.run.record(events.Continued())


class Copies:
    """The copies lent to outside editors. Each keeps the text it was last in step with, so that a late save merges."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._folder = bench.run.folder.path / "edit"
        self._watching: asyncio.Task[None] | None = None
        self._closing = asyncio.Event()
        self._text: CopyText | None = None
        self._texts_when_lent = dict.fromkeys(bench.state.steering.loans, bench.file.text)
        if self._folder.exists():
            self._watch()

    async def text(self) -> CopyText:
        if self._text is None or self._text.working != self._bench.file.text:
            self._text = await copy_text(self._bench)
        return self._text

    async def lend(self, allowed: Collection[Code]) -> Path:
        """A new copy. Two editors on one copy would each undo the other's saves."""
        state, lent = self._bench.state, await self.text()
        if unseen := [piece for piece in lent.code if piece not in allowed]:
            raise BadInput(refusal_of(unseen, "The file has code of the model's, which your editor's Lean would run."))
        copy = self._folder / str(state.offset) / state.start.file.name
        copy.parent.mkdir(parents=True, exist_ok=True)
        for path in (copy.with_name(BASE_NAME), copy):
            write_atomically(path, lent.text.encode())
        self._texts_when_lent[copy] = state.file.text
        self._bench.run.record(events.Lent(copy_path=copy))
        self._watch()
        return copy

    async def hand_back(self, named: Path | None) -> Saved:
        """Takes in the named copy, even if it was handed back before, or else every copy that is out."""
        state, loan = self._bench.state, named and named.parent.name
        copies = (
            [copy for copy in self._texts_when_lent if loan == copy.parent.name] if loan else list(state.steering.loans)
        )
        conflicts = [self._take(copy) for copy in copies if copy.exists()]
        if not set(copies).isdisjoint(state.steering.loans):
            self._bench.run.record(events.Lent(copy_path=None, returned=loan))
        before = self._texts_when_lent[copies[0]] if copies else state.file.text
        saved = Saved(version=state.file.version, conflict=next(filter(None, conflicts), None))
        return await with_restated(self._bench, saved, before)

    async def close(self) -> None:
        self._closing.set()
        if self._watching:
            await self._watching

    def _watch(self) -> None:
        self._watching = self._watching or asyncio.create_task(self._follow_saves())

    async def _follow_saves(self) -> None:
        from watchfiles import awatch

        self._take_all()
        # The folder is watched, since many editors save by renaming. A first look when watching has begun
        # catches a save that came just before.
        looked = False
        async for changes in awatch(
            self._folder, watch_filter=None, stop_event=self._closing, rust_timeout=500, yield_on_timeout=True
        ):
            if changes or not looked:
                looked = True
                self._take_all()

    def _take_all(self) -> None:
        for copy in sorted(self._folder.glob(f"*/{BASE_NAME}")):
            copy = copy.with_name(self._bench.state.start.file.name)
            try:
                # An empty or missing file is an editor in the middle of saving.
                with suppress(FileNotFoundError):
                    if copy.stat().st_size:
                        self._take(copy)
            except (BadInput, OSError) as error:
                self._bench.run.record(events.Flagged(text=f"A save was not taken in: {error}"))

    def _take(self, copy: Path) -> Path | None:
        """Where the copy's text is kept, if it conflicts. It is not tried again until the person changes it."""
        base_path, link = copy.with_name(BASE_NAME), copy.with_name(CONFLICT_NAME)
        base, text = base_path.read_bytes().decode(), read_source(copy).text
        if link.exists() and link.read_bytes() == text.encode():
            return link.resolve()
        link.unlink(missing_ok=True)
        if text == base:
            return None
        if conflict := save(self._bench, base, text).conflict:
            link.symlink_to(os.path.relpath(conflict, link.parent))
        else:
            write_atomically(base_path, text.encode())
        return conflict
