"""Keeping a run's imports up to date while the person works on them."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from coprover.agent.text.excerpts import cut_middle
from coprover.agent.workspace.sandbox import confine
from coprover.agent.workspace.workbench import Workbench
from coprover.lean.patch.dependants import first_error_in
from coprover.lean.process.process import Lean
from coprover.lean.project.imports import ImportStamp
from coprover.lean.project.project import open_project, starting_text
from coprover.lean.text.diffs import unified_diff
from coprover.lean.text.header import parse_header

DIFF_CHARACTERS = 6_000


@dataclass(frozen=True)
class Rebuilt:
    lean: Lean
    stamp: ImportStamp
    sources: dict[str, str]
    news: str
    """For the model."""


class Imports:
    """Those of the challenge, and those that the working file has added."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._stamps = {parse_header(bench.state.start.challenge.text).imports: bench.session.imports}
        self._sources: dict[str, str] = {}
        """The text of each of the project's own modules as it was built, to show the model what has changed."""

    async def changed(self) -> list[str]:
        if self._bench.imports not in self._stamps:
            self._stamps[self._bench.imports] = await ImportStamp.of(
                self._bench.session.lean.project, self._bench.file.text
            )
        changed = [module for stamp in list(self._stamps.values()) for module in await stamp.changed()]
        if new := {name: path for name, path in self._own().items() if name not in {*self._sources, *changed}}:
            self._sources |= await asyncio.to_thread(_read, new)
        return list(dict.fromkeys(changed))

    async def are_rebuilt(self) -> bool:
        """Whether what Lean would load is no longer what it has loaded."""
        return any([await stamp.built.changed() for stamp in list(self._stamps.values())])

    async def folders(self) -> set[Path]:
        files = (self._bench.state.start.file, *self._own().values())
        return await asyncio.to_thread(lambda: {file.parent for file in files if file.parent.is_dir()})

    async def rebuilt(self, saved: str, changed: list[str], say: Callable[[str], None]) -> Rebuilt | None:
        """Lean on the imports as they are now, with those of the person's text. None if the present one serves."""
        bench, lean = self._bench, self._bench.session.lean
        header = parse_header(starting_text(lean.project, saved))
        if not changed and set(header.imports) <= set(lean.project.imports):
            return None
        seconds, edited = bench.state.settings.check_timeout, self._own().keys() & set(changed)
        # A build that fails would delete the last good one.
        if edited and not await self.are_rebuilt() and (broken := await first_error_in(lean, edited, seconds)):
            say(f"{broken.module} has an error, so the run goes on with its last good build.\n{broken.errors}")
            return None
        if changed:
            say(f"Rebuilding, since {', '.join(changed[:5])} has changed.")
        kept = [name for name in bench.imports if name not in parse_header(bench.state.start.challenge.text).imports]
        imports = "\n".join(["module"] * header.is_module + [f"import {name}" for name in (*header.imports, *kept)])
        project = await asyncio.to_thread(open_project, bench.state.start.file, text=imports)
        stamp = await ImportStamp.as_built(project, imports)
        sources = await asyncio.to_thread(_read, stamp.sources_in(project.own))
        diffs = [
            f"The person changed the imported module `{name}`:\n```diff\n{diff}\n```"
            for name, text in sources.items()
            if self._sources.get(name, text) != text
            and (diff := cut_middle(unified_diff(self._sources[name], text), DIFF_CHARACTERS // len(changed or [name])))
        ]
        return Rebuilt(await confine(project, bench.state.settings), stamp, sources, "\n\n".join(diffs))

    def settle(self, rebuilt: Rebuilt) -> None:
        self._stamps, self._sources = {self._bench.imports: rebuilt.stamp}, rebuilt.sources

    def _own(self) -> dict[str, Path]:
        own = self._bench.session.lean.project.own
        return {name: path for stamp in self._stamps.values() for name, path in stamp.sources_in(own).items()}


def _read(sources: dict[str, Path]) -> dict[str, str]:
    return {name: path.read_text("utf-8-sig", "replace") for name, path in sources.items() if path.is_file()}
