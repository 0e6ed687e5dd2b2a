"""Functions from Lean, goals, diffs and events to styled lines of text."""
