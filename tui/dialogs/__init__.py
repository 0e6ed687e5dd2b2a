"""Frames that open over a screen to ask or show one thing. They know no run."""
