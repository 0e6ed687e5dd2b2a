"""Counts, times and money in words, as short as they can be."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(max(int(seconds), 0), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 48:
        return f"{hours // 24}d {hours % 24}h"
    return f"{hours}h {minutes:02}m" if hours else f"{minutes}m {seconds:02}s" if minutes else f"{seconds}s"


def latency(seconds: float) -> str:
    """A duration, with tenths while they matter."""
    return f"{seconds:.1f}s" if seconds < 10 else duration(seconds)


def dollars(usd: float, finely_below: float = 0.01) -> str:
    return ("-" if usd < 0 else "") + (f"${abs(usd):.4f}" if 0 < abs(usd) < finely_below else f"${abs(usd):,.2f}")


def thousands(count: int) -> str:
    return f"{count / 1e6:.1f}M" if count >= 1e6 else f"{count / 1e3:.0f}k" if count >= 1e3 else str(count)
