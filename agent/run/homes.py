"""A home: the folder that holds a project's runs, its batches, and links to the batches that are kept elsewhere."""

import os
from contextlib import suppress
from pathlib import Path

from coprover.agent.journal.relocation import HOME_NAME, counterparts, project_of
from coprover.agent.run import id_links
from coprover.agent.run.git_shield import make_home, shield, shield_all

BATCH_PREFIX = "batch-"
JOURNAL = "journal.jsonl"
_LINKS = ".links"
_MANIFEST = "batch.json"


def batch_folders(home: Path) -> list[Path]:
    found = [*home.glob(f"{BATCH_PREFIX}*"), *home.glob(f"{_LINKS}/{BATCH_PREFIX}*")]
    return list(dict.fromkeys(path.resolve() if path.is_symlink() else path for path in found if path.is_dir()))


def link_batch(home: Path, name: str, batch: Path) -> None:
    """A link within the project is relative, so that in a copy it leads to the copy's batch."""
    make_home(home)
    links = home.resolve() / _LINKS
    links.mkdir(exist_ok=True)
    shield(links)
    (links / name).unlink(missing_ok=True)
    (links / name).symlink_to(os.path.relpath(batch, links) if batch.is_relative_to(project_of(links)) else batch)


def adopt(home: Path) -> None:
    """Makes what is in the home safe from `git clean`, and known by id. It may have come from anywhere."""
    if not home.is_dir():
        return
    with suppress(OSError):
        if home.name == HOME_NAME and not (home / ".gitignore").exists():
            (home / ".gitignore").write_text("*\n")
        # Release 0.1.0 kept absolute links in the home itself.
        for link in filter(Path.is_symlink, list(home.glob(f"{BATCH_PREFIX}*"))):
            copies = (found for _, found in counterparts(link.resolve(), project_of(home.resolve())))
            same = (found for found in copies if _has_salt(found, link.name.removeprefix(BATCH_PREFIX)))
            link_batch(home, link.name, next(same, link.resolve()))
            link.unlink()
    shield_all(home, [journal.parent for journal in home.glob(f"*/{JOURNAL}")])
    id_links.note_home(home)
    for batch in batch_folders(home):
        adopt_batch(batch)


def adopt_batch(batch: Path) -> None:
    if (batch / _MANIFEST).exists():
        shield(batch)
        id_links.note_home(batch)


def _has_salt(batch: Path, salt: str) -> bool:
    with suppress(OSError):
        return f'"salt":"{salt}'.encode() in (batch / _MANIFEST).read_bytes()
    return False
