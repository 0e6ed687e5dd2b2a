"""Printing. Lean's and the model's text never reaches a terminal with its control characters."""

import json
import sys

# Control pictures for C0 and DEL. The C1 range and the marks that reorder text have none.
_VISIBLE = (
    {code: 0x2400 + code for code in range(0x20) if chr(code) not in "\n\t"}
    | {0x7F: 0x2421}
    | dict.fromkeys([*range(0x80, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)], 0xFFFD)
)


def say(text: str) -> None:
    print(text.translate(_VISIBLE))


def warn(text: str) -> None:
    print(text.translate(_VISIBLE), file=sys.stderr)


def say_json(value: object) -> None:
    print(json.dumps(value))


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


def table(rows: list[list[str]]) -> str:
    widths = [max(len(cell) for cell in column) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def duration(seconds: float) -> str:
    minutes = int(seconds // 60)
    return f"{minutes // 60}h{minutes % 60:02}m" if minutes >= 60 else f"{minutes}m" if minutes else f"{seconds:.1f}s"
