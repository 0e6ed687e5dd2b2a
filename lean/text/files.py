"""Reading small files that anyone may have written, without hanging and without a traceback."""

import json
import os
import re
import stat
import tomllib
from pathlib import Path
from typing import Any, Literal

from coprover.lean.errors import BadInput

MAX_TABLE_BYTES = 256 << 10
MAX_NUMBER = 10**9
_MAX_DEPTH = 8
_MAX_CHARACTERS = 4000
# The TOML parser's time grows with the square of the parts of a dotted key.
_MAX_DOTS = 300


def read_text(path: Path, limit: int, if_larger: str = "") -> str:
    """The UTF-8 text of a regular file, with its line ends and byte-order mark. `if_larger` is the advice then."""
    try:
        # Opening a FIFO would wait for a writer.
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK | os.O_NOCTTY)) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise BadInput(f"{path} is a pipe or a device, and not a regular file. Save its text in a file.")
            data = file.read(limit + 1)
    except FileNotFoundError:
        raise BadInput(f"{path} does not exist, so it cannot be read. Check the path.") from None
    except (OSError, ValueError) as error:
        raise BadInput(f"{path} cannot be read: {getattr(error, 'strerror', error)}. Check the path.") from None
    if len(data) > limit:
        size = f"{limit >> 20} MB" if limit >> 20 else f"{limit >> 10} KB"
        raise BadInput(f"{path} is larger than the limit of {size}. {if_larger}".strip())
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path} is not UTF-8 (line {line}). Save it as UTF-8.") from None


def parse_table(path: Path, text: str, form: Literal["TOML", "JSON"]) -> dict[str, Any]:
    """The table in `text`, which was read from `path`. None of its values has a `flaw`."""
    text = text.removeprefix("\ufeff")
    if form == "TOML" and any(line.count(".") > _MAX_DOTS for line in text.split("\n")):
        raise BadInput(f"{path} is nested too deeply.")
    try:
        table = tomllib.loads(text) if form == "TOML" else json.loads(text)
    except RecursionError:
        raise BadInput(f"{path} is nested too deeply.") from None
    except (tomllib.TOMLDecodeError, json.JSONDecodeError) as error:
        raise BadInput(f"{path} is not UTF-8 {form}: {error}") from None
    except ValueError:
        raise BadInput(f"{path} has a number above the limit of {MAX_NUMBER:,}.") from None
    if not isinstance(table, dict):
        raise BadInput(f"{path} must be one JSON object.")
    for name, value in table.items():
        if problem := flaw([name, value]):
            raise BadInput(f"{path}: `{name[:80]}` {problem}.")
    return table


def flaw(value: object, depth: int = 0) -> str | None:
    """What makes a value unfit to be printed, journalled, computed with or used as a path."""
    if depth > _MAX_DEPTH:
        return "is nested too deeply"
    if isinstance(value, dict | list | tuple):
        parts = value.values() if isinstance(value, dict) else value
        return next(filter(None, (flaw(part, depth + 1) for part in parts)), None)
    if isinstance(value, int | float) and MAX_NUMBER < abs(value) != float("inf"):
        return f"has a number above the limit of {MAX_NUMBER:,}"
    if isinstance(value, str | Path):
        if len(text := str(value)) > _MAX_CHARACTERS:
            return f"has more than {_MAX_CHARACTERS:,} characters"
        if "\0" in text:
            return "has a NUL character"
        if (shown := re.sub("[\ud800-\udfff]", "\ufffd", text)) != text:
            return f"is not UTF-8: {shown}"
    return None
