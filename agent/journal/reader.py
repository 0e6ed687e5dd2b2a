"""Reading a journal, quickly where there are checkpoints."""

import json
from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from coprover.agent.journal.checkpoints import load_checkpoint
from coprover.agent.journal.events import EVENTS, FORMAT, Event, RunStarted, Upgraded
from coprover.agent.journal.migration import with_codes
from coprover.agent.journal.state import RunState
from coprover.lean.errors import BadInput


def decode(line: bytes, journal: Path, offset: int) -> Event:
    try:
        event = EVENTS.validate_json(line)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        if error["type"] == "union_tag_invalid" and not error["loc"]:
            raise BadInput(f"{journal} has an event of a newer coprover at byte {offset}. Upgrade coprover.") from None
        raise BadInput(
            f"{journal} is damaged at byte {offset}: {error['msg']}. "
            f"To go on from just before that, keep a copy and run `truncate -s {offset}` on it."
        ) from None
    if isinstance(event, RunStarted | Upgraded):
        _refuse_newer(journal, event.format)
    return with_codes(event)


def read_events(journal: Path, start: int = 0, stop: int | None = None) -> Iterator[tuple[int, int, Event]]:
    """Offset, size and event of each line. A last line without its end is still being written, or was torn."""
    with journal.open("rb") as file:
        file.seek(start)
        for line in file:
            if not line.endswith(b"\n") or (stop is not None and start >= stop):
                return
            yield start, len(line), decode(line, journal, start)
            start += len(line)


def load_state(journal: Path, stop: int | None = None) -> RunState:
    """The state after all events that begin before the offset `stop`."""
    _check_format(journal)
    state = load_checkpoint(journal, journal.stat().st_size if stop is None else stop)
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
    _refuse_newer(journal, version)


def _refuse_newer(journal: Path, version: int) -> None:
    if version > FORMAT:
        raise BadInput(f"{journal} has format {version}, and this coprover reads up to {FORMAT}. Upgrade coprover.")
