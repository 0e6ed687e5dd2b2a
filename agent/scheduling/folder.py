"""A batch on disk: a manifest of what is to be done, and beside it a run for each attempt that has begun."""

import hashlib
import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout
from pydantic import Field, ValidationError

from coprover.agent.journal.reader import load_state
from coprover.agent.journal.relocation import Relocation
from coprover.agent.journal.stored_settings import StoredSettings, settings_of, values_of
from coprover.agent.run.folder import RunFolder
from coprover.agent.run.git_shield import make_home
from coprover.agent.run.homes import BATCH_PREFIX, JOURNAL, adopt, adopt_batch, batch_folders, link_batch
from coprover.agent.scheduling.experiment import distinctive, lower_limits, method
from coprover.agent.scheduling.problems import MANIFEST, Problem
from coprover.agent.scheduling.tally import FINISHED, Tallier, Tally
from coprover.agent.settings.settings import Settings
from coprover.agent.system.atomic import write_atomically
from coprover.agent.text.cleaning import Answers
from coprover.lean.errors import BadInput
from coprover.lean.record import Record

MAX_ATTEMPTS = 1_000_000


class Manifest(Record):
    format: int = Field(1, le=1)
    salt: str = Field(default_factory=lambda: secrets.token_hex(8))
    first_folder: Path | None = None
    folder: Path | None = None
    """Where the batch was when the paths here were true."""
    settings: StoredSettings
    answers: Answers = "hidden"
    sealed: bool = True
    attempts: int = 1
    cancel: bool = True
    """The first accepted proof of a problem ends its other attempts."""
    total_budget: float | None = None
    problems: tuple[Problem, ...]

    def relocated(self, folder: Path) -> Self:
        """With paths that lead to where the project is now, for a batch that is found in `folder`."""
        old = self.folder or _folder_of_runs(folder)
        relocation = Relocation.find(self.problems[0].file if self.problems else folder, old, folder)
        changes = {
            "first_folder": self.first_folder or old,
            "folder": folder,
            "settings": settings_of(relocation.within(values_of(self.settings))),
            "problems": tuple(each.model_copy(update={"file": relocation.of(each.file)}) for each in self.problems),
        }
        return self.model_copy(update=changes)


def _folder_of_runs(folder: Path) -> Path | None:
    """Where a batch was, by the word of its runs. A manifest of release 0.1.0 does not say."""
    for journal in folder.glob(f"*/{JOURNAL}"):
        with suppress(BadInput, OSError):
            return load_state(journal, 1).start.home
    return None


@dataclass(frozen=True)
class Slot:
    """One attempt at one problem. It has its run's id before it begins, so none is ever begun twice."""

    problem: Problem
    number: int
    run: RunFolder


def default_folder(home: Path, paths: Sequence[str], settings: Settings, answers: Answers) -> Path:
    """The same command leads to the same folder, whatever its budgets and its number of attempts."""

    def name(relocation: Relocation) -> str:
        given, chosen = relocation.within([[str(Path(path).resolve()) for path in paths], distinctive(settings)])
        text = json.dumps([sorted(given), answers, chosen, settings.iterations, settings.time_limit], sort_keys=True)
        return f"{BATCH_PREFIX}{hashlib.sha256(text.encode()).hexdigest()[:8]}"

    folder = home / name(Relocation(home, ()))
    # A batch that came with the project has the name that the same command gave it in the old place.
    for earlier in () if folder.exists() else batch_folders(home):
        with suppress(BadInput):
            first = Batch.load(earlier).manifest.first_folder
            if first and earlier.name in map(name, Relocation.ways_back(first, earlier.resolve())):
                return earlier
    return folder


