"""Lean source as text: places, edits, commands, and the scanner that guesses."""
