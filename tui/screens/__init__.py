"""The app, and the screens that it can begin with: a run, the picker and a batch."""
