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

from coprover.agent.atomic import write_atomically
from coprover.agent.batch.cleaning import Answers
from coprover.agent.batch.problems import MANIFEST, Problem
from coprover.agent.batch.tally import FINISHED, Tallier, Tally
from coprover.agent.batch.terms import distinctive, lower_limits, method
from coprover.agent.runs import BATCH_PREFIX, RunFolder, make_home
from coprover.agent.settings import Settings
from coprover.lean.errors import BadInput
from coprover.lean.record import Record

MAX_ATTEMPTS = 1_000_000


class Manifest(Record):
    format: int = Field(1, le=1)
    salt: str = Field(default_factory=lambda: secrets.token_hex(8))
    settings: Settings
    answers: Answers = "hidden"
    sealed: bool = True
    attempts: int = 1
    cancel: bool = True
    """The first accepted proof of a problem ends its other attempts."""
    total_budget: float | None = None
    problems: tuple[Problem, ...]


@dataclass(frozen=True)
class Slot:
    """One attempt at one problem. It has its run's id before it begins, so none is ever begun twice."""

    problem: Problem
    number: int
    run: RunFolder


def default_folder(home: Path, paths: Sequence[str], settings: Settings, answers: Answers) -> Path:
    """The same command leads to the same folder, whatever its budgets and its number of attempts."""
    experiment = [sorted(str(Path(path).resolve()) for path in paths), answers, distinctive(settings)]
    text = json.dumps([*experiment, settings.iterations, settings.time_limit], sort_keys=True)
    return home / f"{BATCH_PREFIX}{hashlib.sha256(text.encode()).hexdigest()[:8]}"


@dataclass(frozen=True)
class Batch:
    path: Path
    manifest: Manifest

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls(path.resolve(), Manifest.model_validate_json((path / MANIFEST).read_bytes()))
        except (FileNotFoundError, NotADirectoryError):
            raise BadInput(
                f"{path} is not a batch: it has no {MANIFEST}. `coprover batch` prints its folder."
            ) from None
        except ValidationError as invalid:
            error = invalid.errors()[0]
            cause = f"{'.'.join(map(str, error['loc']))}: {error['msg']}".removeprefix(": ")
            raise BadInput(f"{path / MANIFEST} is damaged, or from a newer coprover ({cause}).") from None

    @classmethod
    def planned(cls, path: Path, wanted: Manifest) -> Self:
        """The batch that `path` will hold: a new one, or the one that is there, carried on. Nothing is written."""
        if len(wanted.problems) * wanted.attempts > MAX_ATTEMPTS:
            raise BadInput(f"That is more than the limit of {MAX_ATTEMPTS:,} attempts. Lower --attempts.")
        if not (path / MANIFEST).exists():
            if path.exists() and not (path.is_dir() and all(entry.name[0] == "." for entry in path.iterdir())):
                raise BadInput(f"{path} exists, and is not a batch. Give --out a new or empty folder.")
            return cls(path.resolve(), wanted)
        earlier = cls.load(path)
        return cls(earlier.path, earlier._continued(wanted))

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
            write_atomically(self.path / MANIFEST, self.manifest.model_dump_json().encode(), durable=True)
            if self.path.parent != home.resolve():
                # Without the link, its runs are found with --runs-dir.
                with suppress(OSError):
                    make_home(home)
                    (home / f"{BATCH_PREFIX}{self.manifest.salt[:8]}").symlink_to(self.path)
            yield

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
