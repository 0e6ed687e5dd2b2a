"""Lean's language server: checks, goals, and what each command came to."""
