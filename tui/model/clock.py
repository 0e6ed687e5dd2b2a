"""The time of day, and paths, as the screen writes them."""

import time
from pathlib import Path


def now() -> float:
    return time.time()


def time_of_day(at: float) -> str:
    return time.strftime("%H:%M", time.localtime(at))


def date_and_time(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))


def short_path(path: Path, folder: Path | None = None) -> str:
    folder = folder or Path.cwd()
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)
