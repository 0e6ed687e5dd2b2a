"""The Textual app: a viewer of one run that sends commands."""
