import pytest

from coprover.agent.settings.settings import Settings
from coprover.tui.screens.app import CoproverApp
from coprover.tui.screens.picker import Picker, open_declarations
from tests.runs import DOUBLE
from tests.tui import recorded
from tests.tui.cockpit import piloted


@pytest.fixture
def picker(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda: piloted(CoproverApp(Settings(), lambda: Picker(tmp_path, Settings(tools=("file",)))))


def test_only_real_sorries_of_the_project_are_offered(tmp_path):
    (tmp_path / ".lake").mkdir()
    (tmp_path / ".lake" / "Dependency.lean").write_text(DOUBLE, encoding="utf-8")
    (tmp_path / "Latin.lean").write_bytes(b"-- \xe9 sorry\n")
    (tmp_path / "Own.lean").write_text(f'-- sorry\ndef word := "sorry"\n\n{DOUBLE}', encoding="utf-8")
    assert [(found.name, found.line) for found in open_declarations(tmp_path)] == [("double_ge", 4)]


async def test_an_empty_folder_says_what_to_try(picker):
    async with picker() as screen:
        await screen.sees("Try `coprover demo`")


async def test_a_run_is_attached_to(tmp_path, picker):
    recorded.stopped(tmp_path)
    async with picker() as screen:
        await screen.sees("Gauss.lean:6")
        await screen.press(*"5eed", "enter")
        await screen.sees("STOPPED", "rw [total]")


@pytest.mark.usefixtures("later_engines")
@pytest.mark.long
async def test_a_sorry_is_started_unless_its_statement_is_broken(tmp_path, picker):
    (tmp_path / "Broken.lean").write_text("theorem broken : Nonsense.x := by\n  sorry\n")
    (tmp_path / "Main.lean").write_text(DOUBLE, encoding="utf-8")
    async with picker() as screen:
        await screen.sees("Main.lean:1")
        await screen.press("enter", "1")
        await screen.sees("broken cannot be started", "Nonsense")
        await screen.press("escape", "down", "enter")
        await screen.sees("No language model is in use")
        await screen.press("1")
        await screen.sees("PROVED", "double_ge")
