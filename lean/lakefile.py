"""Where a Lake project begins."""

from pathlib import Path

LAKEFILES = ("lakefile.lean", "lakefile.toml")


def find_root(start: Path) -> Path | None:
    """The nearest folder, from `start` upwards, that has a lakefile."""
    return next((f for f in (start, *start.parents) if any((f / name).exists() for name in LAKEFILES)), None)
