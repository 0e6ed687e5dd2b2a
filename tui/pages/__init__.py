"""Dialogs that know a run: each shows or changes one side of it."""
