"""Where runs live, and what one look at a run's folder tells. Listing them imports nothing heavy."""

import fcntl
import json
import os
import re
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from coprover.agent.journal.relocation import HOME_NAME, Relocation, counterparts
from coprover.agent.run import id_links
from coprover.agent.run.git_shield import make_home, shield
from coprover.agent.run.homes import JOURNAL, adopt, batch_folders
from coprover.agent.system.atomic import write_atomically
from coprover.lean.errors import BadInput, EnvironmentFault
from coprover.lean.project.lakefile import project_folder

if TYPE_CHECKING:
    from coprover.agent.journal.state import RunState

ACCEPTED = ("proved", "disproved", "conditional")
_BEGINNING = re.compile(rb'\{"at":([\d.]+),"type":"(?:run_started|forked)"')


@dataclass(frozen=True)
class Summary:
    run: str
    status: str
    """`running`, `paused`, `ended`, or `interrupted` if its engine died."""
    outcome: str | None
    detail: str
    proof: str | None
    cost_usd: float
    file: str
    targets: list[str]
    model: str
    iteration: int
    turn: int
    active_seconds: float
    started_at: float
    helped: bool
    journal_bytes: int


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def id(self) -> str:
        return self.path.name

    @property
    def journal(self) -> Path:
        return self.path / JOURNAL

    @property
    def proof(self) -> Path:
        return self.path / "proof.lean"

    @property
    def certificate(self) -> Path:
        return self.path / "certificate.json"

    @property
    def applications(self) -> Path:
        return self.path / "applied.json"

    @property
    def is_applied(self) -> bool:
        return self.applications.exists() and bool(json.loads(self.applications.read_bytes()))

    @property
    def log(self) -> Path:
        return self.path / "engine.log"

    @property
    def socket(self) -> Path:
        """A link to the engine's socket, whose own path must be short."""
        return self.path / "socket"

    @property
    def lock(self) -> Path:
        return self.path / "lock"

    def own(self) -> BinaryIO:
        """Makes this process the run's only engine, for as long as the file stays open."""
        with suppress(FileNotFoundError):
            if self.lock.stat().st_nlink > 1:
                # A copy made of hard links shares its original's lock.
                self.lock.unlink()
        lock = self.lock.open("ab")
        # `has_engine` holds the lock for an instant, and an engine that has just ended for little longer.
        for _ in range(40):
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.05)
            else:
                return lock
        lock.close()
        raise BadInput(f"Run {self.id} is already running. Use `coprover attach {self.id}`.")

    def has_engine(self) -> bool:
        try:
            with self.lock.open("rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def ask_to_stop(self, why: str) -> None:
        """Leaves a note, which reaches an engine that is starting, has lost its socket or is on another machine."""
        with suppress(OSError):
            write_atomically(self.path / "stop", json.dumps([time.time(), why]).encode())

    def why_to_stop(self, since: float) -> str | None:
        with suppress(OSError, ValueError, TypeError):
            at, why = json.loads((self.path / "stop").read_bytes())
            return str(why) if at >= since else None
        return None

    def created_at(self) -> float:
        """When the run began or was forked. It is noted, since a copy of the folder need not keep its times."""
        note = self.path / "created"
        with suppress(OSError, ValueError):
            return float(note.read_bytes())
        with self.journal.open("rb") as journal:
            times = [found[1] for found in map(_BEGINNING.match, journal) if found]
        if not times:
            return self.journal.stat().st_mtime
        with suppress(OSError):
            write_atomically(note, times[-1])
        return float(times[-1])

    def load(self, stop: int | None = None, near: Path = Path()) -> "RunState":
        """The run's state, whose paths lead to where its project is now. `near` is as for `Relocation.find`."""
        from coprover.agent.journal.reader import load_state

        state = load_state(self.journal, stop)
        state.relocate(self._relocation(state.start.file, state.start.home, near), self.path.absolute())
        return state

    def _relocation(self, file: Path, old_home: Path | None, near: Path = Path()) -> Relocation:
        return Relocation.find(file, old_home or id_links.birthplace(self.id), self.path.resolve().parent, near)

    def summarize(self, state: "RunState") -> Summary:
        ended = state.ended
        return Summary(
            run=self.id,
            status="ended" if ended else "paused" if state.paused else "running",
            outcome=ended.outcome if ended else None,
            detail=ended.detail if ended else state.paused.detail if state.paused else "",
            proof=str(self.proof) if ended and ended.outcome in ACCEPTED else None,
            cost_usd=round(state.cost_usd, 10),
            file=str(state.start.file),
            targets=[target.name for target in state.start.challenge.targets],
            model=state.settings.model,
            iteration=state.iteration,
            turn=state.turn,
            active_seconds=round(state.bill.active_seconds, 3),
            started_at=state.start.at,
            helped=state.steering.helped,
            journal_bytes=state.offset,
        )

    def save_summary(self, state: "RunState") -> None:
        note = asdict(self.summarize(state)) | {"home": state.start.home}
        write_atomically(self.path / "summary.json", json.dumps(note, default=str).encode())

    def summary(self) -> Summary:
        """From the engine's note where that is current, else from the journal."""
        running = self.has_engine()
        noted = self._noted_summary()
        if noted is None or not (running or noted.journal_bytes == self.journal.stat().st_size):
            noted = self.summarize(self.load())
        status = noted.status if running or noted.status == "ended" else "interrupted"
        return replace(noted, run=self.id, status=status, proof=noted.proof and str(self.proof))

    def _noted_summary(self) -> Summary | None:
        with suppress(OSError, ValueError, TypeError, KeyError):
            note = dict(json.loads((self.path / "summary.json").read_bytes()))
            file, home = Path(note["file"]), note.pop("home", None)
            note["file"] = str(self._relocation(file, home and Path(home)).of(file))
            return Summary(**note)
        return None


def runs_folder(near: Path, chosen: Path | None = None) -> Path:
    """A folder that cannot be written to has its runs among the user's own files."""
    if chosen:
        return chosen
    root = project_folder(near)
    if (root / HOME_NAME).exists() or os.access(root, os.W_OK):
        return root / HOME_NAME
    return id_links.state_folder("projects") / id_links.short_name(root)


def create_run(home: Path) -> RunFolder:
    path = home / os.urandom(4).hex()
    try:
        make_home(home)
        adopt(home)
        path.mkdir(mode=0o700)
    except OSError as error:
        raise EnvironmentFault(f"No run can be kept in {home}: {error.strerror}. Pass --runs-dir DIR.") from None
    shield(path)
    id_links.note_birth(path)
    return RunFolder(path)


def list_runs(home: Path) -> list[RunFolder]:
    """Oldest first, with those of batches."""
    adopt(home)
    journals = [journal for folder in (home, *batch_folders(home)) for journal in folder.glob(f"*/{JOURNAL}")]
    return sorted((RunFolder(journal.parent) for journal in journals), key=RunFolder.created_at)


def find_run(home: Path, name: str) -> RunFolder:
    """The run that an id, a unique prefix, `last` or a folder's path names."""
    if run := _at_path(name) or _with_id(home, name):
        adopt(next((folder for folder in run.path.parents if folder.name == HOME_NAME), home))
        return run
    runs = list_runs(home)
    if not runs:
        raise BadInput(f"There are no runs in {home}. Run this in the project of the run, or pass --runs-dir DIR.")
    matches = runs[-1:] if name == "last" else [run for run in runs if run.id.startswith(name)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise BadInput(f"`{name}` begins several runs: {', '.join(run.id for run in matches[:10])}. Give more of it.")
    raise BadInput(f"There is no run `{name}` in {home}. `coprover runs` lists them.")


def _at_path(name: str) -> RunFolder | None:
    return RunFolder(Path(name).resolve()) if "/" in name and RunFolder(Path(name)).journal.exists() else None


def _with_id(home: Path, name: str) -> RunFolder | None:
    """Copies of a project have runs with the same ids. The one nearest to the current folder is meant."""
    if not name.isalnum():
        return None
    for folder in (home, *batch_folders(home)):
        if (run := RunFolder(folder / name)).journal.exists():
            return run
    known = list(id_links.places_of(name))
    for folder in (Path.cwd(), *Path.cwd().parents):
        for place in known:
            for _, journal in counterparts(place / JOURNAL, folder):
                if journal.parent.name == name:
                    return RunFolder(journal.parent)
    return None
