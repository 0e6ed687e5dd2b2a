"""The runs that release 0.1.0 made, with what it computed of each. `data/make_runs.py` made them."""

import json
import shutil
from pathlib import Path

from coprover.agent.run.folder import RunFolder

STORED = Path(__file__).parent / "data" / "0.1.0"
EXPECTED = json.loads((STORED / "expected.json").read_bytes())


def stored_project(folder):
    """Their project, as if it had been brought from another machine to `folder`."""
    shutil.copytree(STORED, folder, dirs_exist_ok=True)
    (folder / "runs").rename(folder / ".coprover")
    (folder / ".coprover" / ".gitignore").write_text("*\n")
    return folder


def stored_run(project, name):
    return RunFolder(project / ".coprover" / EXPECTED[name]["folder"])
