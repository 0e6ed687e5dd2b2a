"""Checkpoints: dumps of a run's state that save folding its journal from the start. Any can be done without."""

import zlib
from pathlib import Path

from pydantic import ValidationError

from coprover.agent.journal.folds.base import Folded
from coprover.agent.journal.state import RunState
from coprover.agent.system.atomic import write_atomically

FOLD_VERSION = 4
"""Raise it when the fold of existing events changes. A change to the state's fields is noticed without that."""
_FIELDS = [list(part.model_fields) for part in Folded.__subclasses__()]
SUFFIX = f".v{FOLD_VERSION}-{zlib.crc32(repr(_FIELDS).encode()):08x}"
_SEALED_BYTES = 4096


def checkpoints_of(journal: Path) -> Path:
    return journal.with_name("checkpoints")


def list_checkpoints(journal: Path) -> list[tuple[int, Path]]:
    """The checkpoints of this version of the fold, each with the journal's length at its time, oldest first."""
    return sorted((int(path.stem), path) for path in checkpoints_of(journal).glob(f"[0-9]*{SUFFIX}"))


def save_checkpoint(journal: Path, state: RunState) -> None:
    checkpoints_of(journal).mkdir(exist_ok=True)
    data = _seal(journal, state.offset) + zlib.compress(state.model_dump_json().encode(), level=1)
    write_atomically(checkpoints_of(journal) / f"{state.offset}{SUFFIX}", data)


def load_checkpoint(journal: Path, stop: int) -> RunState | None:
    for offset, path in reversed(list_checkpoints(journal)):
        if offset <= stop:
            try:
                if (data := path.read_bytes()).startswith(seal := _seal(journal, offset)):
                    return RunState.model_validate_json(zlib.decompress(data.removeprefix(seal)))
            except (OSError, zlib.error, ValidationError):
                continue
    return None


def _seal(journal: Path, offset: int) -> bytes:
    """A sum of the bytes before `offset`, which differs if the journal has been cut and has grown again."""
    with journal.open("rb") as file:
        start = file.seek(max(offset - _SEALED_BYTES, 0))
        return zlib.crc32(file.read(offset - start)).to_bytes(4)
