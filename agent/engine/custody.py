"""An engine's custody of its run's folder, which can be deleted, moved or copied while the engine works."""

import os
import sys
from pathlib import Path

from coprover.agent.journal.relocation import project_of
from coprover.agent.run import id_links
from coprover.agent.run.folder import RunFolder
from coprover.agent.run.git_shield import make_home
from coprover.agent.run.homes import adopt
from coprover.agent.run.run import Run
from coprover.agent.system.atomic import is_only_name
from coprover.lean.errors import BadInput


class Custody:
    def __init__(self, folder: RunFolder) -> None:
        """Takes the run's lock. The folder must be the current one, which follows it wherever it is moved."""
        self._lock = folder.own()
        self._place = Path.cwd()
        home = self._place.parent
        self._project = home.parent if project_of(home) == home else project_of(home)

    def close(self) -> None:
        self._lock.close()

    def mend(self, run: Run) -> str | None:
        """Writes the record again if it is gone. Where that will not do, this is why the run must end."""
        assert run.journal
        if run.journal.cut_short:
            return f"Something has cut {run.journal.path} short, so the run could no longer be recorded."
        if run.journal.in_place and is_only_name(run.folder.lock, self._lock.fileno()):
            return None
        try:
            if (place := _current_folder()) and place != self._place:
                self._settle(run, place)
                return f"The run's folder was moved to {place}. Resume it there."
            if self._project.exists():
                self._settle(run, self._place)
                return None
        except (OSError, BadInput):
            pass
        refuge = id_links.state_folder("rescued") / run.folder.id
        try:
            self._settle(run, refuge)
        except (OSError, BadInput) as error:
            return f"The run's folder is gone, and cannot be written again: {error}"
        return f"The run's folder is gone, and its record is now in {refuge}."

    def _settle(self, run: Run, place: Path) -> None:
        """Makes `place` the run's folder. Raises `BadInput` if another engine has taken the place."""
        assert run.journal
        folder = RunFolder(place)
        make_home(place.parent)
        place.mkdir(mode=0o700, exist_ok=True)
        if not is_only_name(folder.lock, self._lock.fileno()):
            lock = folder.own()
            self._lock.close()
            self._lock = lock
        run.journal.path = folder.journal
        if not run.journal.in_place:
            run.journal.write_again(folder.journal)
        os.chdir(place)
        self._place, run.folder = Path.cwd(), folder
        with folder.log.open("ab") as log:
            os.dup2(log.fileno(), sys.stderr.fileno())
        run.journal.recover()
        run.summarize()
        adopt(place.parent)


def _current_folder() -> Path | None:
    """The current folder. None if it has been deleted."""
    try:
        return Path.cwd()
    except FileNotFoundError:
        return None
