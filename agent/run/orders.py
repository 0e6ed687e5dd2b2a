"""What an engine is told as it starts, and what it answers."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from coprover.agent.settings.settings import Settings
from coprover.lean.record import Record

Progress = Callable[[str], None]


class Plan(Record):
    """A run that is yet to begin."""

    file: Path
    select: tuple[str, ...] = ()
    settings: Settings
    restated_from: Path | None = None
    """The folder of the run whose working file the new one takes over."""
    polish: str | None = None
    """What the person asks of a run that polishes. Empty for the usual."""
    polished_from: Path | None = None
    """The folder of the run whose proof that is, unless the proof is in the file."""
    reopens: Literal["hidden", "filled"] | None = None
    """Set by a batch that has guessed where the target's statement ends: what it did with the file's answers."""


class Orders(Record):
    """What an engine is told on its standard input."""

    run: Path
    plan: Plan | None = None
    changes: dict[str, Any] = {}
    attended: bool = False
    """A person's screen is about to attach."""
    paused: bool = False
    near: Path = Field(default_factory=Path.cwd)
    asked_at: float = Field(default_factory=time.time)
    """A request to stop that is later than this is meant for this engine."""


class StartupLine(Record):
    """A line on a starting engine's standard output. The last has `ready` or `exit_status`."""

    text: str = ""
    ready: bool = False
    exit_status: int | None = None