@dataclass(frozen=True)
class Batch:
    path: Path
    manifest: Manifest

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            manifest = Manifest.model_validate_json((path / MANIFEST).read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            raise BadInput(
                f"{path} is not a batch: it has no {MANIFEST}. `coprover batch` prints its folder."
            ) from None
        except ValidationError as invalid:
            error = invalid.errors()[0]
            cause = f"{'.'.join(map(str, error['loc']))}: {error['msg']}".removeprefix(": ")
            raise BadInput(f"{path / MANIFEST} is damaged, or from a newer coprover ({cause}).") from None
        adopt_batch(path.resolve())
        return cls(path.resolve(), manifest.relocated(path.resolve()))

    @classmethod
    def planned(cls, path: Path, wanted: Manifest) -> Self:
        """The batch that `path` will hold: a new one, or the one that is there, carried on. Nothing is written."""
        if len(wanted.problems) * wanted.attempts > MAX_ATTEMPTS:
            raise BadInput(f"That is more than the limit of {MAX_ATTEMPTS:,} attempts. Lower --attempts.")
        if not (path / MANIFEST).exists():
            if path.exists() and not (path.is_dir() and all(entry.name[0] == "." for entry in path.iterdir())):
                raise BadInput(f"{path} exists, and is not a batch. Give --out a new or empty folder.")
            return cls(path.resolve(), wanted.model_copy(update={"folder": path.resolve()}))
        earlier = cls.load(path)
        place = earlier.manifest.model_dump(include={"first_folder", "folder"})
        return cls(earlier.path, earlier._continued(wanted).model_copy(update=place))

    def _continued(self, wanted: Manifest) -> Manifest:
        had = self.manifest
        begun = {(slot.problem.file, slot.problem.select) for slot in self.slots() if slot.run.journal.exists()}
        if not begun:
            return wanted.model_copy(update={"salt": had.salt})
        was, now = (method(manifest.settings) | {"answers": manifest.answers} for manifest in (had, wanted))
        for name in (name for name in was if was[name] != now[name]):
            raise BadInput(
                f"The batch in {self.path} has `{name}` = {was[name]}, not {now[name]}. "
                "Repeat its settings to resume it, or give --out a new folder."
            )
        lowered = {name: getattr(had.settings, name) for name in lower_limits(wanted.settings, than=had.settings)}
        for name, value in (lowered | ({"attempts": had.attempts} if wanted.attempts < had.attempts else {})).items():
            raise BadInput(
                f"The batch in {self.path} has `{name}` = {'no limit' if value is None else value}, which can be "
                "raised but not lowered. Repeat it to resume the batch, or give --out a new folder."
            )
        # All attempts at a problem get the same text, even if its file has changed since the first.
        problems = {(problem.file, problem.select): problem for problem in had.problems}
        names = {problem.name for problem in had.problems}
        for problem in wanted.problems:
            key = (problem.file, problem.select)
            if key not in problems:
                name = f"{problem.file.parent}/{problem.name}" if problem.name in names else problem.name
                problems[key] = problem.model_copy(update={"name": name})
            elif key not in begun:
                problems[key] = problem.model_copy(update={"name": problems[key].name})
        return wanted.model_copy(update={"salt": had.salt, "sealed": had.sealed, "problems": tuple(problems.values())})

    @contextmanager
    def held(self, home: Path) -> Iterator[None]:
        """Writes the manifest, and keeps any other command from driving this batch. `home` gets a link to it."""
        if self.path.parent == home.resolve():
            make_home(home)
        make_home(self.path)
        try:
            lock = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout:
            raise BadInput(f"The batch in {self.path} is running already. `coprover report` can look at it.") from None
        with lock:
            self._write_manifest()
            if self.path.parent != home.resolve():
                # Without the link, its runs are found with --runs-dir.
                with suppress(OSError):
                    link_batch(home, f"{BATCH_PREFIX}{self.manifest.salt[:8]}", self.path)
            adopt(home)
            yield

    def restore(self) -> None:
        """Writes the manifest again if the folder was deleted, and its engines have brought their runs back."""
        if self.path.exists() and not (self.path / MANIFEST).exists():
            self._write_manifest()

    def _write_manifest(self) -> None:
        write_atomically(self.path / MANIFEST, self.manifest.model_dump_json().encode(), durable=True)
        adopt_batch(self.path)

    def slots(self) -> list[Slot]:
        """Problem by problem."""
        salt, numbers = self.manifest.salt, range(1, self.manifest.attempts + 1)

        def run(problem: Problem, number: int) -> RunFolder:
            return RunFolder(self.path / hashlib.sha256(f"{salt} {number} {problem.name}".encode()).hexdigest()[:12])

        return [Slot(problem, n, run(problem, n)) for problem in self.manifest.problems for n in numbers]

    def tallies(self, slots: Sequence[Slot]) -> list[Tally]:
        tallier = Tallier(self.manifest.settings)
        found = [
            Tally(state="refused", detail=slot.problem.fault) if slot.problem.fault else tallier.read(slot.run)
            for slot in slots
        ]
        solved = {slot.problem.name for slot, tally in zip(slots, found, strict=True) if tally.accepted}
        return [
            cancelled(tally) if self.manifest.cancel and slot.problem.name in solved else tally
            for slot, tally in zip(slots, found, strict=True)
        ]


def cancelled(tally: Tally) -> Tally:
    """An attempt at a problem that another has solved."""
    over = tally.state in (*FINISHED, "running")
    return tally if over else tally.model_copy(update={"state": "cancelled", "detail": ""})
