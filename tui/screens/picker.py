"""The first screen of a bare `coprover`: the project's runs, and the declarations that still have a `sorry`."""

import os
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from coprover.agent.run.folder import ACCEPTED, RunFolder, Summary, list_runs, runs_folder
from coprover.agent.settings.settings import Settings
from coprover.agent.system.blocking import in_thread
from coprover.agent.text.amounts import dollars, duration
from coprover.lean.errors import BadInput, CoproverError
from coprover.lean.project.lakefile import project_folder
from coprover.lean.text.positions import position_at
from coprover.lean.text.scanner import declarations, sorry_offsets
from coprover.lean.text.source import read_source
from coprover.tui.dialogs.dialog import Note
from coprover.tui.dialogs.menus import Choice, DetailedChooser, Menu
from coprover.tui.model import clock
from coprover.tui.model.link import Link
from coprover.tui.panes.status import NO_MODEL
from coprover.tui.render.highlight import lean_lines
from coprover.tui.render.text import line, lines
from coprover.tui.screens.run import RunScreen
from coprover.tui.widgets.keyboard import Offer

SEARCHED_FOLDERS = 5000
"""Started in a home folder, the search must still end."""
PREVIEW_CHARACTERS = 1500


@dataclass(frozen=True)
class OpenDeclaration:
    file: Path
    line: int
    name: str
    source: str


def open_declarations(root: Path) -> Iterator[OpenDeclaration]:
    """The declarations with a `sorry`. Hidden folders, where dependencies and runs are kept, are left out."""
    for _, (folder, folders, files) in zip(range(SEARCHED_FOLDERS), os.walk(root), strict=False):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for file in sorted(Path(folder, name) for name in files if name.endswith(".lean")):
            with suppress(BadInput):
                yield from _open_in(file, read_source(file).text if file.is_file() else "")


def _open_in(file: Path, text: str) -> Iterator[OpenDeclaration]:
    sorries = sorry_offsets(text) if "sorry" in text or "admit" in text else []
    for found in declarations(text) if sorries else []:
        if bisect_left(sorries, found.start) < (past := bisect_left(sorries, found.stop)):
            source = text[found.start : sorries[past - 1] + len("sorry")][:PREVIEW_CHARACTERS]
            yield OpenDeclaration(file, position_at(text, found.keyword_end).line, found.name or found.kind, source)


class Picker(DetailedChooser):
    WAY_OUT = ("cancel", "Quit")

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._root, self._settings = project_folder(folder), settings
        self._starting = False
        super().__init__(f"⊢ coprover · {self._root.name}", "Choose a sorry to prove, or a run. Type to narrow")
        self.list.placeholder = " Looking…"

    def begin(self) -> None:
        super().begin()
        self.spawn(self._look)

    async def _look(self) -> None:
        runs = await in_thread(self._runs)
        self.offer(runs)
        self.redraw()
        found = await in_thread(lambda: list(open_declarations(self._root)))
        nothing = " No run and no sorry here. Try `coprover demo`."
        self.list.placeholder = " Nothing matches." if runs or found else nothing
        self.offer([*runs, *map(self._declaration_choice, found)])

    def _runs(self) -> list[Choice]:
        choices = []
        for run in reversed(list_runs(runs_folder(self._root, self._settings.runs_dir))):
            with suppress(BadInput, OSError):
                choices.append(self._run_choice(run, run.summary()))
        return choices

    def _run_choice(self, run: RunFolder, summary: Summary) -> Choice:
        state = summary.outcome or summary.status
        tone = "good" if state in ACCEPTED else {"running": "agent", "paused": "person"}.get(state, "muted")
        targets, file = ", ".join(summary.targets), Path(summary.file).name
        label = line((state.ljust(12), tone), (targets, "strong"), (f"  {file}", "muted"))
        age = duration(clock.now() - summary.started_at).split()[0]
        note = f"{dollars(summary.cost_usd)}  {age:>3} ago  {run.id}"
        facts = f"{summary.model} · iteration {summary.iteration} · {duration(summary.active_seconds)} of work"
        details = [line((facts, "agent")), *lines(summary.detail)]
        return Choice(label, partial(self._attach_to, run), (note, "muted"), details)

    def _attach_to(self, run: RunFolder) -> None:
        self.replace_with(RunScreen(Link(run)))

    def _declaration_choice(self, found: OpenDeclaration) -> Choice:
        place = f"{clock.short_path(found.file, self._root)}:{found.line}"
        label = line(("sorry".ljust(12), "open"), found.name)
        return Choice(label, partial(self._confirm, found), (place, "muted"), lean_lines(found.source))

    def _confirm(self, found: OpenDeclaration) -> None:
        settings = self._settings
        paid = f"{settings.model} works on it, and spends up to {dollars(settings.budget)}."
        cost = line((NO_MODEL if settings.model == "tactics" else paid, "muted"))
        choices = [
            Choice("Start", lambda: self.spawn(partial(self._start, found, False))),
            Choice("Start paused", lambda: self.spawn(partial(self._start, found, True))),
        ]
        self.open(Menu(f"Prove {found.name}", [*lean_lines(found.source), line(), cost], choices))

    async def _start(self, found: OpenDeclaration, paused: bool) -> None:
        from coprover.agent.client import launch
        from coprover.agent.run.orders import Plan

        def report(progress: str) -> None:
            self.app.call_from_thread(self.retitle, f"Starting · {progress}")

        plan = Plan(file=found.file, select=(str(found.line),), settings=self._settings)
        self._starting, title = True, self.title_text
        self.retitle("Starting · checking the challenge")
        try:
            self._attach_to(await in_thread(partial(launch.start, plan, attended=True, paused=paused, progress=report)))
        except CoproverError as error:
            self._starting = False
            self.retitle(title)
            self.open(Note(f"{found.name} cannot be started", lines(str(error))))

    @property
    def can_accept(self) -> bool:
        return bool(self.choices) and not self._starting

    def offers(self) -> list[Offer]:
        return ["accept", "help"]

    def action_accept(self) -> None:
        if self.can_accept:
            self.choices[self.list.cursor].then()

    def action_cancel(self) -> None:
        self.app.exit()
