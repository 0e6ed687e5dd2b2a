"""What keeps `git clean -fdx` from deleting a folder: git leaves another repository alone, even an empty one."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_EMPTY_REPOSITORY = {
    "description": "This empty repository keeps `git clean` from deleting the runs of coprover beside it.\n",
    "objects/.keep": "",
    "refs/.keep": "",
    "HEAD": "ref: refs/heads/main\n",
}


def make_home(home: Path) -> None:
    """Makes a folder that ignores itself in git, unless it is there already."""
    if not home.exists():
        home.mkdir(parents=True, exist_ok=True)
        (home / ".gitignore").write_text("*\n")


def shield(folder: Path) -> None:
    shield_all(folder.parent, [folder])


def shield_all(parent: Path, folders: Iterable[Path]) -> None:
    """Shields only what git will ignore, since `git add -A` fails on an empty repository. It never raises."""
    with suppress(OSError):
        if ignored := _ignores_itself(parent):
            # The clean deletes that `.gitignore`.
            _exclude(parent)
        for folder in folders:
            if (ignored or _exclude(folder)) and not (folder / ".git").exists():
                for name, text in _EMPTY_REPOSITORY.items():
                    (folder / ".git" / name).parent.mkdir(exist_ok=True)
                    (folder / ".git" / name).write_text(text)


def _ignores_itself(folder: Path) -> bool:
    with suppress(OSError):
        return (folder / ".gitignore").read_bytes() == b"*\n"
    return False


def _exclude(folder: Path) -> bool:
    """Lists the folder in `info/exclude` of the repository around it. False if there is none that can be written."""
    folder = folder.resolve()
    with suppress(OSError, StopIteration):
        tree = next(place for place in folder.parents if (place / ".git").exists())
        git = tree / ".git"
        if git.is_file():
            git = tree / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
        if (git / "commondir").exists():
            git /= os.fsdecode((git / "commondir").read_bytes()).strip()
        if not (git / "HEAD").exists():
            return False
        (git / "info").mkdir(exist_ok=True)
        listing = git / "info" / "exclude"
        listed = listing.read_bytes().splitlines() if listing.exists() else []
        if not {_pattern(place, tree) for place in (folder, folder.parent)}.intersection(listed):
            with listing.open("ab") as file:
                file.write(b"\n# Runs of coprover\n%s\n" % _pattern(folder, tree))
        return True
    return False


def _pattern(folder: Path, tree: Path) -> bytes:
    return os.fsencode("/" + re.sub(r"[\\*?\[]", r"\\\g<0>", str(folder.relative_to(tree))).replace("\n", "?") + "/")
