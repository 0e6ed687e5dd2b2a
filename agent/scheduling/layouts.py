"""The published benchmarks, known by where they keep their problems."""

import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Layout:
    name: str
    place: str
    """A pattern for the end of a problem file's path."""
    target: str | None = None
    """Without one, a file's problem is all that is open in it."""
    by_theorem: bool = False
    """Each theorem is a problem of its own."""


LAYOUTS = (
    Layout("PutnamBench", r"src/putnam_\d{4}_[ab]\d"),
    Layout("FATE", r"FATE-?[MHX]/\d+"),
    Layout("Formal Conjectures", r"FormalConjectures/(?!(?:Util|Subsets|ForMathlib)/)[^/]+/.+", by_theorem=True),
    Layout("FormalQualBench", r"FormalQualBench/[^/]+/Main", target="MainTheorem"),
    Layout("LeanCat", r"CAT_statement/S_\d+"),
    Layout("miniF2F", r"MiniF2F/(?:Test|Valid)/[^/]+"),
)


def layout_of(file: Path) -> Layout | None:
    return next((layout for layout in LAYOUTS if re.search(rf"/{layout.place}\.lean$", str(file))), None)
