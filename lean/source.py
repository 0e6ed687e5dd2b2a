"""Reading and writing a Lean file as its owner saved it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from coprover.lean.errors import BadInput
from coprover.lean.files import read_text

MAX_FILE_BYTES = 8 << 20
BOM = "\ufeff"


@dataclass(frozen=True)
class Source:
    """`text` is what Lean and the model see: LF line ends and no byte-order mark."""

    text: str
    crlf: bool = False
    bom: bool = False

    def encode(self, text: str) -> bytes:
        """`text` in the form in which this file was saved."""
        return (BOM * self.bom + (text.replace("\n", "\r\n") if self.crlf else text)).encode()


def read_source(path: Path) -> Source:
    saved = read_text(path, MAX_FILE_BYTES, "Split it into modules.")
    crlf = saved.count("\r\n") * 2 > saved.count("\n")
    return Source(saved.removeprefix(BOM).replace("\r\n", "\n"), crlf, saved.startswith(BOM))


def reads_as(path: Path, text: str | None) -> bool:
    """False also for a file that cannot be read."""
    with suppress(BadInput):
        return text is not None and read_source(path).text == text
    return False
