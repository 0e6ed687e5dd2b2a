"""The places in the working file that a call names."""

from coprover.agent.text.excerpts import cut_middle
from coprover.agent.tools.definition import ToolError
from coprover.agent.workspace.workbench import Workbench
from coprover.lean.text.positions import Position, lines_of


def position(bench: Workbench, line: int, column: int) -> Position:
    return min(Position(line, column), Position(line, len(_line(bench, line)) + 1))


def ends(bench: Workbench, line: int) -> tuple[Position, Position]:
    text = _line(bench, line)
    return Position(line, len(text) - len(text.lstrip(" \t·")) + 1), Position(line, len(text.rstrip()) + 1)


def quoted(bench: Workbench, line: int) -> str:
    return f"`{cut_middle(_line(bench, line), 200)}`"


def _line(bench: Workbench, number: int) -> str:
    lines = lines_of(bench.file.text)
    if number > len(lines):
        raise ToolError(f"The working file has no line {number}.")
    return lines[number - 1]
