"""Where runs live, and what one look at a run's folder tells. Listing them imports nothing heavy."""

import fcntl
import json
import os
import time
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from platformdirs import user_state_path

from coprover.agent.atomic import write_atomically
from coprover.lean.errors import BadInput, EnvironmentFault
from coprover.lean.lakefile import find_root

if TYPE_CHECKING:
    from coprover.agent.journal.state import RunState

ACCEPTED = ("proved", "disproved", "conditional")
BATCH_PREFIX = "batch-"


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
        return self.path / "journal.jsonl"

    @property
    def proof(self) -> Path:
        return self.path / "proof.lean"

    @property
    def certificate(self) -> Path:
        return self.path / "certificate.json"

    @property
    def log(self) -> Path:
        return self.path / "engine.log"

    @property
    def socket(self) -> Path:
        """A link to the engine's socket, whose own path must be short."""
        return self.path / "socket"

    def own(self) -> BinaryIO:
        """Makes this process the run's only engine, for as long as the file stays open."""
        lock = (self.path / "lock").open("ab")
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
            with (self.path / "lock").open("rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def load(self, stop: int | None = None) -> "RunState":
        from coprover.agent.journal.reader import load_state

        return load_state(self.journal, stop)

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
            active_seconds=round(state.active_seconds, 3),
            started_at=state.start.at,
            helped=state.helped,
            journal_bytes=state.offset,
        )

    def save_summary(self, state: "RunState") -> None:
        write_atomically(self.path / "summary.json", json.dumps(asdict(self.summarize(state))).encode())

    def summary(self) -> Summary:
        """From the engine's note where that is current, else from the journal."""
        running = self.has_engine()
        try:
            noted = Summary(**json.loads((self.path / "summary.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            noted = None
        if noted is None or not (running or noted.journal_bytes == self.journal.stat().st_size):
            noted = self.summarize(self.load())
        status = noted.status if running or noted.status == "ended" else "interrupted"
        return replace(noted, run=self.id, status=status, proof=noted.proof and str(self.proof))


def project_folder(near: Path) -> Path:
    """The root of the Lake project that holds `near`, or else the current folder."""
    return find_root(near.resolve()) or Path.cwd()


def runs_folder(near: Path, chosen: Path | None = None) -> Path:
    """A folder that cannot be written to has its runs among the user's own files."""
    if chosen:
        return chosen
    root = project_folder(near)
    if (root / ".coprover").exists() or os.access(root, os.W_OK):
        return root / ".coprover"
    return user_state_path("coprover") / "projects" / f"{root.name}-{zlib.crc32(os.fsencode(root)):08x}"


def _signpost(run_id: str) -> Path:
    """A link by which a run's id finds it from any folder."""
    return user_state_path("coprover") / "runs" / run_id


def make_home(home: Path) -> None:
    if not home.exists():
        home.mkdir(parents=True, exist_ok=True)
        (home / ".gitignore").write_text("*\n")


def create_run(home: Path) -> RunFolder:
    path = home / os.urandom(4).hex()
    try:
        make_home(home)
        path.mkdir(mode=0o700)
    except OSError as error:
        raise EnvironmentFault(f"No run can be kept in {home}: {error.strerror}. Pass --runs-dir DIR.") from None
    with suppress(OSError):
        _signpost(path.name).parent.mkdir(parents=True, exist_ok=True)
        _signpost(path.name).symlink_to(path.absolute())
    return RunFolder(path)


def list_runs(home: Path) -> list[RunFolder]:
    """Oldest first, with those of batches."""
    journals = [*home.glob("*/journal.jsonl"), *home.glob(f"{BATCH_PREFIX}*/*/journal.jsonl")]
    return [RunFolder(journal.parent) for journal in sorted(journals, key=_creation_time)]


def find_run(home: Path, name: str) -> RunFolder:
    """`name` is an id, a unique prefix, `last`, or the path of a run's folder."""
    if "/" in name and RunFolder(Path(name)).journal.exists():
        return RunFolder(Path(name).resolve())
    for place in (home / name, _signpost(name)):
        if name.isalnum() and RunFolder(place).journal.exists():
            return RunFolder(place.readlink() if place.is_symlink() else place)
    runs = list_runs(home)
    if not runs:
        raise BadInput(f"There are no runs in {home}. Run this in the project of the run, or pass --runs-dir DIR.")
    matches = runs[-1:] if name == "last" else [run for run in runs if run.id.startswith(name)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise BadInput(f"`{name}` begins several runs: {', '.join(run.id for run in matches[:10])}. Give more of it.")
    raise BadInput(f"There is no run `{name}` in {home}. `coprover runs` lists them.")


def _creation_time(journal: Path) -> float:
    # The lock is made with the run and never written to.
    lock = journal.with_name("lock")
    return (lock if lock.exists() else journal).stat().st_mtime
