"""Loops, tools, models, prompts, and the journal and engine of a run."""
