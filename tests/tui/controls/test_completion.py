"""Completion and definitions, from real Lean."""

from tests.tui.cockpit import co_proving

TEXT = "def twice (n : Nat) := n + n\n\ntheorem t (𝔫 : Nat) (h_small : 𝔫 < 5) : 𝔫 ≤ twice 𝔫 := by\n  sorry\n"


async def test_a_name_is_completed_and_followed_to_its_definition(tmp_path):
    async with co_proving(tmp_path, text=TEXT, size=(100, 30)) as (screen, _):
        file, listed = screen.run_screen.panes.file, screen.run_screen.panes.completions
        await screen.press("e", "end", "ctrl+w", *"have := h", "ctrl+n")
        assert (await screen.until(lambda: listed.entries))[0] == ("h_small", "𝔫 < 5")
        await screen.press("tab", "enter", *"exact Nat.le_add_")
        await screen.sees("le_add_left : ∀ (n m : Nat), n ≤ m + n", "tab Complete")
        # What is typed next narrows the list before Lean is asked again.
        await screen.press(*"rig")
        assert listed.entries[0][0] == "le_add_right"
        await screen.press("down", "up", "tab")
        assert file.value == TEXT.replace("sorry", "have := h_small\n  exact Nat.le_add_right")
        assert not listed.display

        await screen.press("f12")
        await screen.sees("read-only", "theorem le_add_right")
        await screen.press("x", "escape", "up", "end", "f12")
        await screen.until(lambda: file.position == (3, 22))
        await screen.press("alt+left")
        assert file.position == (4, 18)

        await screen.press(*" + twi")
        await screen.sees("twice : Nat → Nat")
        await screen.press("escape")
        assert (listed.display, screen.run_screen.panes.is_typing) == (False, True)
