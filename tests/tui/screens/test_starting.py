"""The first seconds of `prove`, in a real pseudo-terminal."""

from tests.projects import write
from tests.runs import DOUBLE
from tests.tui.terminal import Terminal


def test_the_file_is_on_screen_before_lean_has_read_it_and_leaving_calls_the_start_off(tmp_path):
    write(tmp_path, {"Main.lean": f"#eval IO.sleep 600000\n{DOUBLE}"})
    with Terminal("prove", "Main.lean", cwd=tmp_path) as terminal:
        terminal.expect("double_ge")
        terminal.expect("Checking Main.lean with Lean")
        terminal.type("q")
        terminal.expect("The start was called off.")
        assert terminal.wait() == 3
    assert [path.name for path in (tmp_path / ".coprover").iterdir() if not path.name.startswith(".")] == []


def test_a_refusal_is_printed_once_the_screen_is_gone(tmp_path):
    write(tmp_path, {"Main.lean": DOUBLE})
    with Terminal("prove", "Main.lean:nothing", cwd=tmp_path) as terminal:
        terminal.expect("No declaration is named `nothing`")
        assert terminal.wait() == 2
