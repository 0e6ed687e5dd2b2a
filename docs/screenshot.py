"""Makes screenshot.svg from a real run of the bundled `together` problem: `python -m docs.screenshot`.

`tactics` gets stuck; the person forces a submission, gives a hint and begins a lemma; `tactics` takes it up.
"""

import asyncio
import re
import tempfile
from pathlib import Path

from coprover.cli.commands.prove import PROBLEMS
from tests.runs import engine
from tests.tui.cockpit import Cockpit, watching

LEMMA = """
theorem loop_eq (n p : Nat) :
    loop n p = p * factorial n := by
  induction n generalizing p with
  | zero => simp [loop, factorial]
  | succ n ih => sorry
"""


async def work_together(screen: Cockpit) -> None:
    await screen.sees("Over to you.")
    await screen.press("s", "enter")
    await screen.until(lambda: screen.state.cycle.judged)
    await screen.press("c")
    await screen.until(lambda: screen.state.iteration == 2 and screen.state.paused)
    turn = screen.state.turn
    await screen.press("h", *"Try `rw [loop, ih]`.", "ctrl+s")
    await screen.until(lambda: screen.state.turn > turn and screen.state.paused)
    # A breakpoint before the next edit holds the run still for the picture.
    await screen.press("B")
    await screen.click("Before edit_working_file")
    await screen.press("escape", "e", "ctrl+home", *["down"] * 9, "end")
    await screen.paste("\n" + LEMMA.rstrip())
    await screen.press("ctrl+s")
    await screen.sees("The model calls")
    await screen.press("escape")
    await screen.sees("Breakpoint.", "case succ")
    await screen.loses("Saved.")


async def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "Together.lean")
        file.write_bytes((PROBLEMS / file.name).read_bytes())
        with engine(Path(folder), file, attended=True) as started:
            async with watching(started.run, (132, 39)) as screen:
                await work_together(screen)
                picture = screen.app.export_screenshot(title="coprover demo together", simplify=True)
    # The reader's own monospace font serves, so that showing the picture fetches nothing.
    picture = re.sub(r"@font-face \{.*?\}", "", picture, flags=re.DOTALL)
    Path(__file__).with_suffix(".svg").write_text(picture, encoding="utf-8")


if __name__ == "__main__":
    asyncio.run(main())
