"""Judging one file against another, outside any run."""

from collections.abc import Callable
from pathlib import Path

from coprover.agent.settings.settings import Settings
from coprover.agent.workspace.sandbox import open_sandboxed
from coprover.lean.program.build import build
from coprover.lean.project.project import starting_text
from coprover.lean.validator import validator
from coprover.lean.validator.opening import with_wanted_open
from coprover.lean.validator.records import Challenge, Verdict


async def verify_texts(
    file: Path,
    challenge: str,
    submission: str,
    select: tuple[str, ...],
    settings: Settings,
    progress: Callable[[str], None] = lambda _: None,
) -> tuple[Challenge, Verdict]:
    """Both texts are compiled as `file`, with its project's imports and options."""
    lean = await open_sandboxed(file, settings, progress)
    await build(lean, progress)
    challenge = await with_wanted_open(lean, challenge, select, settings.check_timeout)
    original = starting_text(lean.project, challenge)
    if original != challenge:
        submission = starting_text(lean.project, submission)
    return await validator.verify(lean, original, submission, settings.task(select), settings.check_timeout)
