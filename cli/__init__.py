"""Commands: parse, call, print."""

import time

STARTED_AT = time.time()
"""When the person gave this command, as nearly as can be told."""
