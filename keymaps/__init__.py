"""Keymaps, their loader and checks, and Unicode abbreviations."""
