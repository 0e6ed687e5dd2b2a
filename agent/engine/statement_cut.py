"""Having Lean's parser confirm where a batch cut a theorem's proof off."""

from pathlib import Path

from coprover.agent.text.cleaning import OPEN_PROOF, Answers, clean
from coprover.lean.errors import BadInput, EnvironmentFault
from coprover.lean.process.process import Lean, LeanFailure
from coprover.lean.project.modules import name_parts
from coprover.lean.text.lexer import code_only
from coprover.lean.text.source import read_source
from coprover.lean.validator.reading import read_commands


async def confirm_cut(lean: Lean, given: Path, original: Path, theorem: str, answers: Answers, seconds: float) -> str:
    """The text for the model, which is put into `given`. That holds the guess, or nothing if there was none."""
    guess, whole = read_source(given).text, clean(read_source(original).text, answers)
    if not whole.startswith(guess.removesuffix(OPEN_PROOF)):
        # The file has changed since, and a problem keeps its text.
        return guess
    try:
        commands = (await read_commands(lean, whole, seconds)).parsed.commands
    except LeanFailure as failure:
        raise EnvironmentFault(f"Lean cannot read {original.name}. {failure}") from None
    for written in (written for command in commands for written in command.declarations):
        if name_parts(written.name) == name_parts(theorem) and written.body:
            text = whole[: len(code_only(whole)[: written.body.start].rstrip())] + OPEN_PROOF
            given.write_bytes(text.encode())
            return text
    raise BadInput(f"Lean finds no theorem `{theorem}` in {original.name}.")
