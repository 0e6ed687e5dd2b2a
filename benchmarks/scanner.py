"""How often the scanner's guess differs from Lean's parser, on a seeded sample of Lean's own library.

python -m benchmarks.scanner [FILES]
"""

import asyncio
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from coprover.lean.process.process import open_lean
from coprover.lean.project.project import open_folder
from coprover.lean.text.alignment import OwnFile
from coprover.lean.text.changes import changes
from coprover.lean.text.commands import Parsed
from coprover.lean.text.header import parse_header
from coprover.lean.text.positions import position_at
from coprover.lean.text.scanner import body_start, declarations
from coprover.lean.validator.reading import read_commands

MAX_BYTES = 40_000


def disagreements(parsed: Parsed) -> Counter[str]:
    text, found = parsed.text, Counter[str]()
    guessed = {position_at(text, guess.keyword_end).line: guess for guess in declarations(text)}
    kinds = {guess.kind for guess in guessed.values()} | {"theorem", "def", "instance"}
    for written in (written for command in parsed.commands for written in command.declarations):
        if written.keyword in kinds:
            found["declarations"] += 1
            guess = guessed.pop(position_at(text, written.bare.start).line, None)
            if guess is None:
                found["missed"] += 1
            elif guess.name != written.name:
                found["named otherwise"] += 1
            elif written.body and not 0 <= (body_start(text, guess) or -1) - written.body.start <= len("where"):
                found["statement ends elsewhere"] += 1
    found["invented"] += len(guessed)
    found["headers that differ"] += len(parse_header(text).imports) != sum(c.role == "import" for c in parsed.commands)
    found["commands that differ from themselves"] += len(changes(OwnFile(text, parsed.commands), parsed))
    return found


async def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        lean = await open_lean(open_folder(Path(folder)))
        library = [path for part in ("Init", "Std") for path in (lean.project.toolchain.sources / part).rglob("*.lean")]
        total = Counter[str]()
        for path in random.Random(0).sample(sorted(p for p in library if p.stat().st_size < MAX_BYTES), count):
            total.update(disagreements((await read_commands(lean, path.read_text("utf-8"), 600)).parsed))
    print(f"{count} files: " + ", ".join(f"{number:,} {kind}" for kind, number in total.items()))


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 300))
