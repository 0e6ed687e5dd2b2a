"""The person's own editor."""

import os
import shlex
import subprocess
from pathlib import Path


def chosen_editor() -> str | None:
    return os.environ.get("VISUAL") or os.environ.get("EDITOR")


def run_editor(editor: str, file: Path) -> str | None:
    """Waits for it to close. If it cannot be run, this says why."""
    try:
        subprocess.run([*shlex.split(editor), file], check=False)
    except (OSError, ValueError) as error:
        return f"The editor `{editor}` cannot be run: {error}."
    return None
