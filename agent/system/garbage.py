"""Python's garbage collector, set for programs that import a great deal."""

import atexit
import gc


def collect_seldom() -> None:
    """Imports make a great many objects that all stay. Scanning them again and again is a quarter of a start."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
