"""The process that greps, so that a runaway pattern can be ended. It imports only the standard library."""

import fnmatch
import json
import re
import signal
import sqlite3
import sys
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

MAX_LINE = 300


def is_chosen(name: str, wanted: str) -> bool:
    """Whether `wanted` names the file. It is a file, a folder, a glob or a module, from any level down."""
    spellings = (wanted, wanted.replace(".", "/"))
    return any(fnmatch.fnmatchcase(f"/{name}", f"*/{s}{end}") for s in spellings for end in ("", "/*", ".lean"))


def matching_lines(pattern: re.Pattern[str], text: str) -> Iterator[int]:
    line = offset = 0
    while offset < len(text) and (found := pattern.search(text, offset)) and found.start() < len(text):
        line += text.count("\n", offset, found.start())
        yield line
        line, offset = line + 1, text.find("\n", found.start()) + 1 or len(text)


def lines_to_show(pattern: re.Pattern[str], text: str, context: int, limit: int) -> list[tuple[int, str, bool]]:
    found = list(islice(matching_lines(pattern, text), limit))
    lines = text.removesuffix("\n").split("\n") if found else []
    near = {n for at in found for n in range(max(0, at - context), min(len(lines), at + context + 1))}
    return [(n + 1, lines[n], n in found) for n in sorted(near)]


@cache
def opened(database: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{Path(database).as_uri()}?mode=ro", uri=True)


def generated_lines(pattern: re.Pattern[str], database: str, first: int, last: int) -> list[tuple[int, str, bool]]:
    """The module's generated declarations that would match if they were written out, inside a namespace or not."""
    query = (
        "SELECT name, kind, signature, line FROM declarations INDEXED BY generated WHERE line AND id BETWEEN ? AND ?"
    )
    try:
        rows = opened(database).execute(query, (first, last)).fetchall()
    except sqlite3.Error:  # The indexer is replacing it.
        return []
    found = []
    for name, kind, signature, line in rows:
        spellings = {name, name.rpartition(".")[2], name.partition(".")[2] or name}
        keywords = (kind, "lemma") if kind == "theorem" else (kind,)
        if any(pattern.search(f"{keyword} {each} {signature}") for keyword in keywords for each in spellings):
            found.append((line, f"/- generated -/ {kind} {name} {signature}", True))
    return found


def scan(
    sources: list[Any],
    pattern: str,
    limit: int,
    ignore_case: bool = False,
    path: str = "",
    context: int = 0,
    containing: str = "",
) -> list[tuple[int, int, str, bool]] | str:
    """Each line with the place of its source, or what is wrong. Only sources `containing` that text are searched."""
    try:
        compiled = re.compile(pattern, re.MULTILINE | (re.IGNORECASE if ignore_case else 0))
    except (re.error, OverflowError, RecursionError) as error:
        return f"The pattern is not a regular expression: {error}. Put `\\` before a literal ( [ {{ * + ? |."
    chosen = [place for place, (name, *_) in enumerate(sources) if not path or is_chosen(name, path)]
    if path and not chosen:
        return f"No library source is at `{path}`. Give a folder, file or glob, like `Init/Data/List`."
    shown: list[tuple[int, int, str, bool]] = []
    for place in chosen:
        _, file, indexed = sources[place]
        if containing.encode() in (data := Path(file).read_bytes()):
            text = data.decode(errors="replace").replace("\r\n", "\n")
            found = lines_to_show(compiled, text, context, limit)
            found += generated_lines(compiled, *indexed) if indexed else []
            for number, line, matches in sorted(found, key=lambda line: line[0]):
                shown.append((place, number, line[:MAX_LINE] + ("…" if len(line) > MAX_LINE else ""), matches))
        if len(shown) >= limit:
            break
    return shown[:limit]


if __name__ == "__main__":
    # The alarm ends this process even inside the regex engine, and even if its parent is gone.
    signal.alarm(int(sys.argv[1]))
    json.dump(scan(**json.load(sys.stdin)), sys.stdout)
