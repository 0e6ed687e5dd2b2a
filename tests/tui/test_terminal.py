"""The installed program, as a person meets it: in a real pseudo-terminal."""

import sys

import pytest

from coprover.agent.run.folder import list_runs
from tests.runs import DOUBLE, engine, eventually
from tests.tui.terminal import Terminal

SAVE, TO_TOP, DOWN = "\x13", "\x1b[1;5H", "\x1b[B"
LEMMA = "theorem loop_eq (n p : Nat) : loop n p = p * factorial n := by\rsorry\r"


@pytest.mark.usefixtures("later_engines")
def test_the_demo_is_proved_together(tmp_path):
    with Terminal("demo", "together", cwd=tmp_path) as terminal:
        terminal.expect("No language model is in use. To add one, set ANTHROPIC_API_KEY")
        terminal.expect("Over to you.")
        terminal.type(f"e{TO_TOP}{DOWN * 10}{LEMMA}{SAVE}")
        terminal.expect("PROVED")
        terminal.expect("with your help")
        assert "\x1b]9;coprover: proved" in terminal.output
        terminal.type("q")
        terminal.type("a")
        terminal.expect("Apply to Together.lean")
        terminal.type("a")
        terminal.expect("Applied to")
        terminal.type("qq")
        assert terminal.wait() == 0
    (run,) = list_runs(tmp_path / ".coprover")
    applied = run.load().start.file.read_text(encoding="utf-8")
    assert applied == run.proof.read_text(encoding="utf-8")
    assert "loop_eq" in applied
    assert "sorry" not in applied


def test_the_persons_editor_is_run_and_a_closed_terminal_detaches(tmp_path):
    editor = tmp_path / "my editor.py"
    editor.write_text("import sys\nwith open(sys.argv[1], 'a') as file:\n    file.write('-- from outside\\n')\n")
    with engine(tmp_path, attended=True, paused=True, tools="file") as started:
        with Terminal("attach", "last", cwd=tmp_path, EDITOR=f"'{sys.executable}' '{editor}'") as terminal:
            terminal.expect("PAUSED")
            terminal.type("E")
            terminal.expect("The file is back with the agent.")
            assert started.state.file.text == f"{DOUBLE}-- from outside\n"

            terminal.type(f"e{TO_TOP}-- unsaved\r")
            eventually(
                lambda: (
                    terminal.read(0)
                    and any("-- unsaved\\n" in path.read_text() for path in started.run.path.glob("draft-*.json"))
                )
            )
            terminal.hang_up()
            terminal.process.wait(120)
        assert started.run.has_engine()
        assert started.state.ended is None
        with Terminal("attach", "last", cwd=tmp_path, NO_COLOR="1") as terminal:
            terminal.expect("You have an unsaved draft.")
            # Sent in bursts: each key must find the screen that the one before has opened or closed.
            terminal.type(f"e{SAVE}")
            terminal.expect("Saved.")
            terminal.type(f"hquick{SAVE}")
            terminal.expect("Hint kept")
            terminal.type("q1")
            terminal.expect("is still paused")
            assert "-- unsaved" in started.state.file.text
            assert started.state.hints.standing == {1: "quick"}
            assert "38;2;" not in terminal.output
