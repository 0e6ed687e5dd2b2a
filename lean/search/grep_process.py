"""The process that greps, so that a runaway pattern can be ended. It imports only the standard library."""

import fnmatch
import json
import os
import re
import signal
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

MAX_LINE = 300


def sources(roots: Sequence[str], hidden: Sequence[str]) -> Iterator[tuple[str, Path]]:
    """Each Lean file under `roots`, with its path from there. Links are not followed, since they may lead outside."""
    for root in roots:
        for folder, folders, files in os.walk(root):
            folders[:] = sorted(f for f in folders if f[0] != "." and f"{folder}/{f}" not in hidden)
            for file in sorted(files):
                path = Path(folder, file)
                if file.endswith(".lean") and str(path) not in hidden and not path.is_symlink() and path.is_file():
                    yield str(path)[len(root) + 1 :], path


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


def scan(order: dict[str, Any]) -> dict[str, Any]:
    try:
        pattern = re.compile(order["pattern"], re.MULTILINE | (re.IGNORECASE if order["ignore_case"] else 0))
    except (re.error, OverflowError, RecursionError) as error:
        return {"error": f"The pattern is not a regular expression: {error}. Put `\\` before a literal ( [ {{ * + ? |."}
    shown: list[str] = []
    room, context, searched = order["limit"], order["context"], False
    for name, path in sources(order["roots"], order["hidden"]):
        if order["path"] and not is_chosen(name, order["path"]):
            continue
        searched, text = True, path.read_text(encoding="utf-8", errors="replace")
        found = [line for _, line in zip(range(room + 1), matching_lines(pattern, text), strict=False)]
        lines = text.removesuffix("\n").split("\n") if found else []
        for line in sorted({n for at in found for n in range(max(0, at - context), min(len(lines), at + context + 1))}):
            if not room:
                return {"text": "\n".join(shown), "cut": True}
            mark, more = ":" if line in found else "-", "…" if len(lines[line]) > MAX_LINE else ""
            shown.append(f"{name}{mark}{line + 1}{mark}{lines[line][:MAX_LINE]}{more}")
            room -= 1
    if order["path"] and not searched:
        return {
            "error": f"No library source is at `{order['path']}`. Give a folder, file or glob, like `Init/Data/List`."
        }
    return {"text": "\n".join(shown)}


if __name__ == "__main__":
    # The alarm ends this process even inside the regex engine, and even if its parent is gone.
    signal.alarm(int(sys.argv[1]))
    json.dump(scan(json.load(sys.stdin)), sys.stdout)
