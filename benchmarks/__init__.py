"""The benchmarks, each run as `python -m benchmarks.NAME`."""

import os

# An installed program has its modules compiled, so those that are timed here must not be compiled at each start.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
