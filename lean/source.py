"""Reading and writing a Lean file as its owner saved it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from coprover.lean.errors import BadInput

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
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        raise BadInput(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}. Give the path of a Lean file.") from None
    if len(data) > MAX_FILE_BYTES:
        raise BadInput(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MB. Split it into modules.")
    try:
        saved = data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path} is not UTF-8 (line {line}). Save it as UTF-8, which Lean requires.") from None
    crlf = saved.count("\r\n") * 2 > saved.count("\n")
    return Source(saved.removeprefix(BOM).replace("\r\n", "\n"), crlf, saved.startswith(BOM))


def reads_as(path: Path, text: str | None) -> bool:
    """False also for a file that cannot be read."""
    with suppress(BadInput):
        return text is not None and read_source(path).text == text
    return False
