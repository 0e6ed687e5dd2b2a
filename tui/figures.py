"""Times, money and counts, as short as they can be."""

import time
from pathlib import Path


def now() -> float:
    return time.time()


def duration(seconds: float) -> str:
    minutes, seconds = divmod(max(int(seconds), 0), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 48:
        return f"{hours // 24}d {hours % 24}h"
    return f"{hours}h {minutes:02}m" if hours else f"{minutes}m {seconds:02}s" if minutes else f"{seconds}s"


def latency(seconds: float) -> str:
    return f"{seconds:.1f}s" if seconds < 10 else duration(seconds)


def time_of_day(at: float) -> str:
    return time.strftime("%H:%M", time.localtime(at))


def date_and_time(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))


def dollars(usd: float) -> str:
    return f"${usd:.4f}" if 0 < usd < 0.01 else f"${usd:,.2f}"


def thousands(count: int) -> str:
    return f"{count / 1e6:.1f}M" if count >= 1e6 else f"{count / 1e3:.0f}k" if count >= 1e3 else str(count)


def short_path(path: Path, folder: Path | None = None) -> str:
    folder = folder or Path.cwd()
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)
