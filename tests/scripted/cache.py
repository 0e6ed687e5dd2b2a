"""Prefix caching, as it shows in usage figures."""

import time
from collections import OrderedDict

SMALLEST_PREFIX = 1024
MOST_ENTRIES = 5000
LIFETIMES = {"5m": 300, "30m": 1800, "1h": 3600, "12h": 43_200}
LONG = 3600


def marked_lifetime(holder):
    return LIFETIMES[holder["cache_control"].get("ttl", "5m")] if "cache_control" in holder else None


class PrefixCache:
    def __init__(self):
        self._entries = OrderedDict()
        self.skipped_seconds = 0

    def bill(self, request, *, lookback=None, automatic=False):
        """Reads the longest live prefix in sight of a breakpoint, and writes from there to each later breakpoint.

        An automatic cache has a breakpoint at every block, and charges nothing for writing.
        """
        now = time.monotonic() + self.skipped_seconds
        marks = dict.fromkeys(range(len(request.prefixes)), LONG) if automatic else request.breakpoints
        hit = next(
            (
                block
                for block in range(max(marks, default=-1), -1, -1)
                if self._entries.get(request.prefixes[block], 0) > now
                and (lookback is None or any(0 <= mark - block < lookback for mark in marks))
            ),
            None,
        )
        covered = 0 if hit is None else request.prefixes[hit][1]
        usage = {"cache_read": covered, "cache_write": 0, "cache_write_long": 0}
        for block, lifetime in sorted(marks.items()):
            prefix = request.prefixes[block]
            if prefix[1] < SMALLEST_PREFIX:
                continue
            self._entries[prefix] = now + lifetime
            self._entries.move_to_end(prefix)
            if prefix[1] > covered and not automatic:
                usage["cache_write_long" if lifetime >= LONG else "cache_write"] += prefix[1] - covered
                covered = prefix[1]
        while len(self._entries) > MOST_ENTRIES:
            self._entries.popitem(last=False)
        return usage | {"uncached": request.tokens - covered}
