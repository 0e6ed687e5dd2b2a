"""What a search takes and gives."""

from coprover.lean.errors import BadInput
from coprover.lean.record import Record


class BadQuery(BadInput):
    """The message shows the right form."""


class Hit(Record):
    name: str
    signature: str
    """As `#check` prints it, on one line and starting with the name."""
    doc: str
    module: str
    """The import that it needs."""
    kind: str
    imported: bool
    """Whether it is visible under the imports that came with the query."""
    replaces: str | None = None
    """The deprecated name that led here."""
    advice: str = ""
    """If it is not imported, the import that it needs, or why it cannot have one."""
    importable: bool = True


class TacticModule(Record):
    module: str
    """The one to import."""
    built: bool
    imported: bool
    advice: str
    """As a hit's."""


class Results(Record):
    hits: tuple[Hit, ...] = ()
    total: int | None = None
    """How many declarations match, where that is known. A ranked search has no such number."""
    notices: tuple[str, ...] = ()


class Matches(Record):
    """Source lines as `path:line:text`, and their context as `path-line-text`."""

    text: str
    cut: bool = False
    notices: tuple[str, ...] = ()


class OnlineSearch(Record):
    """The endpoints of the three services. One that is None is not asked."""

    leanexplore: str | None = "https://www.leanexplore.com/api/v2/search"
    loogle: str | None = "https://loogle.lean-lang.org/json"
    leansearch: str | None = "https://leansearch.net/search"
