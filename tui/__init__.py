"""The Textual app: a viewer of one run that sends commands."""

import os

# Textual paints on a clock that it sets when it is imported. At its own 60 a second, a key can wait for two ticks.
os.environ.setdefault("TEXTUAL_FPS", "240")
