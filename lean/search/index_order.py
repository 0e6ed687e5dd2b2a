"""What the indexing process is told."""

from collections.abc import Sequence
from typing import NamedTuple

from coprover.lean.project.project import Project
from coprover.lean.sandbox.access import Access
from coprover.lean.sandbox.base import Sandbox
from coprover.lean.search.shelves import Shelf


class Order(NamedTuple):
    project: Project
    sandbox: type[Sandbox]
    """A sandbox owns processes and files, so the indexer makes its own."""
    access: Access
    memory_limit: int
    shelves: Sequence[Shelf]
    imports: Sequence[str]
    background: bool
