"""Where a Lake project begins, and what its files tell before Lake is asked."""

import re
from pathlib import Path

from coprover.lean.text.files import read_text

MAX_LAKEFILE_BYTES = 8 << 20
LAKEFILES = ("lakefile.lean", "lakefile.toml")


def find_root(start: Path) -> Path | None:
    """The nearest folder, from `start` upwards, that has a lakefile."""
    return next((f for f in (start, *start.parents) if any((f / name).exists() for name in LAKEFILES)), None)


def read_lakefile(root: Path) -> str:
    return read_text(next(file for name in LAKEFILES if (file := root / name).exists()), MAX_LAKEFILE_BYTES)


def uses_mathlib(folder: Path) -> bool:
    """A guess at whether the folder's project is Mathlib or depends on it. It only chooses the advice."""
    root = find_root(folder.resolve())
    if root is None:
        return False
    manifest = root / "lake-manifest.json"
    text = read_text(manifest, MAX_LAKEFILE_BYTES) if manifest.exists() else read_lakefile(root)
    return bool(re.search(r'^\s*(require|package|name)\b.*\bmathlib\b|"name": *"«?mathlib»?"', text, re.MULTILINE))


def project_folder(near: Path) -> Path:
    """The root of the Lake project that holds `near`, or else the current folder."""
    return find_root(near.resolve()) or Path.cwd()
