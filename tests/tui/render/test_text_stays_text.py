"""Nothing that Lean, a model or a file says is read as markup, or reaches the terminal as a control."""

import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from coprover.agent.journal import events
from coprover.agent.run import protocol
from coprover.agent.text.visible import visible
from coprover.tui.render.text import line
from tests.tui import recorded
from tests.tui.cockpit import watching
from tests.tui.terminal import Terminal

ODD = "[b]x[/-c-/][@click=a]y[/]\x1b]0;title\x07\x1b[2J\x9b\u202e"
SHOWN = "[b]x[/-c-/][@click=a]y[/]␛]0;title␇␛[2J\ufffd\ufffd"
PAGES = {
    "details": ["3", "end", "up", "up", "enter"],
    "outline": ["o"],
    "verdict": ["v"],
    "submission": ["s"],
    "hints": ["H"],
    "reflection": ["R"],
    "conversation": ["i", "tab"],
}


def odd_run(folder):
    text = f"theorem «{ODD}» : True := by\n  sorry -- {ODD}\n"
    run = recorded.Recorder(folder, text, goal=f"⊢ {ODD}", file="[red]A.lean", target=ODD)
    run.iteration()
    run.judge("rejected", ODD)
    run.record(events.Reflected, text=ODD)
    run.iteration()
    run.hint(ODD)
    run.edit("sorry", f"rw [h] {ODD}", thinking=ODD, error=ODD)
    run.reply(ODD, text=ODD)
    run.answer(ODD)
    run.record(events.Paused, reason="provider", detail=ODD)
    run.record(events.Ended, outcome="error", detail=ODD)
    return run.look()


def has_controls(text):
    return any(unicodedata.category(character) == "Cc" or character == "\u202e" for character in text)


async def test_every_screen_shows_it_as_it_is(tmp_path):
    recorder = odd_run(tmp_path)
    async with watching(recorder.run, (200, 50)) as screen:
        await screen.sees("[red]A.lean")
        await screen.sees("rw [h] [b]x[/-c-/]", pane="file")
        for pane in ("goals", "reflection"):
            await screen.sees(SHOWN, pane=pane)
        assert not has_controls("".join(screen.rows))
        for name, keys in PAGES.items():
            await screen.press(*keys)
            await screen.sees(SHOWN)
            assert screen.app.screen is not screen.run_screen, name
            assert not has_controls("".join(screen.rows)), name
            await screen.press("escape")
        await screen.press("4", "y")
        assert screen.app.clipboard == SHOWN

        screen.link.take(protocol.Streamed(part="text", text=f"streamed {ODD}"))
        await screen.press("1")
        await screen.sees(f"streamed {SHOWN}", pane="calls")
        recorder.record(events.Flagged, text=f"A toast {ODD}")
        toasts = screen.app.screen.query
        await screen.until(lambda: f"A toast {SHOWN}" in [toast.render().plain for toast in toasts("Toast")])


def test_no_escape_reaches_a_real_terminal(tmp_path):
    with Terminal("attach", odd_run(tmp_path).run.path, cwd=tmp_path, size=(200, 50)) as terminal:
        terminal.expect(SHOWN)
        terminal.type("q")
        terminal.wait()
        assert not any(escape in terminal.output for escape in ("\x1b]0;title", "\x9b", "\u202e"))


@given(st.text(st.characters(max_codepoint=0x2100)))
def test_one_character_stands_for_each_control(text):
    assert len(visible(text)) == len(line(text).plain) == len(text)
    assert not has_controls(line(text).plain)
