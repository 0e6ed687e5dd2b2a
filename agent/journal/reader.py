"""Reading a journal, quickly where there are checkpoints."""

import json
import zlib
from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from coprover.agent.journal.events import EVENTS, FORMAT, Event, RunStarted
from coprover.agent.journal.state import RunState
from coprover.lean.errors import BadInput

# A checkpoint is a dump of `RunState`. Raise this when the fold changes, and old ones are ignored.
CHECKPOINT_SUFFIX = ".v1"


def checkpoints_of(journal: Path) -> Path:
    return journal.with_name("checkpoints")


def list_checkpoints(journal: Path) -> list[tuple[int, Path]]:
    """Each with the journal's length at its time, oldest first."""
    return sorted((int(path.stem), path) for path in checkpoints_of(journal).glob(f"[0-9]*{CHECKPOINT_SUFFIX}"))


def read_events(journal: Path, start: int = 0, stop: int | None = None) -> Iterator[tuple[int, int, Event]]:
    """Offset, size and event of each line. A last line without its end is still being written, or was torn."""
    with journal.open("rb") as file:
        file.seek(start)
        for line in file:
            if not line.endswith(b"\n") or (stop is not None and start >= stop):
                return
            try:
                yield start, len(line), EVENTS.validate_json(line)
            except ValidationError as error:
                raise BadInput(
                    f"{journal} is damaged at byte {start}: {error.errors()[0]['msg']}. "
                    f"To go on from just before that, keep a copy and run `truncate -s {start}` on it."
                ) from None
            start += len(line)


def load_state(journal: Path, stop: int | None = None) -> RunState:
    """The state after all events that begin before the offset `stop`."""
    _check_format(journal)
    state = _load_checkpoint(journal, journal.stat().st_size if stop is None else stop)
    for _, size, event in read_events(journal, state.offset if state else 0, stop):
        if state:
            state.apply(event, size)
        elif isinstance(event, RunStarted):
            state = RunState.begin(event, size)
    assert state
    return state


def _check_format(journal: Path) -> None:
    with journal.open("rb") as file:
        line = file.readline()
    try:
        version = json.loads(line)["format"] if line.endswith(b"\n") else None
    except (ValueError, KeyError, TypeError):
        version = None
    if not isinstance(version, int):
        raise BadInput(f"{journal} does not begin as a journal does.")
    if version > FORMAT:
        raise BadInput(f"{journal} has format {version}, and this coprover reads up to {FORMAT}. Upgrade coprover.")


def _load_checkpoint(journal: Path, stop: int) -> RunState | None:
    for offset, path in reversed(list_checkpoints(journal)):
        if offset <= stop:
            try:
                return RunState.model_validate_json(zlib.decompress(path.read_bytes()))
            except (OSError, zlib.error, ValidationError):
                continue
    return None
