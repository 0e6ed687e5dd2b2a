"""Plain functions on text, for a model or a person to read and for a model's edits."""
