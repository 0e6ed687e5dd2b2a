"""Textual's parts, made quick and driven by the keymap. They know no run."""
