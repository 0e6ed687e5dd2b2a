"""The working file as an outside editor may have it. That editor's Lean is in no sandbox."""

from dataclasses import dataclass

from coprover.agent.workspace.workbench import Workbench
from coprover.lean.text import splices
from coprover.lean.text.alignment import Typed, align
from coprover.lean.text.commands import Parsed
from coprover.lean.text.positions import Position, offset_at
from coprover.lean.text.splices import Splice
from coprover.lean.validator.reading import find_code
from coprover.lean.validator.records import Code


@dataclass(frozen=True)
class CopyText:
    working: str
    text: str
    """Without the model's commands that are code and that nothing uses."""
    code: tuple[Code, ...]
    """What is left."""


async def copy_text(bench: Workbench) -> CopyText:
    working, authorship = bench.file.text, bench.state.file.authorship
    lean, seconds = bench.session.lean, bench.state.settings.check_timeout
    if working == authorship.own:
        return CopyText(working, working, ())
    typed = Typed(working, authorship.marks)
    own, code = await find_code(lean, authorship.own, working, seconds, typed)
    if not code or not (unused := await _unused(bench, own, working, code)):
        return CopyText(working, working, code)
    # What was left out has run in that Lean, and may have had it lie about the rest.
    text = splices.apply(working, unused)
    return CopyText(working, text, (await find_code(lean, authorship.own, text, seconds, typed))[1])


async def _unused(bench: Workbench, own: Parsed, text: str, code: tuple[Code, ...]) -> list[Splice]:
    reading = await bench.session.reader.read(text)
    wanted = {*align(own, reading).values(), *(used for facts in reading.facts.values() for used in facts.uses)}
    lines = [(offset_at(text, Position(c.first_line, 1)), offset_at(text, Position(c.last_line + 1, 1))) for c in code]
    return [
        Splice(*command.range, "")
        for index, command in enumerate(reading.commands)
        if index not in wanted
        and any(start < command.range.stop and command.range.start < stop for start, stop in lines)
        and (index == 0 or reading.commands[index - 1].role != "prefix" or index - 1 not in wanted)
    ]
