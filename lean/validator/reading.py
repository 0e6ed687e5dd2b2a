"""Reading a text's commands and code with a compiler of its own, where no verdict is wanted."""

import asyncio
from collections.abc import Mapping

from pydantic import ValidationError

from coprover.lean.process.process import Lean, LeanFailure
from coprover.lean.text.alignment import OwnFile, Typed
from coprover.lean.text.header import parse_header
from coprover.lean.validator.compilation import Compilation
from coprover.lean.validator.program import Program, ProgramEnded
from coprover.lean.validator.records import Code


async def read_own(lean: Lean, text: str, seconds: float) -> OwnFile:
    """The person's text, read by a Lean of its own."""
    return (await _compile_alone(lean, text, seconds, {"is_challenge": True})).as_own()


async def read_commands(lean: Lean, text: str, seconds: float) -> Compilation:
    """The commands and all the code of a text. No theorem's proof is elaborated."""
    return await _compile_alone(lean, text, seconds, {"is_challenge": False, "skips_proofs": True, "familiar": []})


async def find_code(
    lean: Lean, own: str, text: str, seconds: float, typed: Typed | None = None
) -> tuple[OwnFile, tuple[Code, ...]]:
    """The commands of the person's text `own`, and the code in `text` that they have not written."""
    known, compiled = await asyncio.gather(read_commands(lean, own, seconds), read_commands(lean, text, seconds))
    own_file = OwnFile(own, known.parsed.commands, typed=typed)
    return own_file, compiled.foreign_code(own_file)


async def _compile_alone(lean: Lean, text: str, seconds: float, request: Mapping[str, object]) -> Compilation:
    try:
        async with (
            asyncio.timeout(seconds),
            await Program.start(lean, "compile", text[: parse_header(text).end]) as compiler,
        ):
            compiler.send_json({"text": text, **request})
            compiler.send_json([])
            if not await compiler.imports_load():
                raise ProgramEnded(compiler.printed)
            return await Compilation.receive(compiler, text)
    except TimeoutError:
        raise LeanFailure("time", f"Lean did not get through the file in {seconds:g} s") from None
    except (ProgramEnded, ValidationError) as failure:
        raise LeanFailure("crash", f"Lean stopped while it read the file. {failure}") from None
