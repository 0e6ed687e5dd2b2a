"""The keys of any box, tried in a hint, which needs no engine until it is sent."""

from tests.tui import recorded
from tests.tui.cockpit import watching

TYPED = {
    "\\alpha \\to \\N ": "α → ℕ ",
    "\\a\\b.": "αβ.",
    "\\<a, b\\> ": "⟨a, b⟩ ",
    "\\<>x": "⟨x⟩",
    "h\\_1 \\le\\ge ": "h₁ ≤≥ ",
    "\\forall,": "∀,",
    "a \\ b": "a \\ b",
    "  a\nb": "  a\n  b",
}
PRESSED = {
    ("home", "delete", "end", "backspace"): "ne tw",
    ("ctrl+left", "ctrl+k"): "one ",
    ("home", "ctrl+right", "ctrl+u"): " two",
    ("ctrl+w", "ctrl+z"): "one two",
    ("ctrl+w", "ctrl+z", "ctrl+y"): "one ",
    ("shift+left", "shift+left", "shift+right", "ctrl+x", "home", "ctrl+v"): "oone tw",
    ("shift+home", "ctrl+c", "end", "ctrl+v"): "one twoone two",
    ("home", "shift+end", "x"): "x",
    ("enter", "shift+up", "x"): "x",
}


async def test_abbreviations_editing_keys_and_pasting(tmp_path):
    async with watching(recorded.stopped(tmp_path).look().run) as screen:
        await screen.press("h")
        box = screen.app.screen.text_box
        for typed, expected in TYPED.items():
            await screen.press("f7", "backspace")
            await screen.type(typed)
            assert box.value == expected, typed
        for keys, expected in PRESSED.items():
            await screen.press("f7", "backspace", *"one two", *keys)
            assert box.value == expected, keys
        await screen.press("f7")
        await screen.paste("a\r\n\\to\x0cq")
        assert box.value == "a\n\\to\x0cq"


async def test_keys_typed_ahead_of_a_box_are_text_and_not_commands(tmp_path):
    async with watching(recorded.stopped(tmp_path).look().run) as screen:
        await screen.press("h", *"quit, search")
        assert screen.app.screen.text_box.value == "quit, search"
