"""Keeping the folder of indexes in order: starting an index from an earlier one, compacting, and deleting."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from coprover.lean.search.shelves import Shelf
from coprover.lean.search.store import Store

UNUSED_SECONDS = 90 * 24 * 3600
"""Every update of a package leaves an index behind."""
MAX_STALE_SHARE = 1 / 3


def begin(shelf: Shelf) -> None:
    """Replaces a missing or damaged index. A pinned package starts from the index of another of its versions."""
    _discard(shelf.database)
    for earlier in [] if shelf.can_change else shelf.other_versions():
        with suppress(sqlite3.Error), _replacing(shelf.database) as file, closing(Store(earlier)) as store:
            store.copy_unconfirmed(file)
            return


def compact(shelf: Shelf) -> None:
    """Drops the declarations of changed and deleted modules, once they are many."""
    with closing(Store(shelf.database)) as store:
        # A pinned module has an empty stamp, also if this shelf leaves it out and another has it.
        live = {name: module for name, module in store.modules().items() if module.stamp == shelf.stamps.get(name, "")}
        if sum(module.size for module in live.values()) >= (1 - MAX_STALE_SHARE) * store.size():
            return
        kept = store.only(live)
    with _replacing(shelf.database) as file, closing(Store(file, write=True)) as store:
        store.append(kept)


def delete_unused(folder: Path) -> None:
    for database in folder.glob("*.sqlite"):
        if database.stat().st_mtime < time.time() - UNUSED_SECONDS:
            _discard(database)


@contextmanager
def _replacing(database: Path) -> Iterator[Path]:
    """A reader sees the old file or the whole new one. One indexer works at a time, so one spare name is enough."""
    _discard(spare := database.with_name("unfinished"))
    yield spare
    _discard(database)
    spare.rename(database)


def _discard(database: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        Path(f"{database}{suffix}").unlink(missing_ok=True)
