"""Printing. Lean's and the model's text never reaches a terminal with its control characters."""

import json
import sys

from coprover.agent.text.visible import visible


def say(text: str) -> None:
    print(visible(text))


def warn(text: str) -> None:
    print(visible(text), file=sys.stderr)


def say_json(value: object) -> None:
    print(json.dumps(value))


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


def table(rows: list[list[str]]) -> str:
    widths = [max(len(cell) for cell in column) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
